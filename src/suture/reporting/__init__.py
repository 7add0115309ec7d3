"""The document model and its rendering, and the sections, plots and words that tasks share."""
