"""The order that some levels have by their names alone."""

from collections.abc import Sequence

from suture.base.arrays import Level


def natural_order(levels: Sequence[Level]) -> list[Level] | None:
    """The levels from lowest to highest, or None if their names do not settle that."""
    return None if any(isinstance(level, str) for level in levels) else sorted(levels)
