"""`suture predict`."""
