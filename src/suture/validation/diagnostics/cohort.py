"""Baseline characteristics, and standardised differences between cohorts. ``groups`` numbers the patients.

Case weights weigh every statistic and share, and no count.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.estimators.card import CohortSummary, ColumnSummary
from suture.outcomes import Outcome
from suture.outcomes.kind import ALL
from suture.tables.matrix.schema import Column, Schema
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.disclosure import isolates_few, moments, quantiles
from suture.validation.diagnostics.grades import pooling_rare_grades
from suture.validation.diagnostics.suppression import Counts, cross_counts, suppressed_counts

MISSING, OTHER = "(missing)", "(other)"
_MOST_LEVELS = 10
_QUARTILES, _IQR_IN_SDS = (0.25, 0.5, 0.75), 1.349
_HEADINGS = [
    *("column", "level", "group", "rows", "count", "share"),
    *("mean", "sd", "q1", "median", "q3", "withheld", "share_is_rough"),
]


def summarise(
    values: Matrix, schema: Schema, outcome: Outcome, groups: Indices | None = None
) -> CohortSummary:
    groups = np.arange(len(values)) if groups is None else groups
    totals = np.bincount(np.maximum(outcome.labels, 0), outcome.weights(), len(outcome.classes))
    if pooling_rare_grades(outcome, groups) is not outcome:
        totals = np.full(len(totals), np.nan)
    complete, weights = np.isnan(values).sum(axis=1) == 0, outcome.case_weights
    return CohortSummary(
        len(values),
        np.nan if isolates_few(complete, groups) else float(np.average(complete, weights=weights)),
        tuple((totals / totals.sum()).tolist()),
        tuple(summarise_column(*pair, groups, weights) for pair in zip(values.T, schema, strict=True)),
        None if outcome.numbers is None else _summarise_numbers(outcome.numbers, groups, weights),
    )


def summarise_column(
    cells: Vector, column: Column, groups: Indices, weights: Vector | None = None
) -> ColumnSummary:
    """Counts are as `suppressed_counts` gives them, and a statistic that rests on few patients is NaN."""
    if not column.is_category:
        return _summarise_numbers(cells, groups, weights)
    size = max(len(column.levels), 1)
    codes = np.nan_to_num(cells, nan=size).astype(int)
    *counts, missing = suppressed_counts(codes, groups, size + 1).tolist()
    known, heft = sum(max(count, 0) for count in counts), _mean_weights(codes, groups, size + 1, weights)
    return ColumnSummary(known, missing, np.nan, np.nan, (np.nan,) * 3, tuple(counts), heft)


def _summarise_numbers(cells: Vector, groups: Indices, weights: Vector | None) -> ColumnSummary:
    gaps = np.isnan(cells)
    known, missing = suppressed_counts(gaps.astype(int), groups, 2).tolist()
    seen, own = (cells[~gaps], groups[~gaps]), _at(weights, ~gaps)
    quartiles, heft = quantiles(*seen, _QUARTILES, own), _mean_weights(gaps.astype(int), groups, 2, weights)
    return ColumnSummary(known, missing, *moments(*seen, own), tuple(quartiles.tolist()), (), heft)


def _mean_weights(codes: Indices, groups: Indices, size: int, weights: Vector | None) -> tuple[float, ...]:
    """Each code's mean weight over that of all rows, or 1 where few patients have it.

    A count that may be published, times this, is a weighted total that tells no more of that count.
    """
    if weights is None or not len(weights):
        return ()
    means = np.bincount(codes, weights / weights.mean(), size) / np.bincount(codes, minlength=size).clip(1)
    return tuple(np.where(patient_counts(codes, groups, size) < FEWEST_PATIENTS, 1.0, means).tolist())


def _at(weights: Vector | None, rows: Indices | Mask) -> Vector | None:
    return None if weights is None else weights[rows]


def weighted_counts(summary: ColumnSummary) -> Vector:
    """`counts_of` it, each taken at the middle of its range and weighted."""
    return counts_of(summary).middle * (summary.mean_weights or 1)


def counts_of(summary: ColumnSummary) -> Counts:
    """The rows at each level, or with a number; and last, those with a gap."""
    return Counts.of_suppressed(np.array([*(summary.counts or [summary.known]), summary.missing]))


def level_patients(cells: Vector, column: Column, groups: Indices) -> Indices:
    """How many patients hold each level."""
    is_known = ~np.isnan(cells)
    return patient_counts(cells[is_known].astype(int), groups[is_known], len(column.levels))


def is_nameable(column: Column, patients: Indices, code: int) -> bool:
    """Whether a level may be shown: it is not rare, and does not stand for the pooled rare levels."""
    return patients[code] >= FEWEST_PATIENTS and not (column.pooled and code == len(patients) - 1)


def shown_levels(column: Column, patients: Indices, most: int = _MOST_LEVELS) -> dict[str, list[int]]:
    """The codes under each name: the commonest levels in their natural order, and then the rest as one."""
    named = [code for code in range(min(len(patients), most)) if is_nameable(column, patients, code)]
    named.sort(key=lambda code: (isinstance(column.levels[code], str), column.levels[code]))
    rest = [code for code in range(len(column.levels)) if code not in named]
    return {str(column.levels[code]): [code] for code in named} | ({OTHER: rest} if rest else {})


def shown_codes(cells: Vector, levels: Mapping[str, list[int]]) -> Indices:
    """Each cell's place among the `shown_levels`. The gaps come after the last."""
    places = np.full(len(cells), len(levels))
    for place, codes in enumerate(levels.values()):
        places[np.isin(cells, codes)] = place
    return places


