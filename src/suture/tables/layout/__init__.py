"""Which rows of a file are the header, which are patients, and which are neither."""
