"""Filling a row from its patient's other rows: constant columns are shared, and the others have a history."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix, Vector
from suture.base.errors import counted, listed
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.base.states import UNSAVED, state
from suture.estimators.chain import Filling
from suture.methods.contracts import Filler, ImputerMethod, Training
from suture.methods.default.blend import Blend
from suture.methods.default.history import BlendOverVisits, History
from suture.relations.keeping import Relations
from suture.tables.matrix.encoding import encode, with_fills
from suture.tables.matrix.schema import Column, Schema
from suture.tables.patients import Patients, Visits
from suture.tables.patients.clocks import Clock, is_bookkeeping
from suture.tables.patients.similarity import ordered_codes
from suture.tables.patients.timeline import Timeline

ORDERS_VISITS = "orders the visits"

_FEWEST_REPEATS, _MOST_ROWS = 20, 100_000
_ROUNDING = 0.05  # The share of its range by which a number calculated from rounded cells may be off.
_RELIABILITY = 0.7  # The correlation between visits that is assumed where the table cannot show it.


@state("visit-model")
class VisitModel:
    """How rows are put in series, by their ``keys`` and ``clock``, and what a row takes from the others.

    The ``constant`` columns are the patient's, though the records of some are ``disagreeing``, and so are the
    numbers of ``one_visit``. Others recorded ``once`` a patient lean towards that value, and the ``history``
    predicts the rest. The ``timing`` columns are never filled.
    """

    keys: tuple[str, ...]
    clock: Clock | None
    later: bool
    timing: tuple[str, ...]
    constant: tuple[str, ...]
    once: tuple[str, ...] = ()
    history: History | None = None
    one_visit: tuple[str, ...] = ()
    disagreeing: tuple[tuple[str, int], ...] = field(default=(), metadata=UNSAVED)

    @classmethod
    def of(
        cls, frame: pd.DataFrame, keys: list[str], visits: Visits, schema: Schema, later: bool
    ) -> "VisitModel":
        """With no history yet."""
        clocked = visits.clock.columns if visits.clock else []
        timing = tuple(name for name in schema.names if name in (*keys, *clocked) or is_bookkeeping(name))
        constant = visits.constant_columns(frame[[name for name in schema.names if name not in timing]])
        numbers = [one.name for one in schema if not one.is_category and one.name not in (*timing, *constant)]
        counts = ((name, visits.disagreements(frame[name])) for name in constant)
        return replace(
            cls(tuple(keys), visits.clock, later, timing, tuple(constant)),
            one_visit=tuple(visits.one_visit_columns(frame[numbers])),
            disagreeing=tuple((name, count) for name, count in counts if count),
        )

    def with_history(self, training: Training, timeline: Timeline) -> "VisitModel":
        if not (self.later or self.clock):
            return self
        known = pd.DataFrame(~np.isnan(training.values[timeline.rows])).groupby(timeline.patients).sum()
        repeats, names = (known - 1).clip(lower=0).sum(), training.schema.names
        settled = {*self.timing, *self.constant, *self.one_visit}
        varying = [at for at, name in enumerate(names) if name not in settled]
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
                codes = np.where(known, ordered_codes(frame[column.name]), np.nan)
                donors = np.where(
                    gaps, timeline.donors(codes, self._copies_back(column)), np.arange(len(frame))
                )
                frame[column.name] = frame[column.name].array.take(donors)
        return frame

    def fill(self, frame: pd.DataFrame, schema: Schema, filling: Filling, warn: bool) -> pd.DataFrame:
        timeline, given = self.timeline(frame), frame
        frame = self.shared(frame, schema, timeline) if set(schema.names) <= set(frame.columns) else frame
        values = encode(frame, schema, warn=warn)
        if filling.relations:  # What a row's own cells determine overrules a copy.
            own = encode(given, schema, warn=False)
            deduced = filling.relations.deduce(own)
            is_overruled = np.isnan(own) & (np.abs(values - deduced) > _slack(filling.relations, schema))
            values[is_overruled] = deduced[is_overruled]
            for at in np.flatnonzero(is_overruled.any(axis=0)):
                frame[schema.names[at]] = frame[schema.names[at]].mask(is_overruled[:, at])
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
            found = deduced[timeline.nearest(is_deduced, self._copies_back(schema[at])), at]
            values[:, at] = np.where(np.isnan(values[:, at]), found, values[:, at])
        first = timeline.rows[timeline.starts]
        lacking = first[np.isnan(values[first][:, columns]).any(axis=1)]
        values[lacking[:, None], columns] = filling.transform(values[lacking])[:, columns]
        for at in columns:
            values[:, at] = values[timeline.nearest(~np.isnan(values[:, at]), later=False), at]

    def _is_copied(self, column: Column) -> bool:
        is_lone_level = column.name in self.once and column.is_category
        return is_lone_level or column.name in (*self.constant, *self.one_visit)

    def _copies_back(self, column: Column) -> bool:
        """A level that is recorded once, and is no trait, may not have held before: a death did not."""
        return self.clock is None or (self.later and column.name not in self.once)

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
        for name, count in self.disagreeing:
            if name in filled:
                text = (
                    f"'{name}' disagrees within {counted(count, 'patient')}, whose commonest value is copied"
                )
                yield Notice("", text, code="records-disagree", count=count)
        if copied := [name for name in self.one_visit if name in filled]:
            text = f"Recorded at one visit only, so copied as it is to the others: {listed(copied, 12)}"
            yield Notice("", text, code="one-visit-columns")
        if once := [name for name in self.once if name in filled]:
            text = (
                "Seldom recorded twice, so a number is filled towards the patient's one value, and a level "
                f"is carried forward: {listed(once, 12)}"
            )
            yield Notice("", text, code="recorded-once")
        if self.history is None or not len(filled.difference([*constant, *copied, *once])):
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


def _slack(relations: Relations, schema: Schema) -> Vector:
    """How far a right copy may lie from what its row determines. Only products and weighted sums round."""
    shares = np.full(len(schema), 1e-9)
    for identity in (one for linked in relations.sets for one in linked.identities):
        if identity.is_product or np.ptp(np.abs(identity.linear_form[0])) > 1e-9:
            shares[list(identity.columns)] = _ROUNDING
    return shares * [one.high - one.low for one in schema]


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
