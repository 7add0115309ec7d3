"""What the user declares about a table: options, a columns file, or a REDCap data dictionary.

Each becomes a `Declared` for every column, which overrules what `column_inference` would find.
"""
