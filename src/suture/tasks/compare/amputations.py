"""Which cells are hidden, and on which rows each imputer is then fitted and scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError, unknown_name
from suture.methods.contracts import Training
from suture.sampling.amputation import MECHANISMS, Mechanism, hide_at_rate, hide_own_patterns
from suture.sampling.folds import Split, sample_rows
from suture.tables.matrix.schema import Schema

OWN_PATTERNS = "own patterns"
DEFAULT_RATES = (0.1, 0.3, 0.5)
MOST_TESTED = 5_000
_HIGHEST_RATE = 0.95


@dataclass(frozen=True)
class Hiding:
    """A mechanism and its rate; without them, the table's own gap patterns."""

    mechanism: Mechanism | None = None
    rate: float = np.nan

    @property
    def name(self) -> str:
        return self.mechanism or OWN_PATTERNS


def hidings_for(values: Matrix, rates: Sequence[float], mechanisms: Sequence[str]) -> list[Hiding]:
    """Each mechanism at each rate. Given neither, the table's own patterns, if it has any gaps."""
    known = {str(name): name for name in MECHANISMS}
    for name in mechanisms:
        if name not in known:
            raise unknown_name("mechanism", name, known)
    for rate in rates:
        if not 0 < rate <= _HIGHEST_RATE:
            raise SutureError(
                f"A rate is a share above 0 and up to {_HIGHEST_RATE}, such as 0.2 or 20%, not {rate:g}."
            )
    if not rates and not mechanisms and np.isnan(values).any():
        return [Hiding()]
    return [
        Hiding(known[name], rate)
        for name in dict.fromkeys(mechanisms or ["mcar"])
        for rate in sorted(set(rates or DEFAULT_RATES))
    ]


@dataclass(frozen=True)
class Exercise:
    """One fold under one hiding: fit on the rows ``train``, then fill the rows ``test``."""

    table: Training
    hiding: Hiding
    mask: Mask
    train: Indices
    test: Indices

    @property
    def hidden(self) -> Mask:
        return self.mask[self.test]

    def training(self) -> Training:
        """A rate holes the training rows too, while the table's own patterns are in them already.

        Ranges are those of what is left, since clipping to the whole table's would use hidden cells.
        """
        rows = self.table.take(self.train)
        values = (
            np.where(self.mask[self.train], np.nan, rows.values) if self.hiding.mechanism else rows.values
        )
        bounds = zip(
            rows.schema, np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist(), strict=True
        )
        columns = (
            column if column.is_category or np.isnan(low) else replace(column, low=low, high=high)
            for column, low, high in bounds
        )
        return replace(rows, values=values, schema=Schema(tuple(columns)))

    def holed(self) -> Matrix:
        return np.where(self.hidden, np.nan, self.table.values[self.test])


def exercises(table: Training, hiding: Hiding, folds: int, repeats: int) -> Iterator[Exercise]:
    """Every row is tested once a repeat, up to MOST_TESTED rows. A hiding's cells depend on no other's."""
    for repeat in range(repeats):
        rng = table.rng(repeat, 1)
        if hiding.mechanism:
            mask = hide_at_rate(table.values, hiding.rate, hiding.mechanism, rng)
        else:
            mask = hide_own_patterns(np.isnan(table.values), rng)
        for train, test in _bounded(table.inner_splits(folds, repeat), table.rng(repeat, 2)):
            yield Exercise(table, hiding, mask, train, test)


def _bounded(splits: list[Split], rng: np.random.Generator) -> Iterator[Split]:
    room = MOST_TESTED
    for train, test in splits:
        if room > 0:
            yield train, test[sample_rows(len(test), room, rng)]
        room -= len(test)
