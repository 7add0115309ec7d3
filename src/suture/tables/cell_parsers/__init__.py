"""What the text of one cell means: a gap, a number, a date or a level."""
