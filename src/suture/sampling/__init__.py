"""Splitting rows into folds, hiding cells, and running models on folds."""
