"""The papers' ways to choose or combine columns."""
