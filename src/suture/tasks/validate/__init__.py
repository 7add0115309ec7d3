"""`suture validate`."""
