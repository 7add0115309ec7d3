"""Which rows belong to one patient."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.tables.column_inference import vocabulary
from suture.tables.files.frames import with_named_index
from suture.tables.patients.keys import are_patients, find_key, key_among, patient_numbers
from suture.tables.patients.restarts import restart_questions
from suture.tables.patients.unkeyed import find_visits, joint_codes
from suture.tables.patients.visits import Visits
from suture.tables.sheets.names import columns_named

__all__ = [
    "SEPARATE",
    "Patients",
    "Visits",
    "are_patients",
    "find_key",
    "group_columns",
    "joined",
    "key_notice",
    "patient_numbers",
    "restart_questions",
]

SEPARATE = "none"
"""In place of a column's name, it says that each row is another patient."""

_OFTEN_BLANK = 0.1


@dataclass(frozen=True)
class Patients:
    """A number for each row's patient, or -1 where that is unknown. ``key`` is the column that names them.

    Folds, imputers, chains, standard errors and counts all take their patients from here.
    """

    numbers: Indices
    key: str | None = None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def declared(cls, labels: Any, rows: int) -> "Patients":
        cells = (
            labels if isinstance(labels, pd.Series) else pd.Series(np.asarray(labels, dtype=object).ravel())
        )
        if len(cells) != rows:
            raise SutureError(
                f"There are {len(cells):,} group labels for {rows:,} rows. Give one for each row."
            )
        return cls(patient_numbers(cells.infer_objects()))

    @classmethod
    def of(cls, frame: pd.DataFrame, outcome: pd.Series | None, groups: Any = None) -> "Patients":
        """The ``groups`` that the user gave, or else those that a frame's key or its values show."""
        if isinstance(groups, str):
            return cls.named(frame, groups)
        if groups is not None:
            numbers = cls.declared(groups, len(frame)).numbers
            return cls(numbers, key_among(frame, numbers))
        indexed = with_named_index(frame)
        key = find_key(indexed)
        found = cls.by_key(indexed, key, outcome, "groups")
        notices = (key_notice(indexed[key], "groups"), *found.notices) if key else found.notices
        return cls(found.numbers, key if key in frame else None, notices)

    @classmethod
    def named(cls, frame: pd.DataFrame, columns: str) -> "Patients":
        """By one column, or by several with commas between, as a centre and the number within it."""
        if not (names := group_columns(frame, columns)):
            return cls(np.arange(len(frame)))
        return cls.keyed(frame, names)

    @classmethod
    def keyed(cls, frame: pd.DataFrame, names: Sequence[str]) -> "Patients":
        return cls(joint_codes([patient_numbers(frame[name]) for name in names]), names[-1])

    @classmethod
    def by_key(
        cls, frame: pd.DataFrame, key: str | None, outcome: pd.Series | None, keyword: str = "group"
    ) -> "Patients":
        """Where the key is absent or often blank, visits are sought among the values.

        It asks about a key whose numbers start again in each centre.

        ``keyword`` is the setting by which the user would name the patients instead.
        """
        serial = next((name for name in frame if _numbers_the_rows(frame[name])), None)
        named = key or serial
        numbers = patient_numbers(frame[named]) if named else np.full(len(frame), -1)
        if key and (asked := restart_questions(frame, key, numbers, keyword, outcome)):
            return cls(numbers, key, asked)
        is_declared = not key and serial is not None and vocabulary.names_patients(serial)
        if outcome is None or is_declared or (key and (numbers < 0).mean() < _OFTEN_BLANK):
            return cls(numbers, key)
        if (visits := find_visits(frame.drop(columns=[key] if key else []), outcome)) is None:
            return cls(numbers, key)
        settings = (
            Setting(keyword, effect="names the patient's column"),
            Setting(keyword, SEPARATE, effect="says that each row is another patient"),
        )
        if visits.groups is None:
            text = (
                "Neighbouring rows are as alike as one patient's visits, but no column tells the patients "
                "apart, so any figure would be too sure. Add a column that does."
            )
            return cls(numbers, key, (question("", text, code="unkeyed-visits", settings=settings),))
        text = (
            f"Rows that agree in {listed(visits.constants)} look like one patient's visits, so they stay "
            "together."
        )
        groups = joined(visits.groups, numbers) if key else visits.groups
        return cls(groups, key, (Notice("", text, True, code="visits", settings=settings),))

    @property
    def repeats(self) -> bool:
        return bool(np.bincount(self.numbers[self.numbers >= 0], minlength=1).max() > 1)

    @property
    def labels(self) -> pd.Series:
        """The numbers as group labels, blank where unknown."""
        return pd.Series(self.numbers).mask(self.numbers < 0)

    def have_visits(self, frame: pd.DataFrame) -> bool:
        """Whether some groups have several rows, and the groups are patients rather than centres."""
        return self.repeats and are_patients(frame, self.numbers)

    def visits(self, frame: pd.DataFrame, visit: str | None = None) -> Visits:
        """Each row's time and place among its patient's rows, by ``visit`` or by a plain column."""
        return Visits.of(frame, self.numbers, visit)

    def constant_columns(self, frame: pd.DataFrame, visit: str | None = None) -> list[str]:
        """The columns, other than the key, that hold one value a patient but for a few slips."""
        return [name for name in self.visits(frame, visit).constant_columns(frame) if name != self.key]


def group_columns(frame: pd.DataFrame, given: str) -> list[str]:
    return [] if given == SEPARATE and given not in frame else columns_named(given, frame.columns)


def joined(first: Indices, second: Indices) -> Indices:
    """A number for each set of rows that either grouping links. Group -1 links nothing."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, both = len(first), np.r_[first, np.where(second < 0, -1, second + first.max(initial=0) + 1)]
    linked = np.flatnonzero(both >= 0)
    size = rows + int(both.max(initial=0)) + 1
    graph = coo_array((np.ones(len(linked)), (linked % rows, rows + both[linked])), shape=(size, size))
    return connected_components(graph, directed=False)[1][:rows].astype(np.int64)


def key_notice(key: pd.Series, keyword: str = "group") -> Notice:
    text = (
        f"'{key.name}' names the patient ({key.nunique():,} values in {len(key):,} rows), so rows that share "
        "it count as one patient's."
    )
    setting = Setting(keyword, effect=f"names another column, or {SEPARATE}")
    return Notice(str(key.name), text, code="patient-key", count=len(key), settings=(setting,))


def _numbers_the_rows(cells: pd.Series) -> bool:
    """Whether a column is an identifier that never repeats."""
    return vocabulary.names_records(str(cells.name)) and bool(cells.notna().all() and cells.is_unique)
