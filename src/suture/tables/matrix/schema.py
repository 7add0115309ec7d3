"""What the methods know of a table: each modelled column's kind, range and levels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field
from math import inf
from typing import Literal, get_args

import numpy as np

from suture.base.arrays import Indices, Level, Mask, Matrix
from suture.base.states import UNSAVED, require, state
from suture.tables.checks.strays import Spans

ModelledKind = Literal["number", "whole", "category"]


@state("column")
class Column:
    """One column of the matrix. Yes/no columns are categories with two levels.

    A category's cell is the position of its level in ``levels``, which run from common to rare. The
    levels in ``pooled`` are too rare to model apart, and share the code of the last of ``levels``.
    ``low`` and ``high`` bound what training saw: values for a number, codes for a category. A whole
    column that takes a few scattered values, such as the codes 3, 6 and 7, lists them in ``steps``.
    ``order`` is the order of the levels, where one was declared; it ranks them if the column ``is_ordered``.
    A number within one of the ``strays``, or a level that is ``withheld`` because too few patients have it,
    counts as a gap. Where a column is ``top_coded``, a few patients lay beyond its bounds. A new number
    beyond ±``limit`` counts as a gap.
    """

    name: str
    kind: ModelledKind
    low: float
    high: float
    levels: tuple[Level, ...] = ()
    pooled: tuple[Level, ...] = ()
    steps: tuple[float, ...] = ()
    order: tuple[Level, ...] = ()
    strays: Spans = ()
    top_coded: bool = False
    limit: float = inf
    is_ordered: bool = False
    withheld: tuple[Level, ...] = field(default=(), compare=False, metadata=UNSAVED)

    def __post_init__(self) -> None:
        require(self.kind in get_args(ModelledKind), "unknown kind of column")
        require(self.is_category == bool(self.levels), "only categories have levels")

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def grades(self) -> tuple[int, ...]:
        """A scale's codes, from its lowest grade to its highest. Two levels need no order."""
        if not self.is_ordered or len(self.levels) <= 2 or not set(self.levels) <= set(self.order):
            return ()
        return tuple(self.levels.index(level) for level in self.order if level in self.levels)


@state("schema")
class Schema:
    """The columns of a matrix, in order."""

    columns: tuple[Column, ...]

    @classmethod
    def of_numbers(cls, names: Iterable[str], values: Matrix) -> "Schema":
        """The schema of derived numeric columns, such as principal components."""
        ranges = zip(names, np.nanmin(values, axis=0), np.nanmax(values, axis=0), strict=True)
        return cls(tuple(Column(name, "number", float(low), float(high)) for name, low, high in ranges))

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, position: int) -> Column:
        return self.columns[position]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self]

    @property
    def is_category(self) -> Mask:
        return np.array([column.is_category for column in self], dtype=bool)

    @property
    def level_counts(self) -> Indices:
        """The number of codes in each column; 0 for a number."""
        return np.array([len(column.levels) for column in self], dtype=np.int64)

    def take(self, positions: Iterable[int]) -> "Schema":
        return Schema(tuple(self.columns[position] for position in positions))

    def complete(self, values: Matrix, guesses: Matrix, exact: Sequence[int] = ()) -> Matrix:
        """Put ``guesses`` in the gaps of ``values``, made valid: in range, and whole where they must be.

        The guesses for the ``exact`` columns are taken as they are.
        """
        whole = np.array([column.kind != "number" for column in self], dtype=bool)
        low, high = [column.low for column in self], [column.high for column in self]
        valid = np.clip(np.where(whole, np.rint(guesses), guesses), low, high)
        for position, column in enumerate(self):
            if column.steps:
                steps = np.array(column.steps)
                nearest = np.searchsorted((steps[1:] + steps[:-1]) / 2, guesses[..., position])
                valid[..., position] = steps[nearest]
        valid[..., list(exact)] = guesses[..., list(exact)]
        return np.where(np.isnan(values), valid, values)
