"""A document as a Word file. It holds text, tables and pictures: no field, link or macro."""
