"""The errors to expect at a table's real gaps, measured in rows that an imputer was not fitted on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.parallel import parallel_map
from suture.estimators.amputed_folds import AmputedFold, Probe, Reference, hidden_cells, joined
from suture.estimators.hidden_cells import HiddenCells
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.mean_mode import MeanMode
from suture.methods.default.normal import NormalFill
from suture.sampling.amputation import hide_like_gaps
from suture.sampling.folds import Split, sample_rows

WIDE = 100
_IN_REFERENCE = (MeanMode(), NormalFill())
_MOST_WORK, _SHARE_IF_WIDE = 400**3, 0.3


@dataclass(frozen=True)
class Effort:
    """How much to test: folds until they hold ``rows`` test rows, and about ``cells`` hidden cells in each.

    A table of over WIDE columns gets fewer folds, as each fit is slow. ``columns`` limits the test to so many
    of the emptiest columns, and does not change their errors.
    """

    rows: int = 2_000
    cells: int = 10_000
    columns: int | None = None


FULL = Effort()

Amputer = Callable[[int, Indices, int, np.random.Generator], Probe | None]
"""Another way to hide a column in some of the rows that have it, given how many; None for the usual way."""


def estimate_fill_errors(
    method: ImputerMethod,
    table: Training,
    effort: Effort = FULL,
    label: str | None = None,
    amputer: Amputer | None = None,
) -> pd.DataFrame:
    """For each column with gaps: the cells tested, and the error of the method and of mean or mode filling.

    An error is a root mean square in the column's unit, or for a category the share wrong; NaN if untested.
    """
    cells, (fills,) = fill_hidden_cells([method], table, effort, label, amputer)
    errors = {
        "kind": [column.kind for column in table.schema],
        "gaps": np.isnan(table.values).sum(axis=0),
        "cells_tested": cells.counts,
        "error": cells.errors(fills),
        "mean_fill_error": cells.errors(cells.baseline),
    }
    return pd.DataFrame(errors, pd.Index(table.schema.names, name="column")).query("gaps > 0")


def fill_hidden_cells(
    methods: Sequence[ImputerMethod],
    table: Training,
    effort: Effort = FULL,
    label: str | None = None,
    amputer: Amputer | None = None,
) -> tuple[HiddenCells, list[Vector]]:
    """Cross-validate by rows: hide each column in held-out rows, with the gaps that go with it, and fill.

    Every method gets the same cells, which are weighted to stand for the real gaps.
    """
    missing = np.isnan(table.values)
    others = [method for method in methods if method not in _IN_REFERENCE]
    # Each column tested costs a refill of the whole row, so a very wide table tests only its emptiest.
    columns = emptiest_columns(missing)[: max(20, _MOST_WORK // max(len(table.schema), 1) ** 2)]
    rows = effort.rows * (_SHARE_IF_WIDE if len(table.schema) > WIDE else 1)
    folds = table.inner_splits() if columns and len(table) > 1 else []
    folds = folds[: int(np.ceil(len(folds) * rows / max(len(table), 1)))]

    def test(split: Split) -> tuple[Reference, list[Vector]]:
        most = effort.cells // min(len(columns), WIDE)
        fold = _amputed(table, missing, split, columns[: effort.columns], most, amputer)
        # The reference goes first: it fits the normal model once for all, and has two methods' fills already.
        reference = fold.reference()
        fills = [reference.baseline, reference.guesses, *fold.fills_by(others)]
        return reference, [fills[[*_IN_REFERENCE, *others].index(method)] for method in methods]

    tested = parallel_map(test, folds, label)
    cells = hidden_cells(table, [reference for reference, _ in tested])
    return cells, [joined(fills[at] for _, fills in tested) for at in range(len(methods))]


def emptiest_columns(missing: Mask) -> list[int]:
    """The columns that have gaps, from most to fewest."""
    gaps = missing.sum(axis=0)
    return np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)].tolist()


def _amputed(
    table: Training, missing: Mask, split: Split, columns: list[int], most: int, amputer: Amputer | None
) -> AmputedFold:
    """For each column, up to ``most`` test rows in which it is hidden, and as many that really lack it."""
    train, test = split

    def probes(column: int) -> tuple[Probe, Probe]:
        rng, is_gap = table.rng(int(test[0]), column), missing[test, column]
        known, lacking = (rows[sample_rows(len(rows), most, rng)] for rows in (test[~is_gap], test[is_gap]))
        probe = amputer(column, test[~is_gap], len(known), rng) if amputer else None
        probe = probe or Probe(known, hide_like_gaps(missing, known, column, rng), column)
        return probe, Probe(lacking, missing[lacking], column)

    # With no value to learn from, a fill comes from the column's range, and so from the test rows.
    pairs = parallel_map(probes, [at for at in columns if not missing[train, at].all()])
    return AmputedFold(table, table.take(train), [pair[0] for pair in pairs], [pair[1] for pair in pairs])
