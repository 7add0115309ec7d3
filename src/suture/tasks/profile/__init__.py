"""What is in a table, what is missing, and what looks wrong."""
