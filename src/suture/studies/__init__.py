"""One file a paper: its protocol and its published figures."""
