"""Which rows of a pooled analysis belong together: patients, centres, and a patient's intervals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.questions import question, stop_for
from suture.base.settings import Setting
from suture.mice.analysis import cells_for, require_columns
from suture.mice.families import Response
from suture.mice.imputations import IMPUTATION, ROW
from suture.mice.pooling.clusters import Clustering
from suture.outcomes.episodes import episode_questions
from suture.outcomes.follow_up import read_times
from suture.tables.formula.parsing import Formula
from suture.tables.patients import SEPARATE, Patients, patient_numbers, restart_questions
from suture.tables.patients.unkeyed import joint_codes

_FEWEST_TO_TELL = 5


def shared_outcome(frame: pd.DataFrame, formula: Formula) -> pd.Series | None:
    """The follow-up time, or else the outcome. Rows of one patient agree in it, which helps to find them."""
    factor = formula.time or formula.outcome
    return cells_for(factor, frame) if {*factor.expression.columns} <= {*frame.columns} else None


def patients_in(frame: pd.DataFrame, formula: Formula, groups: Any) -> Patients:
    """``groups`` is a column's name, a label for each row, a `Patients`, or None to look for them."""
    keyword = "groups" if groups is None else None
    if not isinstance(groups, Patients):
        others = frame.drop(columns=[*formula.outcome_columns, IMPUTATION, ROW], errors="ignore")
        groups = Patients.of(others, shared_outcome(frame, formula), groups)
    return with_random_groups(groups, frame, formula, keyword)


def with_random_groups(
    found: Patients, frame: pd.DataFrame, formula: Formula, keyword: str | None
) -> Patients:
    """The innermost groups of the random effects, if there are any. They must not ignore a known key.

    ``keyword`` is the setting that would name the patients, or None if the user has done so.
    """
    if not formula.random.groups:
        return found
    clusters = random_clusters(frame, formula)
    if found.key and found.key not in formula.random.groups and found.repeats:
        keyed = Clustering(found.numbers)
        if not any(level.lie_within(keyed) and keyed.lie_within(level) for level in clusters.levels):
            stop_for(found.notices)
            raise SutureError(
                f"Rows also repeat within '{found.key}', which the formula ignores. Add (1 | {found.key}).",
                Setting("group", SEPARATE, effect="says that it does not matter"),
            )
    if found.key == clusters.name and found.numbers.max() > clusters.codes.max():
        raise SutureError(
            f"(1 | {found.key}) would merge patients who share a number. Put the column that parts them "
            f"first, as in (1 | centre/{found.key})."
        )
    return random_patients(frame, clusters, keyword)


def random_patients(frame: pd.DataFrame, clusters: Clustering, keyword: str | None) -> Patients:
    """A formula's innermost groups, with the question of whether their numbers start again in each centre."""
    asked = restart_questions(frame, clusters.name, clusters.codes, keyword) if keyword else ()
    return Patients(clusters.codes, clusters.name, asked)


def random_clusters(frame: pd.DataFrame, formula: Formula) -> Clustering:
    """The groups after the ``|``. Of two, one must lie within the other."""
    random = formula.random
    require_columns(frame, random.groups)
    numbers = [patient_numbers(frame[name]) for name in random.groups]
    for name, own in zip(random.groups, numbers, strict=True):
        if blank := (own < 0).sum():
            raise SutureError(
                f"'{name}' is blank in {counted(blank, 'row')}, and a random effect's groups are never "
                "imputed.",
                Setting("where", f"{name} is not missing", effect="leaves those rows out"),
                column=name,
            )
    if random.is_nested:
        numbers[1] = joint_codes(numbers)
    inner, *others = sorted(map(Clustering, numbers, random.groups), key=len, reverse=True)
    if not others:
        return inner
    [outer] = others
    if not inner.lie_within(outer):
        raise SutureError(
            f"One '{inner.name}' is found in more than one '{outer.name}', and crossed random effects "
            f"cannot be fitted. If the numbers start again in each, write (1 | {outer.name}/{inner.name})."
        )
    if len(inner) == len(outer):
        raise SutureError(f"'{inner.name}' and '{outer.name}' are the same groups. Keep one.")
    if random.slope and inner.name != random.groups[-1]:
        raise SutureError(f"Of two random effects, only the inner one, '{inner.name}', can have a slope.")
    return Clustering(inner.codes, inner.name, outer)


def clusters_in(frame: pd.DataFrame, formula: Formula, grouping: Patients) -> Clustering | None:
    """The formula's groups or else the patients, unless no patient has two rows."""
    if formula.random.groups:
        return random_clusters(frame, formula)
    return Clustering(grouping.numbers, grouping.key or "patient") if grouping.repeats else None


def is_one_follow_up(clusters: Clustering, response: Response) -> bool:
    """Whether each patient's intervals never overlap, and only the last can end in the event.

    They then give the very likelihood that one row a patient would, and need no robust errors.
    """
    if response.start is None or response.time is None:
        return False
    order = np.lexsort((response.start, clusters.codes))
    follows = np.diff(clusters.codes[order]) == 0
    earlier, later = order[:-1][follows], order[1:][follows]
    return not ((response.start[later] < response.time[earlier]) | (response.values[earlier] == 1)).any()


def episodes_in(frame: pd.DataFrame, formula: Formula, grouping: Patients) -> Iterator[Notice]:
    """The questions on rows that are not what the formula's follow-up takes them for."""
    if not formula.time or not {*formula.outcome_columns} <= {*frame.columns}:
        return
    times = read_times(cells_for(formula.time, frame), len(frame))[1]
    statuses = pd.factorize(cells_for(formula.outcome, frame))[0]
    if formula.start is None:
        for found in episode_questions(
            frame.drop(columns=formula.outcome_columns), times, statuses, grouping
        ):
            hint = "For intervals of follow-up, write Surv(start, stop, event)."
            yield replace(found, note=hint) if found.code == "episodes" else found
        return
    starts = pd.to_numeric(cells_for(formula.start, frame), errors="coerce").to_numpy(float, na_value=np.nan)
    if empty := (starts >= times).sum():
        raise SutureError(
            f"In {counted(empty, 'row')}, '{formula.time.label}' is not after '{formula.start.label}'. An "
            "interval needs some length: correct those rows, or leave them out."
        )
    by_patient = (
        pd.DataFrame({"status": statuses, "start": starts}).groupby(grouping.labels.to_numpy()).nunique()
    )
    divided = by_patient.index[by_patient["start"] > 1]
    kinds = pd.Series(statuses).groupby(grouping.labels.to_numpy()).first()[divided].value_counts()
    if (by_patient["status"] == 1).all() and (kinds >= _FEWEST_TO_TELL).sum() > 1:
        text = (
            f"'{formula.outcome.label}' is the same in all of a patient's intervals, so one event would "
            "count in each. Record it only in the interval that it ends."
        )
        yield question("", text, code="repeated-follow-up")
