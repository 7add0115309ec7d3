"""What the user declares about a table: options, a columns file, or a data dictionary."""
