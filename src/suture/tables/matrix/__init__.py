"""Frames to a schema and a float matrix, and back."""
