"""Quinlan's C4.5 trees: splits by gain ratio, one branch a level, and gaps sent down every branch."""
