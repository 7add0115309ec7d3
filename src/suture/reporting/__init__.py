"""Results to words, figures and pages. Nothing is fitted here."""
