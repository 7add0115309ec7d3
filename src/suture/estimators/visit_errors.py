"""Fill errors on a table of visits, where a gap is harder to fill if the visits around it are blank too."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.estimators.amputed_folds import Probe
from suture.estimators.visit_filling import VisitModel
from suture.methods.contracts import Training
from suture.sampling.amputation import hide_like_gaps
from suture.tables.matrix.schema import Schema
from suture.tables.patients.timeline import Timeline

_ERRORS = ["error", "mean_fill_error"]
_REACH = 5  # A hidden cell is filled from so many visits on each side.
_STAGES = 4  # The first, second, third and later visits.
_MOST_COMPARED = 3_000


@dataclass(frozen=True)
class VisitAmputer:
    """Hides a cell at the visits where its column has gaps, along with what such gaps lack around them.

    ``table`` has the widened rows of the ``timeline``, and ``schema`` its own columns.
    """

    model: VisitModel
    schema: Schema
    table: Training
    timeline: Timeline

    @classmethod
    def of(cls, model: VisitModel, frame: pd.DataFrame, training: Training) -> "VisitAmputer":
        timeline = model.timeline(frame)
        return cls(model, training.schema, model.widened(frame, training, timeline), timeline)

    def __call__(self, column: int, known: Indices, count: int, rng: np.random.Generator) -> Probe | None:
        """None leaves the column to be hidden row by row. If most gaps are at visits that never have the
        column, no cell can stand for them."""
        if self.schema[column].name in self.model.constant:
            return None
        is_gap = np.isnan(self.table.values[:, column])
        gaps = np.bincount(self._stages[is_gap], minlength=_STAGES)
        testable = gaps * (np.bincount(self._stages[known], minlength=_STAGES) > 0)
        rows, holed = [known[:0]], [self.table.values[:0]]
        for stage in np.flatnonzero(testable) if testable.sum() >= gaps.sum() / 2 else ():
            here, size = self._stages == stage, int(np.ceil(count * testable[stage] / testable.sum()))
            rows.append(np.resize(rng.permutation(known[here[known]]), size))
            alike = [np.flatnonzero(here & kind) for kind in (is_gap, ~is_gap)]
            alike = [rng.permutation(some)[:_MOST_COMPARED] for some in alike]
            holed.append(self._holed(rows[-1], np.concatenate(alike), column, rng))
        return Probe(np.concatenate(rows), np.empty(0, dtype=bool), column, np.vstack(holed))

    def with_copies(self, errors: pd.DataFrame, unshared: Matrix) -> pd.DataFrame:
        """The ``errors`` of the method's fills, pooled with those of constants copied from other rows."""
        gaps = pd.Series(np.isnan(unshared).sum(axis=0), self.schema.names).drop(list(self.model.timing))
        copied = (gaps - errors["gaps"].reindex(gaps.index, fill_value=0)) / gaps
        errors = errors.reindex(pd.Index(gaps.index[gaps > 0], name="column"))
        for at, column in enumerate(self.schema):
            if (share := copied.get(name := column.name, 0)) > 0 and name in self.model.constant:
                power = 1 if column.is_category else 2
                of_method = errors.loc[[name], _ERRORS].to_numpy(float)[0] ** power if share < 1 else 0
                of_copies = self._copy_losses(unshared[self.timeline.rows, at], column.is_category)
                errors.loc[name, _ERRORS] = (share * of_copies + (1 - share) * of_method) ** (1 / power)
            elif share > 0.5:  # Nothing shows how often a level that is recorded once would change.
                errors.loc[name, _ERRORS] = np.nan
        kinds = [column.kind for column in self.schema if column.name in errors.index]
        tested = errors["cells_tested"].fillna(0).astype(int)
        return errors.assign(kind=kinds, cells_tested=tested)

    def _copy_losses(self, cells: Vector, is_category: bool) -> Vector:
        """A copy's mean loss, which is that between two of a patient's records; and the mean's or mode's."""
        seen, patients = cells[~np.isnan(cells)], self.timeline.patients[~np.isnan(cells)]
        slips = np.diff(seen)[np.diff(patients) == 0]
        if is_category:
            commonest = np.bincount(seen.astype(int), minlength=1).max() / max(len(seen), 1)
            return np.array([np.count_nonzero(slips) / max(len(slips), 1), 1 - commonest])
        return np.array([slips @ slips / max(len(slips), 1), seen.var()])

    def _holed(self, rows: Indices, alike: Indices, column: int, rng: np.random.Generator) -> Matrix:
        """The widened ``rows``, with cells hidden in them and their neighbours as in the ``alike`` rows."""
        width, reach, line = len(self.schema), self._reach, self.timeline
        places, exists = self._windows(np.r_[rows, alike])
        missing = (self._missing[line.rows[places]] | ~exists[..., None]).reshape(len(places), -1)
        hidden = hide_like_gaps(missing, np.arange(len(rows)), reach * width + column, rng)
        places, exists = places[: len(rows)], exists[: len(rows)]
        windows = self.table.values[line.rows[places], :width]
        windows[hidden.reshape(windows.shape)] = np.nan
        if self.model.history is None:
            return windows[:, reach]
        steps = np.where(exists.cumsum(axis=1) == 1, np.nan, line.steps[places])
        predicted = self.model.history.predict(windows[exists], steps[exists], line.study[places][exists])
        return np.hstack([windows[:, reach], predicted[np.nonzero(exists)[1] == reach]])

    def _windows(self, rows: Indices) -> tuple[Indices, Mask]:
        """The places in the timeline around each row, and which of them are its patient's."""
        wanted = self._places[rows, None] + np.arange(-self._reach, self._reach + 1)
        places, patients = np.clip(wanted, 0, len(self._places) - 1), self.timeline.patients
        return places, (places == wanted) & (patients[places] == patients[self._places[rows], None])

    @cached_property
    def _places(self) -> Indices:
        return np.argsort(self.timeline.rows)

    @cached_property
    def _stages(self) -> Indices:
        return np.minimum(self.timeline.places, _STAGES - 1)[self._places]

    @cached_property
    def _reach(self) -> int:
        return min(int(self.timeline.places.max()), _REACH) if self.model.history else 0

    @cached_property
    def _missing(self) -> Mask:
        return np.isnan(self.table.values[:, : len(self.schema)])
