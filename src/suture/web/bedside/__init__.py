"""What `suture serve` does with one patient or one uploaded file, apart from HTTP."""
