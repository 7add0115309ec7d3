"""Simulated tables whose truth is known."""
