"""A table's cells and names as its file holds them, before anything is decided."""
