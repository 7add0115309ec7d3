"""Scheduled visits that have no row. An analysis of the rows that exist would rest on those who stayed."""

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.mice.layout import Layout, is_scheduled
from suture.tables.formula.parsing import Formula
from suture.tables.patients import Patients

_LEAST_ATTENDED = 0.2


def absent_visits(frame: pd.DataFrame, layout: Layout, formula: Formula | None) -> tuple[Indices, Indices]:
    """For each visit that a patient lacks after the first, a row of that patient and a row of that visit.

    A visit is scheduled if a fifth of the patients have it. Any formula must have a term for the visit.
    """
    patients, visits, none = layout.patients, layout.visits, (np.empty(0, np.intp), np.empty(0, np.intp))
    if patients is None or visits is None or (formula and not follows_outcome(frame, layout, formula)):
        return none
    if (times := layout.times) is None:
        named = frame.columns.intersection(formula.columns if formula else [])
        if np.ptp(patients.sizes) and any(layout.may_be_schedule(frame[name]) for name in named):
            layout.require_order()
        return none
    if not is_scheduled(times) or (formula and not {*layout.timing(frame)} & {*formula.columns}):
        return none
    _, of_visit, places = np.unique(times, return_index=True, return_inverse=True)
    attended = np.zeros((len(patients), len(of_visit)), dtype=bool)
    attended[patients.codes, places] = True
    is_due = (attended.cumsum(axis=1) > 0) & (attended.mean(axis=0) >= _LEAST_ATTENDED)
    # A row without a patient or a time may be any of the visits that seem absent.
    is_due[patients.codes[(visits.patients < 0) | np.isnan(visits.times)]] = False
    who, when = np.nonzero(is_due & ~attended)
    return patients.one_of_each(np.arange(len(frame)))[who], of_visit[when]


def absence_notices(frame: pd.DataFrame, layout: Layout, formula: Formula | None) -> list[Notice]:
    """For imputations, which keep the table's rows."""
    if not (count := len(absent_visits(frame, layout, formula)[0])):
        return []
    text = (
        f"The table lacks the row of {counted(count, 'scheduled visit')}, so an analysis of these "
        "imputations rests on those who stayed. Add blank rows, or pool the original table, which does so."
    )
    return [Notice("", text, True, code="absent-visits", count=count)]


def absence_note(count: int, *, is_imputed_already: bool) -> str:
    """For a pooled analysis, which adds the rows if it does the imputing."""
    visits = counted(count, "scheduled visit")
    if is_imputed_already:
        raise SutureError(
            f"These imputations lack the row of {visits}, so dropout could bias the estimates. Pool the "
            "original table, which imputes them.",
            Setting("impute_outcome", False, effect="analyses only the rows that exist"),
        )
    return f"{visits} without a row added, as if no patient had left or died."


def follows_outcome(frame: pd.DataFrame, layout: Layout, formula: Formula) -> bool:
    """Whether patients have the outcome at several visits, and it changes between them."""
    if layout.visits is None or formula.time:
        return False
    outcome = frame[frame.columns.intersection(formula.outcome_columns)]
    return bool(
        (outcome.groupby(layout.visits.patients).nunique().drop(-1, errors="ignore") > 1).any(axis=None)
    )


def with_absent_visits(
    frame: pd.DataFrame,
    not_applicable: pd.DataFrame,
    grouping: Patients,
    layout: Layout,
    absent: tuple[Indices, Indices],
) -> tuple[pd.DataFrame, pd.DataFrame, Patients]:
    """The three with a row for each absent visit, which holds only what the patient and the visit share."""
    kept, timing = {*layout.shared(frame), *layout.keys}, layout.timing(frame)
    of_patient, of_visit = (np.r_[: len(frame), rows] for rows in absent)
    is_added, columns = np.arange(len(of_patient)) >= len(frame), {}
    for name, cells in frame.items():
        taken = cells.iloc[of_visit if name in timing else of_patient].reset_index(drop=True)
        if name not in kept and name not in timing:
            taken = (taken.convert_dtypes() if taken.dtype.kind in "iub" else taken).mask(is_added)
        columns[name] = taken
    marks = not_applicable.iloc[of_patient].reset_index(drop=True)
    marks = marks.assign(**{name: marks[name] & ~is_added for name in marks if name not in kept})
    return pd.DataFrame(columns), marks, Patients(grouping.numbers[of_patient], grouping.key)
