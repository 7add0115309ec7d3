"""The amputation driver: fit an imputer on a fold's training rows, and fill cells hidden in its test rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.parallel import parallel_map
from suture.estimators.chain import Filling
from suture.estimators.hidden_cells import HiddenCells
from suture.methods.contracts import Filler, ImputerMethod, Training
from suture.methods.default.mean_mode import MeanMode


class Probe(NamedTuple):
    """Rows of a table, and the cells to hide in them and fill.

    Given a ``column``, which must be hidden in every row, only its fills count. Rows that take more
    to prepare than hiding their cells are given ``ready``.
    """

    rows: Indices
    hidden: Mask
    column: int | None = None
    ready: Matrix | None = None

    @property
    def cells(self) -> tuple[Indices, Indices]:
        """The row of the table and the column of each fill."""
        if self.column is not None:
            return self.rows, np.full(len(self.rows), self.column)
        places, columns = np.nonzero(self.hidden)
        return self.rows[places], columns


class Reference(NamedTuple):
    """A fold's hidden cells, and the fills of them that do not depend on the imputer under test.

    ``baseline`` is mean or mode filling. The normal model's ``guesses`` at the hidden cells and at the real
    gaps decide the cells' weights; they are empty if the cells are not to stand for real gaps.
    """

    rows: Indices
    columns: Indices
    baseline: Vector
    guesses: Vector
    gap_columns: Indices
    gap_guesses: Vector


@dataclass(frozen=True)
class AmputedFold:
    """The rows that an imputer is fitted on, and the ``probes`` of ``table`` that it then fills.

    If the hidden cells are to stand for the table's real gaps, ``gaps`` are probes of those in the test rows.
    """

    table: Training
    training: Training
    probes: Sequence[Probe]
    gaps: Sequence[Probe] = ()

    @property
    def cells(self) -> tuple[Indices, Indices]:
        """The row and the column of each hidden cell, in the order of the fills."""
        return _cells(self.probes)

    def fills(self, method: ImputerMethod) -> Vector:
        return self.fills_by([method])[0]

    def fills_by(self, methods: Sequence[ImputerMethod]) -> list[Vector]:
        """The methods are fitted in parallel, and then each fills the probes in parallel."""
        fillers = parallel_map(lambda method: method.fit(self.training), methods)
        return [self._fill(filler, self.probes) for filler in fillers]

    def reference(self) -> Reference:
        guesses = gap_guesses = np.empty(0)
        if self.gaps:
            normal = self.training.normal_model()
            guesses, gap_guesses = self._fill(normal, self.probes), self._fill(normal, self.gaps)
        return Reference(*self.cells, self.fills(MeanMode()), guesses, _cells(self.gaps)[1], gap_guesses)

    def _fill(self, filler: Filler, probes: Sequence[Probe]) -> Vector:
        filling = Filling(self.training.schema, filler)

        def fill(probe: Probe) -> Vector:
            holed = probe.ready
            if holed is None:
                holed = np.where(probe.hidden, np.nan, self.table.values[probe.rows])
            if probe.column is None:
                return filling.transform(holed)[probe.hidden]
            return filling.column(holed, probe.column)

        return joined(parallel_map(fill, probes))


def hidden_cells(table: Training, folds: Sequence[Reference]) -> HiddenCells:
    """The cells of all the folds, ready to score an imputer's fills of them in the same order."""
    rows, columns = joined((fold.rows for fold in folds), int), joined((fold.columns for fold in folds), int)
    cells = HiddenCells(table, rows, columns, joined(fold.baseline for fold in folds), np.ones(len(rows)))
    if not len(guesses := joined(fold.guesses for fold in folds)):
        return cells
    gap_columns = joined((fold.gap_columns for fold in folds), int)
    return cells.like_gaps(guesses, gap_columns, joined(fold.gap_guesses for fold in folds))


def joined(parts: Iterable[np.ndarray], dtype: type = float) -> Any:
    """The vectors end to end, even if there are none."""
    return np.concatenate([np.empty(0, dtype), *parts])


def _cells(probes: Sequence[Probe]) -> tuple[Indices, Indices]:
    cells = [probe.cells for probe in probes]
    return joined((rows for rows, _ in cells), int), joined((columns for _, columns in cells), int)
