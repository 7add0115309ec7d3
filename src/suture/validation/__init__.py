"""How a model does on rows that it did not see, and what would make that untrue."""
