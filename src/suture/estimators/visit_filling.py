"""Filling a row from its patient's other rows: constant columns are shared, and the others have a history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.base.states import state
from suture.estimators.chain import Filling
from suture.methods.contracts import Filler, ImputerMethod, Training
from suture.methods.default.blend import Blend
from suture.methods.default.history import BlendOverVisits, History
from suture.tables.matrix.encoding import encode, with_fills
from suture.tables.matrix.schema import Column, Schema
from suture.tables.patients import Patients, Visits
from suture.tables.patients.clocks import Clock, is_bookkeeping
from suture.tables.patients.timeline import Timeline

ORDERS_VISITS = "orders the visits"

_FEWEST_REPEATS, _MOST_ROWS = 20, 100_000
_RELIABILITY = 0.7  # The correlation between visits that is assumed where the table cannot show it.


@state("visit-model")
class VisitModel:
    """How rows are put in series, by their ``keys`` and ``clock``, and what a row takes from the others.

    The ``constant`` columns are the patient's. Those recorded ``once`` a patient lean towards that value, and
    the ``history`` predicts the rest. The ``timing`` columns are never filled.
    """

    keys: tuple[str, ...]
    clock: Clock | None
    later: bool
    timing: tuple[str, ...]
    constant: tuple[str, ...]
    once: tuple[str, ...] = ()
    history: History | None = None

    @classmethod
    def of(
        cls, frame: pd.DataFrame, keys: list[str], visits: Visits, schema: Schema, later: bool
    ) -> "VisitModel":
        """With no history yet."""
        clocked = visits.clock.columns if visits.clock else []
        timing = tuple(name for name in schema.names if name in (*keys, *clocked) or is_bookkeeping(name))
        constant = visits.constant_columns(frame[[name for name in schema.names if name not in timing]])
        return cls(tuple(keys), visits.clock, later, timing, tuple(constant))

    def with_history(self, training: Training, timeline: Timeline) -> "VisitModel":
        if not (self.later or self.clock):
            return self
        known = pd.DataFrame(~np.isnan(training.values[timeline.rows])).groupby(timeline.patients).sum()
        repeats, names = (known - 1).clip(lower=0).sum(), training.schema.names
        varying = [at for at, name in enumerate(names) if name not in (*self.timing, *self.constant)]
        series = np.array([at for at in varying if repeats[at] >= _FEWEST_REPEATS], dtype=np.int64)
        history = History.fit(training, timeline, series, self.later) if len(series) else None
        return replace(self, once=tuple(names[at] for at in varying if at not in series), history=history)

    @property
    def columns(self) -> list[str]:
        """Those that put the rows in series."""
        return [*self.keys, *(self.clock.columns if self.clock else ())]

    def patients(self, frame: pd.DataFrame) -> Patients:
        """Without the key, each row stands alone."""
        if not set(self.keys) <= set(frame.columns):
            return Patients(np.full(len(frame), -1))
        return Patients.keyed(frame, self.keys)

    def timeline(self, frame: pd.DataFrame) -> Timeline:
        clock = self.clock if set(self.columns) <= set(frame.columns) else None
        return Timeline.of(Visits.by(clock, frame, self.patients(frame).numbers), self._looks_ahead)

    def shared(self, frame: pd.DataFrame, schema: Schema, timeline: Timeline) -> pd.DataFrame:
        """With constants copied into the patient's other rows: as cells, since a rare level has no code."""
        frame = frame.copy(deep=False)
        for column in schema:
            if self._is_copied(column) and (gaps := frame[column.name].isna().to_numpy()).any():
                known = ~(gaps if column.is_category else np.isnan(encode(frame, Schema((column,)))[:, 0]))
                donors = np.where(gaps, timeline.nearest(known, self._looks_ahead), np.arange(len(frame)))
                frame[column.name] = frame[column.name].array.take(donors)
        return frame

    def fill(self, frame: pd.DataFrame, schema: Schema, filling: Filling, warn: bool) -> pd.DataFrame:
        timeline = self.timeline(frame)
        frame = self.shared(frame, schema, timeline) if set(schema.names) <= set(frame.columns) else frame
        values = encode(frame, schema, warn=warn)
        for rows, batch in timeline.batches(_MOST_ROWS):
            values[rows] = self._filled(values[rows], schema, filling, batch)
        wanted = [at for at, name in enumerate(schema.names) if name not in self.timing]
        return with_fills(frame, schema.take(wanted), values[:, wanted])

    def _filled(self, values: Matrix, schema: Schema, filling: Filling, timeline: Timeline) -> Matrix:
        values = self.history.widened(values, timeline) if self.history else values
        self._settle(values, schema, filling, timeline)
        filled = filling.transform(values)
        related = {at for relation in filling.relations for at in relation.columns}
        for at, column in enumerate(schema):
            if column.name in self.once and not column.is_category and at not in related:
                own = values[timeline.nearest(~np.isnan(values[:, at]), self.later), at]
                leaning = filled[:, at] + _RELIABILITY * np.nan_to_num(own - filled[:, at])
                filled[:, [at]] = Schema((column,)).complete(values[:, [at]], leaning[:, None])
        return filled[:, : len(schema)]

    def _settle(self, values: Matrix, schema: Schema, filling: Filling, timeline: Timeline) -> None:
        """Give a patient one value for a constant that no row has, before other columns are filled from it.

        It is the first that a relation determines, as weight and BMI do a height, or else the first row's.
        """
        columns = [
            at for at, one in enumerate(schema) if self._is_copied(one) and np.isnan(values[:, at]).any()
        ]
        deduced = filling.relations.deduce(values)
        for at in columns:
            is_deduced = timeline.firsts(~np.isnan(deduced[:, at]))
            found = deduced[timeline.nearest(is_deduced, self._looks_ahead), at]
            values[:, at] = np.where(np.isnan(values[:, at]), found, values[:, at])
        first = timeline.rows[timeline.starts]
        lacking = first[np.isnan(values[first][:, columns]).any(axis=1)]
        values[lacking[:, None], columns] = filling.transform(values[lacking])[:, columns]
        for at in columns:
            values[:, at] = values[timeline.nearest(~np.isnan(values[:, at]), later=False), at]

    def _is_copied(self, column: Column) -> bool:
        return column.name in self.constant or (column.name in self.once and column.is_category)

    def sample(self, frame: pd.DataFrame, training: Training) -> tuple[pd.DataFrame, Training]:
        """The rows to learn from: of a long table, those of some patients."""
        if len(frame) <= _MOST_ROWS:
            return frame, training
        rows = np.sort(self.timeline(frame).sample(_MOST_ROWS, training.rng()).rows)
        return frame.iloc[rows], training.take(rows)

    def widened(self, frame: pd.DataFrame, training: Training, timeline: Timeline) -> Training:
        """The frame's rows as a method learns from them: with their constants, and then any history."""
        shared = self.shared(frame, training.schema, timeline)
        training = replace(training, values=encode(shared, training.schema, warn=False))
        return self.history.widened_training(training, timeline) if self.history else training

    def adapted(self, method: ImputerMethod, schema: Schema) -> ImputerMethod:
        """The method as it takes `widened` rows. Only the default uses the history."""
        if self.history is None:
            return method
        if isinstance(method, Blend):
            return BlendOverVisits(len(schema), tuple(map(schema.names.index, self.constant)))
        return _RowOnly(method, len(schema))

    def notices(self, filled: pd.Index) -> Iterator[Notice]:
        """What was done for the columns that were ``filled``."""
        if constant := [name for name in self.constant if name in filled]:
            text = (
                f"Constant within a patient, so taken from the patient's other rows: {listed(constant, 12)}"
            )
            yield Notice("", text, code="constant-columns")
        if once := [name for name in self.once if name in filled]:
            text = f"Seldom recorded twice, so filled towards the patient's one value: {listed(once, 12)}"
            yield Notice("", text, code="recorded-once")
        if self.history is None or not len(filled.difference([*constant, *once])):
            return
        if self.clock is None:
            text = "Other gaps were also filled from the patient's other rows, taken in no order"
            yield Notice(
                "", text, code="visit-order", settings=(Setting("visit", "COL", effect="gives one"),)
            )
        else:
            order = listed(self.clock.columns) or "the rows"
            text = f"Fills also used the patient's earlier and later visits, in the order of {order}"
            yield Notice("", text, code="visit-order")

    @property
    def _looks_ahead(self) -> bool:
        """Rows of no known order share their constants, which do not depend on it, and nothing else."""
        return self.later or self.clock is None


@dataclass(frozen=True)
class _RowOnly(ImputerMethod):
    """A method that sees only the first ``width`` columns, to be compared with one that sees a history."""

    method: ImputerMethod
    width: int

    def fit(self, training: Training) -> Filler:
        schema = training.schema.take(range(self.width))
        narrow = replace(training, values=training.values[:, : self.width], schema=schema)
        return _RowOnlyFiller(self.method.fit(narrow), self.width)


@dataclass(frozen=True)
class _RowOnlyFiller:
    filler: Filler
    width: int

    def fill(self, values: Matrix) -> Matrix:
        return np.hstack([self.filler.fill(values[:, : self.width]), values[:, self.width :]])
