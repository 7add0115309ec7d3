"""What a report shows beyond the main figures. Each finding is a table of aggregates, never of patients."""

FEWEST_SHOWN = 5
"""No measurement is summarised from fewer rows than this."""
