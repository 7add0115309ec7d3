"""Follow-up needs one row a patient. These are the ways in which a table has several."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.tables.decisions import Notice
from suture.tables.questions import question

_FEWEST = 5
_ONE_ROW = "Give one row a patient, with their whole follow-up"


def episode_questions(
    frame: pd.DataFrame, times: Vector, statuses: Indices, patients: Indices
) -> Iterator[Notice]:
    """Ask where rows are visits or intervals. Rows that each have a follow-up of their own, as eyes do, pass.

    ``statuses`` and ``patients`` are numbers, with -1 where unknown.
    """
    rows = np.flatnonzero(~np.isnan(times) & (statuses >= 0))
    if (patients[rows] >= 0).any() and np.bincount(patients[rows] + 1)[1:].max() > 1:
        rows = rows[np.lexsort((times[rows], patients[rows]))]
        is_same = (np.diff(patients[rows]) == 0) & (patients[rows[1:]] >= 0)
        earlier, later = rows[:-1][is_same], rows[1:][is_same]
        if cause := _start_column(frame, times, earlier, later, 0.5) or _visits(
            times, statuses, patients, earlier, later
        ):
            yield question("", cause)
    elif cause := _start_column(frame, times, rows[:-1], rows[1:], 0.2):
        yield question("", cause)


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
        return (
            "Each patient's rows repeat one follow-up, so each visit would count as a patient, and later "
            f'visits would foretell the outcome. {_ONE_ROW}, such as the first: --where "visit = 1".'
        )
    # Where nearly all eyes fail, the first of each pair does too. So pairs must leave no doubt.
    are_pairs = len(earlier) < 1.2 * len(np.unique(patients[earlier]))
    needed = max(len(earlier), 100) if are_pairs else 0.97 * len(earlier)
    is_steady = np.bincount(statuses[earlier], minlength=1).max() >= needed
    if changes.sum() >= _FEWEST and is_steady and (times[earlier] < times[later]).mean() > 0.9:
        return f"The rows are visits, and only a patient's last says how follow-up ended. {_ONE_ROW}."
    return ""
