"""Signs that random folds flatter a model: a column of sites, or drift over a date."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.settings import Setting
from suture.metrics.estimates import Estimate, Interval
from suture.outcomes import margins
from suture.tables.column_inference.vocabulary import words
from suture.validation.diagnostics.disclosure import count_patients
from suture.validation.diagnostics.strata import FEWEST_ROWS, MOST_STRATA
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut

_SITE = re.compile(
    r"((study|trial|recruiting) ?)?(site|cent(er|re)|hospital|clinic|practice|institution|facility|country)"
    r" ?(id|no|num|number|code|name)?"
)
_NOT_AN_ENTRY = re.compile(r"birth|born|dob|death|died|dod|last|end|exit|follow|discharge|censor")
_YEAR = re.compile(r"\byear\b")
_MOSTLY_KNOWN, _FEWEST_PATIENTS, _FEWEST_CASES = 0.9, 50, 10


def harder_tests(result: FitResult) -> Iterator[str]:
    splits = result.evaluation.trial
    if splits.is_holdout:
        return
    kind = result.card.kind
    frame = result.frame.drop(columns=[kind.target, kind.time_column], errors="ignore")
    sites = (name for name in frame if _names_sites(frame[name], splits.rows))
    if result.site is None and not splits.are_centres and (site := next(sites, None)):
        yield (
            f"'{site}' looks like a column of sites, which these folds mix. To see how the model does at a "
            f"new one, fit with {Setting('site', str(site))}."
        )
    dates = (frame[name].iloc[splits.rows] for name in frame if _dates_entry(frame[name]))
    if (date := next(dates, None)) is not None:
        yield from _drift(result.evaluation.scored, date)


def _names_sites(cells: pd.Series, rows: np.ndarray) -> bool:
    if not _SITE.fullmatch(words(str(cells.name))):
        return False
    return 2 <= (cells.iloc[rows].value_counts() >= FEWEST_ROWS).sum() <= MOST_STRATA


def _dates_entry(cells: pd.Series) -> bool:
    """Whether a column may say when each patient came. A birth or an end of follow-up does not."""
    name = words(str(cells.name))
    is_year = _YEAR.search(name) and cells.dtype.kind in "iuf" and cells.dropna().between(1900, 2100).all()
    is_date = cells.dtype.kind == "M" or bool(is_year)
    return is_date and not _NOT_AN_ENTRY.search(name) and cells.notna().mean() >= _MOSTLY_KNOWN


def _drift(held_out: HeldOut, dates: pd.Series) -> Iterator[str]:
    """The latest third against the rest. They are parted at the start of a month, or at a year."""
    cut = dates.dropna().quantile(2 / 3, interpolation="higher")
    if isinstance(cut, pd.Timestamp):
        cut = cut.normalize().replace(day=1)
    is_late = (dates >= cut).fillna(False).to_numpy(bool)
    if np.isin(held_out.groups[is_late], held_out.groups[~is_late]).any():  # No holdout may part a patient.
        return
    early, late = held_out.take(~is_late), held_out.take(is_late)
    if not (_can_be_judged(early) and _can_be_judged(late)):
        return
    ranking, (level, margin) = held_out.outcome.kind.leading[0], _level(early)
    changes = {
        "the outcome shifts": (_level(late)[0], level, margin),
        "the model's accuracy changes": (
            late.interval(ranking),
            early.interval(ranking),
            margins.RANKING_ELSEWHERE,
        ),
    }
    found = [
        what
        for what, (after, before, least) in changes.items()
        if margins.side(margins.among(margins.unpaired_difference(after, before), len(changes)), least)
    ]
    if found:
        start = f"{cut:%Y-%m-%d}" if isinstance(cut, pd.Timestamp) else f"{cut:.0f}"
        yield (
            f"Over '{dates.name}' {' and '.join(found)}, so these figures may not hold for later patients. "
            f"To test on those, fit with {Setting('holdout', f'{dates.name} >= {start}')}."
        )


def _can_be_judged(part: HeldOut) -> bool:
    outcome = part.outcome
    return (
        count_patients(part.patients) >= _FEWEST_PATIENTS
        and sorted(outcome.patients(part.patients).values())[-2:][0] >= _FEWEST_CASES
        and outcome.kind.can_be_scored(outcome)
    )


def _level(part: HeldOut) -> tuple[Interval, float]:
    """The mean of a number or a grade, or else the share of one class; and its margin."""
    outcome, kind = part.outcome, part.outcome.kind
    if kind.has_classes and not kind.is_ordered:
        share = part.observed(kind.headline[0])
        return share, margins.CALIBRATION * min(share.value, 1 - share.value)
    mean = Estimate.ratio(part.weights[0] * outcome.target, part.weights[0], "plain")
    return mean.interval(part.groups), margins.CALIBRATION * outcome.target.std()
