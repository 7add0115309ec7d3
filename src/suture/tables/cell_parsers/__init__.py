"""What the text of one cell means: a gap, a number, a date or a level.

These are functions of strings. They know no column; `column_inference` and `typed_columns` apply them to one.
"""
