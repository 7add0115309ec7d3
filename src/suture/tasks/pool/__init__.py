"""`suture pool`."""
