"""Performance within parts of the cohort: by number of gaps, by subgroup, and at each site left out."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask
from suture.base.errors import SutureError
from suture.base.parallel import cluster_map
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.metrics.estimates import Estimate, Interval
from suture.outcomes import Outcome, margins
from suture.outcomes.continuous import EXPECTED
from suture.outcomes.survival import NeverFollowed
from suture.tables.column_inference.vocabulary import is_personal, names_patients
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.cohort import MISSING, OTHER
from suture.validation.diagnostics.disclosure import are_dominated, are_few, count_patients, moments
from suture.validation.diagnostics.suppression import cross_counts
from suture.validation.evaluation import evaluate_on_splits
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns
from suture.validation.splits import Splits

FEWEST_ROWS, MOST_STRATA = 10, 100
_FEW_VALUES = 6
_WITHHELD = Interval(np.nan, np.nan, np.nan)
_REVEAL_EVENT_COUNT = ("events", "observed", "sensitivity", "specificity")
_NEED_ENOUGH_EVENTS = ("auc", "brier", "calibration_slope")


def subgroups_of(cells: pd.Series) -> pd.Categorical:
    """A category's levels, a number's thirds, or a date's years."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return levels_of(cells.dt.year.astype("Int64"))
    _check_not_personal(cells)
    if not pd.api.types.is_numeric_dtype(cells) or cells.nunique() <= _FEW_VALUES:
        return levels_of(cells)
    numbers = cells.to_numpy(dtype=float, na_value=np.nan)
    cuts = np.unique(np.nanquantile(numbers, [1 / 3, 2 / 3], method="nearest")).tolist()
    names = [
        f"≤ {cuts[0]:.10g}",
        *(f"> {a:.10g}, ≤ {b:.10g}" for a, b in pairwise(cuts)),
        f"> {cuts[-1]:.10g}",
    ]
    codes = np.where(np.isnan(numbers), len(names), np.searchsorted(cuts, numbers))
    return pd.Categorical.from_codes(codes, [*names, MISSING])


def levels_of(cells: pd.Series) -> pd.Categorical:
    """Each row's level. The levels too rare to judge become one."""
    _check_not_personal(cells)
    counts = cells.astype(object).value_counts()
    common = sorted(counts.index[counts >= FEWEST_ROWS], key=lambda level: (isinstance(level, str), level))
    if not common or len(common) > MOST_STRATA:
        raise SutureError(
            f"'{cells.name}' has {len(counts):,} levels, {len(common):,} of them with {FEWEST_ROWS} rows or "
            f"more, and from 1 to {MOST_STRATA} such levels are needed. Name a column that sorts patients "
            "into groups."
        )
    names = cells.astype(object).map({level: str(level) for level in common}).astype(object)
    names = names.where(names.notna(), np.where(cells.isna(), MISSING, OTHER))
    return pd.Categorical(names, list(dict.fromkeys([*map(str, common), OTHER, MISSING])))


def gap_bands(gaps: np.ndarray) -> pd.Categorical:
    """Up to three bands of about equal size, after one for rows without a gap if there are enough."""
    some = gaps[gaps > 0] if gaps.any() else gaps
    thirds = np.quantile(some, [1 / 3, 2 / 3, 1], method="lower").tolist()
    tops = sorted({*thirds, *[0] * int((gaps == 0).sum() >= FEWEST_ROWS)})
    starts = [int(gaps.min()), *(top + 1 for top in tops[:-1])]
    names = [
        str(top) if start == top else f"{start} to {top}" for start, top in zip(starts, tops, strict=True)
    ]
    return pd.Categorical.from_codes(np.searchsorted(tops, gaps), names)


def by_stratum(held_out: HeldOut, strata: pd.Categorical) -> pd.DataFrame:
    """The metrics in each stratum that has rows."""
    strata = _merge_small(strata, held_out.patients)
    rows = [_stratum_metrics(name, held_out.take(np.asarray(strata == name))) for name in strata.categories]
    return _with_events_suppressed(pd.DataFrame(rows), strata, held_out.outcome, held_out.patients)


def leave_sites_out(
    model: Any, frame: pd.DataFrame, splits: Splits, sites: pd.Categorical, threshold: float | None, seed: int
) -> pd.DataFrame:
    """Internal-external cross-validation: test at each site a model fitted without any of its patients."""
    sites = _merge_small(sites, splits.patients)
    if (sites.value_counts().drop(MISSING, errors="ignore") >= FEWEST_ROWS).sum() < 2:
        raise SutureError(
            f"{Setting('site')} needs two sites or more with {FEWEST_ROWS} rows and {FEWEST_PATIENTS} "
            "patients each. Name another column, or leave it out."
        )

    def test(site: str) -> dict[str, Any]:
        here: Mask = np.asarray(sites == site)
        elsewhere = ~np.isin(splits.groups, splits.groups[here])
        if _is_learnable(splits.outcome.take(elsewhere)):
            with suppress(NeverFollowed):
                split = splits.leaving_out(here, here | elsewhere)
                scored = evaluate_on_splits(model, frame, split, {}, threshold, seed).scored
                return _stratum_metrics(site, scored)
        return {"stratum": site, "rows": int(here.sum())}

    present = [site for site in sites.categories if site != MISSING]
    table = pd.DataFrame(cluster_map(test, present, "Leaving out each site"))
    return _with_events_suppressed(table, sites, splits.outcome, splits.patients)


def _is_learnable(outcome: Outcome) -> bool:
    return len(np.unique(outcome.target[outcome.known])) > 1


