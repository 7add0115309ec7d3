"""The amputations of a comparison: which cells are hidden, and the folds in which they are filled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError, unknown_name
from suture.estimators.amputed_folds import AmputedFold, Probe
from suture.methods.contracts import Training
from suture.sampling.amputation import MECHANISMS, Mechanism, hide_at_rate, hide_own_patterns
from suture.sampling.folds import Split, sample_rows
from suture.tables.matrix.schema import Schema

OWN_PATTERNS = "own patterns"
DEFAULT_RATES = (0.1, 0.3, 0.5)
MOST_TESTED = 5_000
_HIGHEST_RATE = 0.95


@dataclass(frozen=True)
class Amputation:
    """A mechanism and its rate; without them, the table's own gap patterns."""

    mechanism: Mechanism | None = None
    rate: float = np.nan

    @property
    def name(self) -> str:
        return self.mechanism or OWN_PATTERNS


def amputations_for(values: Matrix, rates: Sequence[float], mechanisms: Sequence[str]) -> list[Amputation]:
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
        return [Amputation()]
    return [
        Amputation(known[name], rate)
        for name in dict.fromkeys(mechanisms or ["mcar"])
        for rate in sorted(set(rates or DEFAULT_RATES))
    ]


@dataclass(frozen=True)
class MaskedSplit:
    """One split of the rows, and the ``mask`` of the cells that an amputation hides in the whole table."""

    amputation: Amputation
    mask: Mask
    train: Indices
    test: Indices

    def fold(self, table: Training) -> AmputedFold:
        """A rate hides cells of the training rows too. The table's own patterns are in those rows already."""
        training, probes = table.take(self.train), [Probe(self.test, self.mask[self.test])]
        if self.amputation.mechanism:
            values = np.where(self.mask[self.train], np.nan, training.values)
            return AmputedFold(table, _in_own_ranges(replace(training, values=values)), probes)
        gaps = [Probe(self.test, np.isnan(table.values[self.test]))]
        return AmputedFold(table, _in_own_ranges(training), probes, gaps)


def masked_splits(table: Training, amputation: Amputation, folds: int, repeats: int) -> Iterator[MaskedSplit]:
    """Every row is tested once a repeat, up to MOST_TESTED rows. No amputation affects another's cells."""
    for repeat in range(repeats):
        rng = table.rng(repeat, 1)
        if amputation.mechanism:
            mask = hide_at_rate(table.values, amputation.rate, amputation.mechanism, rng)
        else:
            mask = hide_own_patterns(np.isnan(table.values), rng)
        for train, test in _bounded(table.inner_splits(folds, repeat), table.rng(repeat, 2)):
            yield MaskedSplit(amputation, mask, train, test)


def _in_own_ranges(rows: Training) -> Training:
    """Fills are clipped to each column's range, and the whole table's range would reveal hidden cells."""
    lows, highs = np.fmin.reduce(rows.values).tolist(), np.fmax.reduce(rows.values).tolist()
    columns = (
        column if column.is_category or np.isnan(low) else replace(column, low=low, high=high)
        for column, low, high in zip(rows.schema, lows, highs, strict=True)
    )
    return replace(rows, schema=Schema(tuple(columns)))


def _bounded(splits: list[Split], rng: np.random.Generator) -> Iterator[Split]:
    room = MOST_TESTED
    for train, test in splits:
        if room > 0:
            yield train, test[sample_rows(len(test), room, rng)]
        room -= len(test)
