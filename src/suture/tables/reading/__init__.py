"""From a sheet to a typed table, whole or in chunks."""
