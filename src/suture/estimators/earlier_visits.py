"""Each cell's last known value at an earlier visit, and how such values travel with a frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.states import state
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Schema
from suture.tables.patients import Patients, Visits
from suture.tables.patients.clocks import Clock

_MARK = "\0earlier "  # No table's own column starts so.


@state("visit-order")
class VisitOrder:
    """The columns that name a row's patient, and the clock that times its visit."""

    keys: tuple[str, ...]
    clock: Clock

    @property
    def columns(self) -> list[str]:
        return [*self.keys, *self.clock.columns]

    def visits(self, frame: pd.DataFrame) -> Visits | None:
        """None unless the frame has these columns, and some patient twice."""
        if frame.empty or not all(name in frame for name in self.columns):
            return None
        patients = Patients.named(frame, ",".join(self.keys))
        return Visits.by(self.clock, frame, patients.numbers) if patients.repeats else None


def earlier_rows(known: Mask, visits: Visits) -> Indices:
    """For each cell, the patient's last row of a strictly earlier time at which it is ``known``, or -1."""
    order = visits.order
    patients, times, places = visits.patients[order], visits.times[order], np.arange(len(order))
    is_new_time = np.r_[True, (np.diff(patients) != 0) | (np.diff(times) != 0)]
    before = np.maximum.accumulate(places * is_new_time) - 1
    is_placed, rows = (patients >= 0) & ~np.isnan(times), np.empty(known.shape, dtype=np.int64)
    for at, column in enumerate(known.T):
        last = np.append(np.maximum.accumulate(np.where(column[order], places, -1)), -1)[before]
        rows[order, at] = np.where(is_placed & (last >= 0) & (patients[last] == patients), order[last], -1)
    return rows


def earlier_values(values: Matrix, visits: Visits) -> Matrix:
    rows = earlier_rows(~np.isnan(values), visits)
    return np.where(rows < 0, np.nan, np.take_along_axis(values, rows, axis=0))


def earlier_columns(frame: pd.DataFrame, visits: Visits, unfilled: Mask) -> pd.DataFrame:
    """The earlier values under marked names, except at ``unfilled`` cells.

    Beside the predictors they follow a row into any fold, where its earlier visits may be absent for lack of
    an outcome. A `Classifier` fills gaps from them, and takes none for a predictor.
    """
    rows = np.where(unfilled, -1, earlier_rows(frame.notna().to_numpy(), visits))
    columns = (
        cells.reindex(own).set_axis(frame.index)
        for (_, cells), own in zip(frame.items(), rows.T, strict=True)
    )
    return pd.DataFrame(dict(zip(marked(frame), columns, strict=True)), index=frame.index)


def encode_earlier(earlier: pd.DataFrame, schema: Schema) -> Matrix:
    return encode(earlier.reindex(columns=schema.names), schema, warn=False)


def marked(names: Iterable[str]) -> list[str]:
    return [_MARK + name for name in names]


def split_earlier(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """A frame's own columns, and any earlier values under the same names."""
    if not (names := [name for name in frame if name.startswith(_MARK)]):
        return frame, None
    return frame.drop(columns=names), frame[names].rename(columns=lambda name: name.removeprefix(_MARK))
