"""What a report shows beyond the main metrics. Each table holds aggregates, never single patients."""
