"""The least that a saved model or a report may rest on."""

FEWEST_PATIENTS = 5
