"""Files and frames to a typed table and a matrix, and back.

Reading goes through these folders in order; `reading` is the one to call.

=================  ==========================================================================
files              a file of any format to a sheet, whose types are in `sheets`
layout             which rows of a sheet are patients
column_inference   a decision about each column, which the user's `settings` overrule
typed_columns      the cells converted as decided; `cell_parsers` knows what one cell means
checks, patients   outlying values, and which rows are one patient's
matrix, formula    the typed frame as numbers for a method, or for a regression
writing            a sheet, perhaps with fills, to a file
=================  ==========================================================================
"""
