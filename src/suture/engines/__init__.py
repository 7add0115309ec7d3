"""Numerical cores that the methods share, and the archive that stores their states."""
