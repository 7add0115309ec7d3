"""The papers' ways to drop training rows."""
