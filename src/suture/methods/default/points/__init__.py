"""A points score for paper: `bins` cuts columns at round numbers, `selection` chooses among the columns,
`banding` merges their bins and rounds, and `method` calibrates the total. `model` holds the result."""
