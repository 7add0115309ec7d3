"""Follow-up needs one row a patient. These are the ways in which a table has several."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.tables.patients import Patients
from suture.tables.patients.keys import are_alike, sorts_into_groups
from suture.tables.patients.similarity import ordered_codes

_FEWEST = 5
_ONE_ROW = "Give one row a patient, with their whole follow-up"
_REPEATED = (
    "Each patient's rows repeat one follow-up, so each visit would count as a patient, and later visits "
    f"would foretell the outcome. {_ONE_ROW}."
)
_FIRST_VISIT = Setting("where", effect="can choose the first visit")
_LANDMARK = Setting("landmark", "T", effect="lets `suture fit` make such rows from the visits up to a time T")


def episode_questions(
    frame: pd.DataFrame, times: Vector, statuses: Indices, grouping: Patients
) -> Iterator[Notice]:
    """Ask where rows are visits or intervals. Rows that each have a follow-up of their own, as eyes do, pass.

    ``frame`` has the other columns, and ``statuses`` are numbers, with -1 where unknown.
    """
    rows, patients = np.flatnonzero(~np.isnan(times) & (statuses >= 0)), grouping.numbers
    if grouping.repeats:
        rows = rows[np.lexsort((times[rows], patients[rows]))]
        is_same = (np.diff(patients[rows]) == 0) & (patients[rows[1:]] >= 0)
        pairs = rows[:-1][is_same], rows[1:][is_same]
        cause = _start_column(frame, times, *pairs, 0.5) or _visits(times, statuses, patients, *pairs)
    else:
        cause = _start_column(frame, times, rows[:-1], rows[1:], 0.2)
    is_unkeyed = grouping.key is None and (bool(grouping.notices) or (patients < 0).all())
    if cause and cause != _REPEATED:
        yield question("", cause, code="episodes", settings=(_LANDMARK,))
    elif cause or (is_unkeyed and _share_follow_ups(frame, times, statuses)):
        yield question("", _REPEATED, code="repeated-follow-up", settings=(_LANDMARK, _FIRST_VISIT))


def _share_follow_ups(frame: pd.DataFrame, times: Vector, statuses: Indices) -> bool:
    """Whether, under each common status, the rows that share a time look like one patient's."""
    ranks = ordered_codes(pd.Series(times))
    ranks[np.bincount(ranks + 1)[ranks + 1] > 0.05 * len(ranks)] = -1  # The end of the study is everybody's.
    common = np.flatnonzero(np.bincount(statuses[statuses >= 0], minlength=1) >= 6 * _FEWEST)
    groupings = [np.where(statuses == status, ranks, -1) for status in common]
    testable = [groups for groups in groupings if np.unique(groups).size > 2 * _FEWEST]
    return bool(testable) and all(sorts_into_groups(own) and are_alike(frame, own) for own in testable)


def _start_column(frame: pd.DataFrame, times: Vector, earlier: Indices, later: Indices, share: float) -> str:
    """A column that takes up where the patient's last row stopped."""
    moves_on = times[later] > times[earlier]
    earlier, later = earlier[moves_on], later[moves_on]
    for name, cells in frame.select_dtypes("number").items():
        starts = cells.to_numpy(dtype=float, na_value=np.nan)
        follows = np.isclose(starts[later], times[earlier]).sum()
        if follows >= max(_FEWEST, share * len(later)) and (starts >= times).mean() < 0.05:
            return (
                f"The rows are intervals of follow-up, which start at '{name}', and each would count as a "
                f"patient. {_ONE_ROW} and the predictors as they were at its start."
            )
    return ""


def _visits(times: Vector, statuses: Indices, patients: Indices, earlier: Indices, later: Indices) -> str:
    changes = statuses[earlier] != statuses[later]
    # Two eyes are censored together, but they do not always fail together.
    pairs = pd.DataFrame({"same": ~changes & (times[earlier] == times[later]), "status": statuses[earlier]})
    repeats = pairs.groupby(patients[earlier]).min().groupby("status")["same"].mean()
    if len(earlier) >= _FEWEST and (repeats.min() > 0.8 or (len(earlier) >= 30 and not changes.any())):
        return _REPEATED
    # Where nearly all eyes fail, the first of each pair does too. So pairs must leave no doubt.
    are_pairs = len(earlier) < 1.2 * len(np.unique(patients[earlier]))
    needed = max(len(earlier), 100) if are_pairs else 0.97 * len(earlier)
    is_steady = np.bincount(statuses[earlier], minlength=1).max() >= needed
    if changes.sum() >= _FEWEST and is_steady and (times[earlier] < times[later]).mean() > 0.9:
        return f"The rows are visits, and only a patient's last says how follow-up ended. {_ONE_ROW}."
    return ""
