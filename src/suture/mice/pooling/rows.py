"""Which rows a pooled analysis uses, and which of them belong together."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice
from suture.mice.analysis import cells_for, require_columns
from suture.mice.imputations import IMPUTATION, ROW
from suture.outcomes.episodes import episode_questions
from suture.outcomes.follow_up import read_times
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import Formula
from suture.tables.patients import Patients

_OTHER_LONG_NAMES = (("imp", "id"), ("_mi_m", "_mi_id"), ("_mj", "_mi"))


def analysed_rows(
    frame: pd.DataFrame,
    formula: Formula,
    passive: Mapping[str, Expression],
    not_applicable: pd.DataFrame,
    *,
    impute_outcome: bool,
    imputed: pd.DataFrame | None = None,
) -> tuple[Mask, list[str]]:
    """The rows to analyse, and a sentence for each reason that others are not.

    An outcome that is known in an ``imputed`` copy of the frame counts, as it does in mice.
    """

    def recorded(names: Iterable[str]) -> Iterator[str]:
        """The columns themselves, or for one that the table lacks, those that it is calculated from."""
        for name in names:
            yield from recorded(passive[name].columns) if name in passive and name not in frame else [name]

    used, notes = list(dict.fromkeys(recorded(formula.columns))), []
    require_columns(frame, used)
    unusable = frame[used].isna() & not_applicable.reindex(columns=used, fill_value=False).to_numpy(
        dtype=bool
    )
    kept = ~unusable.any(axis="columns").to_numpy()
    if not kept.all():
        columns = listed(unusable.columns[unusable.any()])
        notes.append(f"{counted((~kept).sum(), 'row')} left out where {columns} does not apply.")
    outcome = list(recorded(formula.outcome_columns))
    unknown = frame[outcome].isna().any(axis="columns").to_numpy() & kept
    filled = unknown & (
        impute_outcome if imputed is None else imputed[outcome].notna().all(axis=1).to_numpy()
    )
    if filled.any():
        notes.append(f"The outcome is imputed in {counted(filled.sum(), 'row')}.")
    if (unknown & ~filled).any():
        notes.append(f"{counted((unknown & ~filled).sum(), 'row')} without an outcome left out.")
    if not (kept & ~unknown).any():
        raise SutureError(f"No row has an outcome ({listed(formula.outcome_columns)}) and can be analysed.")
    return kept & (filled | ~unknown), notes


def shared_outcome(frame: pd.DataFrame, formula: Formula) -> pd.Series | None:
    """The follow-up time, or else the outcome. Rows of one patient agree in it, which helps to find them."""
    factor = formula.time or formula.outcome
    return cells_for(factor, frame) if {*factor.expression.columns} <= {*frame.columns} else None


def patients_in(frame: pd.DataFrame, formula: Formula, groups: Any) -> Patients:
    """``groups`` is a column's name, a label for each row, a `Patients`, or None to look for them."""
    if isinstance(groups, Patients):
        return groups
    others = frame.drop(columns=[*formula.outcome_columns, IMPUTATION, ROW], errors="ignore")
    return Patients.of(others, shared_outcome(frame, formula), groups)


def episodes_in(frame: pd.DataFrame, formula: Formula, grouping: Patients) -> Iterator[Notice]:
    if formula.time and {*formula.outcome_columns} <= {*frame.columns}:
        times = read_times(cells_for(formula.time, frame), len(frame))[1]
        statuses = pd.factorize(cells_for(formula.outcome, frame))[0]
        yield from episode_questions(frame.drop(columns=formula.outcome_columns), times, statuses, grouping)


def clusters_of(patients: Indices) -> Indices | None:
    """A number for each row's group, or None where no group has two rows. A blank is a group of its own."""
    clusters, found = pd.factorize(np.where(patients < 0, -1 - np.arange(len(patients)), patients))
    if len(found) == len(patients):
        return None
    if len(found) < 2:
        raise SutureError("The group column has one value, so it cannot tell patients apart. Name another.")
    return clusters


def with_long_names(frame: pd.DataFrame) -> pd.DataFrame:
    """A long table with ``.imp`` and ``.id`` under those names, which Stata and SPSS files cannot hold.

    Taking stacked imputations for patients would make every interval far too narrow.
    """
    for imputation, row in _OTHER_LONG_NAMES:
        if IMPUTATION not in frame and imputation in frame and row in frame and frame[row].duplicated().any():
            return frame.rename(columns={imputation: IMPUTATION, row: ROW})
    if foreign := [name for name in frame.columns if name.strip("_").lower() == "imputation"]:
        raise SutureError(f"{listed(foreign)} marks stacked imputations. Pool the original table instead.")
    return frame


def split_long(long: pd.DataFrame) -> list[Indices]:
    """The positions of a long table's original rows, then of each imputation's, all in the same order."""
    require_columns(long, [ROW])
    numbers = pd.to_numeric(long[IMPUTATION].astype(object), errors="coerce").to_numpy(dtype=float)
    rows = pd.factorize(long[ROW])[0]
    parts = [np.flatnonzero(numbers == number) for number in np.unique(numbers)]
    parts = [part[np.argsort(rows[part])] for part in parts]
    is_even = all(np.array_equal(rows[part], np.arange(rows.max() + 1)) for part in parts)
    if len(parts) < 3 or numbers.min() != 0 or not is_even:
        raise SutureError(
            f"A long table needs the original rows as '{IMPUTATION}' 0 and at least two imputations, each "
            f"with every '{ROW}' once. In R, write it with complete(imp, \"long\", include = TRUE)."
        )
    return parts
