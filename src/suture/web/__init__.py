"""Pages for one patient: the server of `suture serve`, and the calculator of `suture export`."""
