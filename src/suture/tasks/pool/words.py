"""Pooled estimates as sentences and tables."""

from suture.base.errors import counted
from suture.base.words import percent
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.words import interval_text, p_value_text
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
    effect = f"Cause-specific {family.effect.lower()}" if estimates.model.competing else family.effect
    headers = ["Term", f"{effect} (95% CI)", "p", "FMI", "Complete cases"]
    rows = [
        [
            str(term),
            interval_text(row[shown], is_ratio=bool(ratio)),
            p_value_text(row["p_value"]),
            percent(row["missing_information"]),
            interval_text(row.reindex([f"complete_{name}" for name in shown]), is_ratio=bool(ratio)),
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
            p_value_text(row["p_value"]),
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
