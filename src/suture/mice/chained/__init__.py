"""Multiple imputation by chained equations.

`problem` says what is to be imputed, `plan` chooses each column's equation, and `chain` runs them.
Where `nesting` puts the rows into patients or centres, `nested` runs them instead.
"""
