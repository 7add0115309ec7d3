"""Which rows of a text file or workbook are the header, which are patients, and which are neither.

`header` judges the top of a file, and `tidying` the rest. Columns are the concern of `column_inference`.
"""
