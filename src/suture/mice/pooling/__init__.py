"""Estimates and intervals that allow for the gaps: fit each imputed table, and pool by Rubin's rules."""
