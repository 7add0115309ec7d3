"""suture's own methods."""
