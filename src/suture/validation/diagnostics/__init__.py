"""What a report shows beyond the main figures. Each finding is a table of aggregates, never of patients."""
