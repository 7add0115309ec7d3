"""Pooled estimates as sentences and tables."""

import math

import pandas as pd

from suture.base.errors import counted
from suture.base.words import UNDEFINED, number, percent
from suture.mice.pooling.estimates import Estimates
from suture.reporting.document import Table
from suture.reporting.imputation_diagnostics import remarks


def headline(estimates: Estimates) -> list[str]:
    model = estimates.model
    lines = [f"{model.analysis.family.title} model: {model.formula.text}"]
    if estimates.events is not None:
        event = f"{model.formula.outcome.label} = {model.event} ({model.event_reason})"
        lines.append(f"The event is {event}, in {counted(estimates.events, 'row')}.")
    pooled = (
        f"pooled over {estimates.imputations} imputations" if estimates.imputations else "nothing to impute"
    )
    return [*lines, f"{counted(estimates.rows, 'row')}, {estimates.complete_rows:,} complete; {pooled}."]


def coefficient_table(estimates: Estimates) -> Table:
    """Logistic and Cox models show ratios, and so no intercept."""
    family = estimates.model.analysis.family
    ratio = family.ratio
    shown = [ratio, "ratio_low", "ratio_high"] if ratio else ["estimate", "low", "high"]
    headers = ["Term", f"{family.effect} (95% CI)", "p", "FMI", "Complete cases"]
    rows = [
        [
            str(term),
            _interval(row[shown], is_ratio=bool(ratio)),
            _p_value(row["p_value"]),
            percent(row["missing_information"]),
            _interval(row.reindex([f"complete_{name}" for name in shown]), is_ratio=bool(ratio)),
        ]
        for term, row in estimates.table().dropna(subset=shown[0]).iterrows()
    ]
    width = len(headers) if estimates.imputations else 3
    return Table(headers[:width], [row[:width] for row in rows])


def joint_test_table(estimates: Estimates) -> Table:
    rows = [
        [
            str(term),
            f"{row['statistic']:.2f}",
            f"{row['df1']:.0f}, {row['df2']:.0f}",
            _p_value(row["p_value"]),
        ]
        for term, row in estimates.tests().iterrows()
    ]
    return Table(["Joint test", "F", "df", "p"], rows)


def footnotes(estimates: Estimates) -> list[str]:
    lines = []
    if estimates.references:
        levels = "; ".join(f"{name} = {level}" for name, level in estimates.references.items())
        lines.append(f"Reference levels: {levels}.")
    for name, knots in estimates.knots.items():
        lines.append(
            f"{name} has knots at {', '.join(f'{knot:g}' for knot in knots)}; judge it by its joint test."
        )
    if estimates.imputations:
        lines.append("FMI is the fraction of missing information. Gaps are assumed to be missing at random.")
    return [*lines, *estimates.notes, *(remarks(estimates.draws) if estimates.draws else ())]


def _interval(values: pd.Series, *, is_ratio: bool) -> str:
    """Enough decimals to tell the ends apart, as for the odds ratio of one unit of a large measurement."""
    value, low, high = values
    if not math.isfinite(value):
        return UNDEFINED
    width = min(high - low, value) if is_ratio else high - low
    decimals = max(2 if is_ratio else 0, 1 - math.floor(math.log10(width))) if 0 < width < math.inf else 2
    form = f"z.{decimals}f" if decimals <= 8 and abs(high) < 1e7 else ".8g" if abs(value - 1) < 0.1 else ".3g"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else number(value)
