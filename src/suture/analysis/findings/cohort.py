"""Who is in a cohort, and how far two cohorts differ."""

import numpy as np
import pandas as pd

from suture.analysis.findings import FEWEST_SHOWN
from suture.base.arrays import Matrix, Vector
from suture.estimators.card import CohortSummary, ColumnSummary
from suture.tables.outcome import CENSORED, Outcome
from suture.tables.schema import Column, Schema

ALL, MISSING, OTHER = "All", "(missing)", "(other)"
_MOST_LEVELS = 10


def summarise(values: Matrix, schema: Schema, outcome: Outcome) -> CohortSummary:
    totals = np.bincount(np.maximum(outcome.labels, 0), outcome.weights(), len(outcome.classes))
    return CohortSummary(
        len(values),
        float((~np.isnan(values).any(axis=1)).mean()),
        tuple((totals / totals.sum()).tolist()),
        tuple(summarise_column(cells, column) for cells, column in zip(values.T, schema, strict=True)),
    )


def summarise_column(cells: Vector, column: Column) -> ColumnSummary:
    seen = cells[~np.isnan(cells)]
    sizes = len(seen), len(cells) - len(seen)
    if column.is_category or len(seen) < FEWEST_SHOWN:
        counts = np.bincount(seen.astype(int), minlength=len(column.levels)).tolist() if column.levels else []
        return ColumnSummary(*sizes, np.nan, np.nan, (np.nan,) * 3, tuple(counts))
    unit = float(np.abs(seen).max()) or 1.0  # Keeps the squares finite.
    mean, deviation = float((seen / unit).mean()) * unit, float((seen / unit).std(ddof=1)) * unit
    return ColumnSummary(*sizes, mean, deviation, tuple(np.quantile(seen, [0.25, 0.5, 0.75]).tolist()), ())


def by_outcome(values: Matrix, schema: Schema, outcome: Outcome, target: str) -> pd.DataFrame:
    """Table 1, in long form: see `characteristics`."""
    is_clear = len(outcome.classes) > 2 and all(isinstance(n, str) and n != ALL for n in outcome.classes)
    names = [str(name) if is_clear else f"{target}: {name}" for name in outcome.classes]
    names = ["No event", "Event"] if outcome.follow_up else names
    parts = {ALL: values} | {name: values[outcome.labels == at] for at, name in enumerate(names)}
    parts |= {"Censored": values[outcome.labels == CENSORED]} if outcome.follow_up else {}
    summaries = {
        name: tuple(summarise_column(cells, column) for cells, column in zip(part.T, schema, strict=True))
        for name, part in parts.items()
        if len(part)
    }
    return characteristics(summaries, schema)


def characteristics(groups: dict[str, tuple[ColumnSummary, ...]], schema: Schema) -> pd.DataFrame:
    """For each group: a row for each number, each common level and each column's gaps.

    A level's ``share`` is of the known cells. A group too small to hide a patient gets counts of gaps alone.
    """
    rows = []
    for at, column in enumerate(schema):
        named = shown_levels(column, next(iter(groups.values()))[at].counts)
        for group, summaries in groups.items():
            found = summaries[at]
            about = {"column": column.name, "level": "", "group": group, "rows": found.known + found.missing}
            if not column.is_category:
                numbers = dict(zip(("q1", "median", "q3"), found.quartiles, strict=True))
                rows.append(
                    about | {"count": found.known, "mean": found.mean, "sd": found.deviation} | numbers
                )
            for level, codes in named.items():
                count = sum(found.counts[code] for code in codes) if found.known >= FEWEST_SHOWN else np.nan
                rows.append(
                    about | {"level": level, "count": count, "share": count / (found.known or np.nan)}
                )
            share = found.missing / (found.known + found.missing)
            rows.append(about | {"level": MISSING, "count": found.missing, "share": share})
    columns = ["column", "level", "group", "rows", "count", "share", "mean", "sd", "q1", "median", "q3"]
    return pd.DataFrame(rows, columns=columns)


def is_nameable(column: Column, counts: tuple[int, ...], code: int) -> bool:
    """A rare level could point to a patient, unless it is one of a pair such as yes and no."""
    if column.pooled and code == len(counts) - 1:
        return False
    return counts[code] >= FEWEST_SHOWN or len(counts) == 2


def shown_levels(column: Column, counts: tuple[int, ...], most: int = _MOST_LEVELS) -> dict[str, list[int]]:
    """The codes under each name: the commonest levels in their natural order, and then the rest as one."""
    named = [code for code in range(min(len(counts), most)) if is_nameable(column, counts, code)]
    named.sort(key=lambda code: (isinstance(column.levels[code], str), column.levels[code]))
    rest = [code for code in range(len(column.levels)) if code not in named]
    return {str(column.levels[code]): [code] for code in named} | ({OTHER: rest} if rest else {})


def shifts(first: CohortSummary, second: CohortSummary, schema: Schema) -> pd.DataFrame:
    """For each column, the standardised difference of the second cohort from the first, and their gaps."""
    rows = [
        (column.name, _standardised(old, new), old.missing / first.rows, new.missing / second.rows)
        for column, old, new in zip(schema, first.columns, second.columns, strict=True)
    ]
    return pd.DataFrame(rows, columns=["column", "difference", "missing_before", "missing_here"])


def _standardised(old: ColumnSummary, new: ColumnSummary) -> float:
    """The change of the mean in pooled deviations. For a category, the largest in any level's share."""
    if min(old.known, new.known) < FEWEST_SHOWN:
        return np.nan
    if old.counts:
        shares = np.array([old.counts, new.counts]) / [[old.known], [new.known]]
        change, spread = np.abs(shares[1] - shares[0]), np.sqrt((shares * (1 - shares)).mean(axis=0))
    else:
        change, spread = np.array([new.mean - old.mean]), np.hypot([old.deviation], new.deviation) / 2**0.5
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(change == 0, 0.0, change / spread).max())
