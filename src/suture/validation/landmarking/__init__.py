"""Landmarking: one row a patient from the visits up to a time, at which follow-up starts.

`timed_visits` places each visit, `endings` finds each patient's outcome and `hindsight` the columns that were
written later. `rows` makes the table, which `tables` gives to `fit`, `validate` and `predict`.
"""
