"""Scheduled visits that have no row. An analysis of the rows that exist would rest on those who stayed."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.mice.layout import Layout, differs_within, is_scheduled
from suture.tables.formula.parsing import Formula
from suture.tables.patients import Patients

_LEAST_ATTENDED, _MOSTLY, _IN_STEP = 0.2, 2 / 3, 0.95


def absent_visits(frame: pd.DataFrame, layout: Layout, formula: Formula | None) -> tuple[Indices, Indices]:
    """For each visit that a patient lacks after the first, a row of that patient and a row of that visit.

    A visit is scheduled if a fifth of the patients have it.
    """
    patients, visits, none = layout.patients, layout.visits, (np.empty(0, np.intp), np.empty(0, np.intp))
    if patients is None or visits is None or (formula and not follows_outcome(frame, layout, formula)):
        return none
    if (times := layout.times) is None:
        named = frame.columns.intersection(formula.columns if formula else [])
        if np.ptp(patients.sizes) and any(layout.may_be_schedule(frame[name]) for name in named):
            layout.require_order()
        return none
    if not is_scheduled(times):
        return none
    _, of_visit, places = np.unique(times, return_index=True, return_inverse=True)
    attended = np.zeros((len(patients), len(of_visit)), dtype=bool)
    attended[patients.codes, places] = True
    is_due = (attended.cumsum(axis=1) > 0) & (attended.mean(axis=0) >= _LEAST_ATTENDED)
    # A row without a patient or a time may be any of the visits that seem absent.
    is_due[patients.codes[(visits.patients < 0) | np.isnan(visits.times)]] = False
    if (is_due & ~attended).any() and formula and not _has_time_term(frame, layout, formula):
        # The visits may then be admissions or the like, which nobody was due to attend.
        is_of_patients = {*formula.predictors} <= {*layout.shared(frame)}
        if not (is_of_patients and layout.timing(frame) and attended.sum() >= _MOSTLY * attended.size):
            return none
    who, when = np.nonzero(is_due & ~attended)
    return patients.one_of_each(np.arange(len(frame)))[who], of_visit[when]


def unscheduled_notes(frame: pd.DataFrame, layout: Layout, formula: Formula) -> list[str]:
    """Without a schedule no row can be added, and only a mixed model's likelihood allows for dropout."""
    times, patients = layout.times, layout.patients
    if times is None or patients is None or is_scheduled(times) or not np.ptp(patients.sizes):
        return []
    if formula.random.slope or not follows_outcome(frame, layout, formula):
        return []
    return [
        "The visits follow no schedule, so those that were missed cannot be imputed. If patients left "
        "because of earlier outcomes, add blank rows for them, or for a number fit (1 + time | patient)."
    ]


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
    if layout.patients is None or layout.visits is None or formula.time:
        return False
    return any(
        differs_within(frame[name], layout.patients) for name in formula.outcome_columns if name in frame
    )


def _has_time_term(frame: pd.DataFrame, layout: Layout, formula: Formula) -> bool:
    """Whether a predictor is the visit, or the time at which it in fact took place."""
    predictors = frame[frame.columns.intersection(formula.predictors)]
    if {*layout.timing(frame)} & {*predictors}:
        return True
    numbers = predictors.select_dtypes("number").astype(float).reset_index(drop=True)
    return bool((numbers.loc[:, numbers.nunique() > 1].corrwith(pd.Series(layout.times)) > _IN_STEP).any())


def with_absent_visits(
    frame: pd.DataFrame,
    not_applicable: pd.DataFrame,
    grouping: Patients,
    layout: Layout,
    absent: tuple[Indices, Indices],
    outcome: Collection[str],
) -> tuple[pd.DataFrame, pd.DataFrame, Patients]:
    """The three with a row for each absent visit, which holds only what the patient and the visit share."""
    kept, timing = {*layout.shared(frame), *layout.keys} - {*outcome}, layout.timing(frame)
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
