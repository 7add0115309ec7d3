"""Files and frames to a schema and a matrix, and back."""
