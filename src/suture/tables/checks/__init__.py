"""Numbers that were read correctly, but may be wrong: outliers, a second unit, or impossible values.

A task asks for these checks on the columns that it uses, after reading. `screening` is the entry.
"""
