"""Imputers, selectors, cleaners and classifiers: one family a file, one table of names a folder."""
