"""Which rows a pooled analysis uses."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.errors import SutureError, counted, listed
from suture.mice.analysis import require_columns
from suture.mice.imputations import IMPUTATION, ROW
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import Formula

_OTHER_LONG_NAMES = (("imp", "id"), ("_mi_m", "_mi_id"), ("_mj", "_mi"))


def recorded(names: Iterable[str], passive: Mapping[str, Expression], frame: pd.DataFrame) -> Iterator[str]:
    """The columns themselves, or for one that the table lacks, those that it is calculated from."""
    for name in names:
        yield from (
            recorded(passive[name].columns, passive, frame)
            if name in passive and name not in frame
            else [name]
        )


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
    used, notes = list(dict.fromkeys(recorded(formula.columns, passive, frame))), []
    require_columns(frame, used)
    unusable = frame[used].isna() & not_applicable.reindex(columns=used, fill_value=False).to_numpy(
        dtype=bool
    )
    kept = ~unusable.any(axis="columns").to_numpy()
    if not kept.all():
        columns = listed(unusable.columns[unusable.any()])
        notes.append(f"{counted((~kept).sum(), 'row')} left out where {columns} does not apply.")
    outcome = list(recorded(formula.outcome_columns, passive, frame))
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
