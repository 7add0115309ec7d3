"""What every task asks of a table before it learns from it: whose rows are whose, and which values stray."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.questions import stop_for
from suture.base.settings import Setting
from suture.tables.checks.implausible import find_implausible
from suture.tables.checks.stray_cells import StrayCells, stray_notices, without_strays
from suture.tables.patients import Patients, group_columns, key_notice
from suture.tables.reading.table import Table
from suture.tables.settings.options import EVERY_COLUMN, ReadOptions, several
from suture.tables.typed_columns.conversion_notices import unread_question


def key_columns(table: Table, given: str | None, *, asks: bool = True) -> list[str]:
    """The columns that the user named for the patient, or else the one that the reader found.

    If it ``asks``, it stops where the reader's key names several patients.
    """
    if asks and not given:
        stop_for(table.patients.notices)
    return group_columns(table.frame, given) if given else list(filter(None, [table.decisions.group]))


def patients_of(
    table: Table, given: str | None, witness: pd.Series | None = None, outcome: Collection[str | None] = ()
) -> Patients:
    """Each row's patient. Visits without a key show in the ``witness``, which is made of the ``outcome``."""
    frame, key = table.frame, table.decisions.group
    if given:
        return Patients.named(frame, given)
    if witness is None and not outcome:
        return table.patients
    return Patients.by_key(frame.drop(columns=frame.columns.intersection(list(outcome))), key, witness)


def sole_key(table: Table, patients: Patients) -> str | None:
    """The key, unless it takes another column to tell the patients apart."""
    return patients.key if patients.numbers.max(initial=0) <= table.patients.numbers.max(initial=0) else None


def notices_for(table: Table, used: Collection[str | None], key: str | None) -> list[Notice]:
    """The reader's notices as they bear on a task: only a column that it uses can leave a question open."""
    found = table.decisions.group
    untrue = key_notice(table.frame[found]) if found and found != key else None
    return [
        replace(notice, is_open=False) if notice.is_open and notice.column not in ("", *used) else notice
        for notice in table.notices
        if notice != untrue
    ]


def trusting(reading: ReadOptions | None, trust: Any) -> ReadOptions:
    """The reader's options, with the columns that an estimator trusts."""
    reading = reading or ReadOptions()
    return replace(
        reading, trust=(*reading.trust, *([EVERY_COLUMN] if trust is True else several(trust or ())))
    )


def screened(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Some columns, with gaps for their strays."""
    frame = table.frame[list(columns)]
    return without_strays(frame, StrayCells.find(frame, table.decisions.trusted))


def value_notices(table: Table, columns: Sequence[str], vital: Collection[str] = ()) -> Iterator[Notice]:
    """Notices of strays and implausible values; questions where they are in the ``vital`` columns."""
    frame = table.frame[list(columns)]
    strays = StrayCells.find(frame, table.decisions.trusted)
    yield from stray_notices(strays, vital, table.sheet)
    yield from unread_questions(table, vital)
    yield from implausible_notices(table, without_strays(frame, strays))


def time_questions(table: Table, time: str, statuses: Indices) -> Iterator[Notice]:
    """A far time does no harm, since only its rank counts. A second unit does."""
    found = StrayCells.find(table.frame[[time]], table.decisions.trusted)
    in_two_units = (one for one in found if one.between and not _is_an_early_spike(one, statuses))
    return stray_notices(in_two_units, sheet=table.sheet)


def _is_an_early_spike(times: StrayCells, statuses: Indices) -> bool:
    """Whether the short times lack a common status, as deaths after surgery do, and have none of their own.

    Times in another unit would end in every way, or else in a way that the long ones never do.
    """
    numbers, known = times.cells.to_numpy(dtype=float, na_value=np.nan), statuses >= 0
    short, long = (
        np.bincount(statuses[known & rows], minlength=statuses.max() + 1) / max(1, (known & rows).sum())
        for rows in (numbers < times.between, numbers >= times.between)
    )
    return bool(((long > 0.2) & (short < 0.1 * long)).any() and (long[short > 0.2] > 0.01).all())


def unread_questions(table: Table, vital: Collection[str]) -> Iterator[Notice]:
    """An estimate would impute a cell that says something as if it were blank, so even one is asked about."""
    for cells in table.sheet.columns:
        if (
            cells.name in vital
            and cells.name in table.unread
            and not table.decisions[cells.name].words_settled
        ):
            yield unread_question(table.sheet, cells, table.unread[cells.name])


def implausible_notices(table: Table, used: pd.DataFrame) -> Iterator[Notice]:
    topic = "Implausible values are used as they are (`suture profile` lists them)"
    for found in find_implausible(used.drop(columns=used.columns.intersection(table.decisions.trusted))):
        yield Notice(
            found.column,
            f"'{found.column}' has {counted(len(found.rows), 'implausible value')}, {found.reason}",
            True,
            topic,
            rows=table.sheet.locate_all(found.rows),
            note="Each is used unless you correct it.",
            settings=(Setting("missing", "VALUE", found.column, "makes one a gap"),),
        )
