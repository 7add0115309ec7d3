"""`suture reproduce`."""
