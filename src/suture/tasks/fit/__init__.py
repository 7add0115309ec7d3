"""`suture fit`."""
