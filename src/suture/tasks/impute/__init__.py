"""`suture impute`."""