def _merge_small(strata: pd.Categorical, groups: Indices) -> pd.Categorical:
    """The strata that have rows. Those of few patients are pooled and, if still few, join the largest.

    Left by themselves, their size and their events would follow from the totals.
    """
    names = np.array(strata.categories, dtype=object)
    is_small = are_few(patient_counts(strata.codes, groups, len(names)))
    names[is_small] = OTHER
    is_other = names == OTHER
    if are_few(count_patients(groups[is_other[strata.codes]])):
        largest = (np.bincount(strata.codes, minlength=len(names)) * ~is_other).argmax()
        names[is_other] = names[largest] = f"{names[largest]} + {OTHER}"
    return pd.Categorical(names[strata.codes], pd.unique(names)).remove_unused_categories()


def _with_events_suppressed(
    table: pd.DataFrame, strata: pd.Categorical, outcome: Outcome, groups: Indices
) -> pd.DataFrame:
    """Blank the metrics that rest on few patients with or without the event, or would reveal their count.

    ``events_withheld`` then gives the range that may be published for that count.
    """
    if "events" not in table:
        return table
    shape, is_event = (len(strata.categories), 2), outcome.labels == outcome.event
    counts = cross_counts(strata.codes.astype(np.int64), is_event.astype(np.int64), groups, shape)
    counts = counts[strata.categories.get_indexer(table["stratum"])]
    is_withheld = ~counts.is_exact[:, 1]
    for metrics, rows in ((_REVEAL_EVENT_COUNT, is_withheld), (_NEED_ENOUGH_EVENTS, counts.few.any(axis=1))):
        for name in table.columns[table.columns.str.startswith(metrics)]:
            table[name] = table[name].mask(rows)
    return table.assign(events_withheld=pd.Series(counts[:, 1].texts()).where(is_withheld))


def _stratum_metrics(name: str, held_out: HeldOut) -> dict[str, Any]:
    """One stratum's row. It has no figures if they would rest on a few patients who outweigh the others."""
    outcome, weights = held_out.outcome, held_out.case_weights
    row: dict[str, Any] = {"stratum": name, "rows": len(outcome)}
    is_outweighed = np.ptp(weights) and are_dominated(weights, held_out.patients)
    if len(outcome) < FEWEST_ROWS or is_outweighed or not _can_be_scored(held_out):
        return row
    usual = _of_classes if outcome.event is None else _of_event
    return row | {"continuous": _of_number, "ordinal": _of_grades}.get(outcome.kind.name, usual)(held_out)


def _metrics(held_out: HeldOut, *names: str, is_shown: bool = True) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for name in names:
        row |= interval_columns(name, held_out.interval(name) if is_shown else _WITHHELD)
    return row


def _leaning(surplus: Iterable[float], scale: float = 1) -> str | None:
    """What the predictions are, given the observed less the predicted. The margin is a share of ``scale``."""
    return {-1: "too high", 1: "too low"}.get(margins.side(surplus, margins.CALIBRATION * scale))


def _of_classes(held_out: HeldOut) -> dict[str, Any]:
    return _metrics(held_out, "auc", "brier", "accuracy")


def _of_event(held_out: HeldOut) -> dict[str, Any]:
    event = held_out.outcome.event
    assert event is not None
    observed, predicted = held_out.observed_and_predicted(event)
    return {
        "events": int((held_out.outcome.labels == event).sum()),
        "predicted": predicted,
        **interval_columns("observed", observed),
        "risks": _leaning((end - predicted for end in observed), min(predicted, 1 - predicted)),
        **_metrics(held_out, "auc", "brier", "calibration_slope", "sensitivity", "specificity"),
        **_metrics(held_out, "observed_expected"),
    }


def _of_grades(held_out: HeldOut) -> dict[str, Any]:
    is_shown = not are_few(min(held_out.outcome.patients(held_out.patients).values()))
    return {
        "predictions": _leaning(held_out.interval("calibration_intercept")),
        **_metrics(held_out, "c_index", "rps", "calibration_slope", "grades_out", is_shown=is_shown),
        **_metrics(held_out, "calibration_intercept", is_shown=is_shown),
    }


def _of_number(held_out: HeldOut) -> dict[str, Any]:
    observed, weights = held_out.outcome.target, held_out.weights[0]
    is_shown = not np.isnan(moments(observed, held_out.patients, weights)[0])
    mean = Estimate.skewed_mean(observed, weights, "plain").interval(held_out.groups)
    return {
        "predicted_mean": np.average(held_out.risks[:, :, EXPECTED].mean(axis=0), weights=weights),
        **interval_columns("observed_mean", mean if is_shown else _WITHHELD),
        "predictions": _leaning(held_out.interval("calibration_intercept"), held_out.interval("rmse").value),
        **_metrics(held_out, "r_squared", "rmse", "mae", "calibration_slope", is_shown=is_shown),
        **_metrics(held_out, "calibration_intercept", is_shown=is_shown),
        **_metrics(held_out, "coverage", "interval_width"),
    }


def _can_be_scored(held_out: HeldOut) -> bool:
    """Where some rows were never followed to the horizon, the rest must be most of them, and not a few."""
    outcome = held_out.outcome
    scorable = outcome.kind.scorable(outcome)
    if not scorable.all():
        cases = outcome.take(scorable).patients(held_out.patients[scorable])
        if scorable.mean() <= 0.5 or min(cases.values()) < FEWEST_PATIENTS:
            return False
    return outcome.kind.can_be_scored(outcome)


def _check_not_personal(cells: pd.Series) -> None:
    name = str(cells.name)
    if cells.nunique() > 2 * _FEW_VALUES and (names_patients(name) or is_personal(name)):
        raise SutureError(f"'{name}' names patients, and a report shows none. Name another column.")
