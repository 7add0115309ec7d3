"""Hazards in time: Cox's partial likelihood, and the baseline that turns hazard ratios into curves.

Follow-up is a ``time`` and a ``cause`` for each row: 0 if it was censored, 1 for the event, and 2 for a
competing one. Time is cut into a few *periods*, and a row has one log hazard ratio for each cause and period.
"""
