"""Splitting rows into folds, hiding cells, and running work side by side."""