def by_outcome(values: Matrix, schema: Schema, outcome: Outcome, groups: Indices) -> pd.DataFrame:
    """Table 1, in long form: see `_records`. A continuous outcome is its first column."""
    if outcome.numbers is not None:
        values = np.column_stack([outcome.numbers, values])
        schema = Schema((Column(outcome.name, "number", -np.inf, np.inf), *schema))
    parts, names = outcome.kind.cohort_parts(outcome, groups)
    members = {ALL: np.arange(len(values))} | {
        name: np.flatnonzero(parts == at) for at, name in enumerate(names)
    }
    records: list[dict[str, Any]] = []
    weights = outcome.case_weights
    for cells, column in zip(values.T, schema, strict=True):
        if column.is_category:
            levels = shown_levels(column, level_patients(cells, column, groups))
            codes, summaries = shown_codes(cells, levels), [None] * len(members)
        else:
            levels, codes = {"": [0]}, np.isnan(cells).astype(int)
            each_part = [
                summarise_column(cells[at], column, groups[at], _at(weights, at)) for at in members.values()
            ]
            summaries = _with_means_suppressed(each_part)
        crossed = cross_counts(codes, parts, groups, (len(levels) + 1, len(names)))
        counts = [Counts.of(codes, groups, len(levels) + 1), *(crossed[:, at] for at in range(len(names)))]
        for (group, rows), each, summary in zip(members.items(), counts, summaries, strict=True):
            heft = _mean_weights(codes[rows], groups[rows], len(levels) + 1, _at(weights, rows))
            records += _records(
                column, group, len(rows), list(levels), each, each.middle * (heft or 1), summary
            )
    return pd.DataFrame(records, columns=_HEADINGS)


def characteristics(cohorts: Mapping[str, CohortSummary], schema: Schema) -> pd.DataFrame:
    """Cohorts side by side, in long form: see `_records`. The first decides which levels are named."""
    records: list[dict[str, Any]] = []
    for at, column in enumerate(schema):
        first = np.array(next(iter(cohorts.values())).columns[at].counts)
        levels = shown_levels(column, first) if column.is_category else {"": [0]}
        for group, cohort in cohorts.items():
            summary = cohort.columns[at]
            parts = [*levels.values(), [-1]]
            totals = np.array([weighted_counts(summary)[part].sum() for part in parts])
            counts = counts_of(summary).pooled(parts)
            records += _records(column, group, cohort.rows, list(levels), counts, totals, summary)
    return pd.DataFrame(records, columns=_HEADINGS)


def _with_means_suppressed(summaries: list[ColumnSummary]) -> list[Any]:
    """If one part's mean is withheld, withhold the others': with the whole's, they would reveal it."""
    whole, *parts = summaries
    if any(np.isnan(part.mean) and part.known for part in parts):
        parts = [replace(part, mean=np.nan, deviation=np.nan) for part in parts]
    return [whole, *parts]


def _records(
    column: Column,
    group: str,
    rows: int,
    levels: list[str],
    counts: Counts,
    totals: Vector,
    summary: ColumnSummary | None,
) -> Iterator[dict[str, Any]]:
    """A row for a number or for each of its ``levels``, and one for the gaps.

    A level's ``share`` is of the known cells, by their weighted ``totals``. A count that is ``withheld`` is
    given there in words, and a share that depends on one is rough: it takes the middle of the range.
    """
    is_exact, middle, texts = counts.is_exact, counts.middle, counts.texts()
    for at, level in enumerate([*levels, MISSING]):
        record = {"column": column.name, "level": level, "group": group, "rows": rows}
        record |= {"count": middle[at]} if is_exact[at] else {"withheld": texts[at]}
        if summary and not level:
            statistics = summary.mean, summary.deviation, *summary.quartiles
            record |= zip(("mean", "sd", "q1", "median", "q3"), statistics, strict=True)
        elif counts.high[at] - counts.low[at] < rows / 4 and not counts.few[at]:
            share = totals[at] / ((rows if at == len(levels) else rows - totals[-1]) or np.nan)
            is_rough = not (is_exact[at] and is_exact[-1])
            record |= {"share": round(min(share, 1), 2) if is_rough else share, "share_is_rough": is_rough}
        yield record


def shifts(first: CohortSummary, second: CohortSummary, schema: Schema) -> pd.DataFrame:
    """For each column, the standardised difference of the second cohort from the first, and their gaps."""
    rows = []
    for column, old, new in zip(schema, first.columns, second.columns, strict=True):
        before, here = map(weighted_counts, (old, new))
        change = _level_smd(before[:-1], here[:-1]) if column.is_category else _mean_smd(old, new)
        rows.append((column.name, change, before[-1] / first.rows, here[-1] / second.rows))
    return pd.DataFrame(rows, columns=["column", "difference", "missing_before", "missing_here"])


def _level_smd(old: Vector, new: Vector) -> float:
    """The largest standardised change in any level's share."""
    if min(old.sum(), new.sum()) < FEWEST_PATIENTS:
        return np.nan
    shares = np.array([old / old.sum(), new / new.sum()])
    return _standardised(np.abs(shares[1] - shares[0]), np.sqrt((shares * (1 - shares)).mean(axis=0)))


def _mean_smd(old: ColumnSummary, new: ColumnSummary) -> float:
    """The standardised mean difference. Where a mean is withheld, the medians and IQRs are used."""
    centres, spreads = np.array([old.mean, new.mean]), np.array([old.deviation, new.deviation])
    if np.isnan(centres).any():
        low, centres, high = np.transpose([old.quartiles, new.quartiles])
        spreads = (high - low) / _IQR_IN_SDS
    return _standardised(np.diff(centres), np.hypot(*spreads) / 2**0.5)


def _standardised(change: Vector, spread: Vector) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(change == 0, 0.0, change / spread).max())
