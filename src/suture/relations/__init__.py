"""Exact relations between columns: sums, products, one-hot groups and bands.

`search` finds them in a `sample`, with a file for each kind. `keeping` makes fills obey them.
"""
