"""Which rows a pooled analysis uses, and which of them belong together."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.errors import SutureError, counted, listed
from suture.estimators.multiple.analysis import require_columns
from suture.estimators.multiple.imputations import IMPUTATION, ROW
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import Formula

_OTHER_LONG_NAMES = (("imp", "id"), ("_mi_m", "_mi_id"), ("_mj", "_mi"))


def analysed_rows(
    frame: pd.DataFrame,
    formula: Formula,
    passive: Mapping[str, Expression],
    not_applicable: pd.DataFrame,
    *,
    impute_outcome: bool,
) -> tuple[Mask, list[str]]:
    """The rows to analyse, and a sentence for each reason that others are not."""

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
    unknown = frame[list(recorded(formula.outcome_columns))].isna().any(axis="columns").to_numpy() & kept
    if unknown.any() and impute_outcome:
        notes.append(f"The outcome is imputed in {counted(unknown.sum(), 'row')}.")
    elif unknown.any():
        notes.append(f"{counted(unknown.sum(), 'row')} without an outcome left out.")
    if not (kept & ~unknown).any():
        raise SutureError(f"No row has an outcome ({listed(formula.outcome_columns)}) and can be analysed.")
    return kept & (impute_outcome | ~unknown), notes


def clusters_of(frame: pd.DataFrame, groups: str | None) -> Indices | None:
    """A number for each row's group, or None where no group has two rows. A blank is a group of its own."""
    if groups is None:
        return None
    require_columns(frame, [groups])
    codes, names = pd.factorize(frame[groups])
    if len(names) == (codes >= 0).sum():
        return None
    if len(names) < 2:
        raise SutureError(f"'{groups}' has one value, so it cannot tell patients apart. Name another column.")
    return np.where(codes < 0, len(names) + np.arange(len(codes)), codes)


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
