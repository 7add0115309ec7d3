"""The errors to expect at a table's real gaps, measured in rows that an imputer was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.parallel import parallel_map
from suture.estimators.chain import Filling
from suture.estimators.hidden_cells import HiddenCells
from suture.methods.contracts import Filler, ImputerMethod, Training
from suture.methods.default.mean_mode import MeanMode
from suture.methods.default.normal import NormalFill
from suture.sampling.amputation import hide_like_gaps
from suture.sampling.folds import Split, sample_rows

_YARDSTICKS, _BASELINE, _GUESSER = (MeanMode(), NormalFill()), 0, 1
"""The baseline, and the model whose guesses weigh the cells. So neither depends on the method under test."""

WIDE = 100
_MOST_WORK, _SHARE_IF_WIDE = 400**3, 0.3


@dataclass(frozen=True)
class Effort:
    """Folds are tested until they hold ``rows``, each on about ``cells``.

    A table of over WIDE columns gets fewer folds, as each fit is dear.
    Testing only the emptiest ``columns`` changes the figures of none.
    """

    rows: int = 2_000
    cells: int = 10_000
    columns: int | None = None


FULL = Effort()


class _Probe(NamedTuple):
    """One column in one fold: each method's fills of the hidden cells, and the guesses at its real gaps."""

    column: int
    rows: Indices
    fills: Matrix
    gap_guesses: Vector


def estimate_fill_errors(
    method: ImputerMethod, table: Training, effort: Effort = FULL, label: str | None = None
) -> pd.DataFrame:
    """For each column with gaps: the cells tested, and the error of the method and of mean or mode filling.

    An error is a root mean square in the column's unit, or for a category the share wrong; NaN if untested.
    """
    cells, (fills,) = fill_hidden_cells([method], table, effort, label)
    errors = {
        "kind": [column.kind for column in table.schema],
        "gaps": np.isnan(table.values).sum(axis=0),
        "cells_tested": cells.counts,
        "error": cells.errors(fills),
        "mean_fill_error": cells.errors(cells.baseline),
    }
    return pd.DataFrame(errors, pd.Index(table.schema.names, name="column")).query("gaps > 0")


def fill_hidden_cells(
    methods: Sequence[ImputerMethod], table: Training, effort: Effort = FULL, label: str | None = None
) -> tuple[HiddenCells, list[Vector]]:
    """Cross-validate by rows: hide each column in held-out rows, with the gaps that go with it, and fill.

    Every method gets the same cells, which are weighted to stand for the real gaps.
    """
    missing = np.isnan(table.values)
    others = [method for method in methods if method not in _YARDSTICKS]
    entrants = [*_YARDSTICKS, *others]
    # Each column tested costs a refill of the whole row, so a very wide table tests only its emptiest.
    columns = emptiest_columns(missing)[: max(20, _MOST_WORK // max(len(table.schema), 1) ** 2)]
    rows = effort.rows * (_SHARE_IF_WIDE if len(table.schema) > WIDE else 1)
    folds = table.inner_splits() if columns and len(table) > 1 else []
    folds = folds[: int(np.ceil(len(folds) * rows / max(len(table), 1)))]

    def test(split: Split) -> list[_Probe]:
        training, most = table.take(split[0]), effort.cells // min(len(columns), WIDE)
        # The yardsticks go first: they fit the normal model for all, and a lone other then has every core.
        fillers: list[Filler] = [method.fit(training) for method in _YARDSTICKS]
        fillers += parallel_map(lambda method: method.fit(training), others)
        fillings = [Filling(table.schema, filler) for filler in fillers]
        # With no value to learn from, a fill comes from the column's range, and so from the test rows.
        learned = [at for at in columns[: effort.columns] if not missing[split[0], at].all()]
        return parallel_map(lambda at: _probe(fillings, table, missing, split[1], at, most), learned)

    probes = [probe for part in parallel_map(test, folds, label) for probe in part]
    nothing = _Probe(0, np.arange(0), np.empty((len(entrants), 0)), np.empty(0))
    cells, fills = _gathered(probes or [nothing], table)
    return cells, [fills[entrants.index(method)] for method in methods]


def emptiest_columns(missing: Mask) -> list[int]:
    """The columns that have gaps, from most to fewest."""
    gaps = missing.sum(axis=0)
    return np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)].tolist()


def _probe(
    fillings: list[Filling], table: Training, missing: Mask, test: Indices, column: int, most: int
) -> _Probe:
    rng, is_gap = table.rng(int(test[0]), column), missing[test, column]
    known, lacking = (rows[sample_rows(len(rows), most, rng)] for rows in (test[~is_gap], test[is_gap]))
    holed = np.where(hide_like_gaps(missing, known, column, rng), np.nan, table.values[known])
    fills = np.array([filling.column(holed, column) for filling in fillings])
    return _Probe(column, known, fills, fillings[_GUESSER].column(table.values[lacking], column))


def _gathered(probes: list[_Probe], table: Training) -> tuple[HiddenCells, Matrix]:
    tested, rows, parts, gap_guesses = zip(*probes, strict=True)
    columns, gap_columns = (np.repeat(tested, list(map(len, each))) for each in (rows, gap_guesses))
    fills = np.hstack(parts)
    cells = HiddenCells(table, np.concatenate(rows), columns, fills[_BASELINE], np.ones(len(columns)))
    return cells.like_gaps(fills[_GUESSER], gap_columns, np.concatenate(gap_guesses)), fills
