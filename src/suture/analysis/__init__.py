"""Questions asked of a table or a model."""
