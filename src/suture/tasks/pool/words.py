"""Pooled estimates as sentences and tables."""

import math

import numpy as np
import pandas as pd

from suture.base.errors import counted, listed
from suture.base.labels import NO_LABELS
from suture.base.words import percent, quantity
from suture.methods.default.effects import find_steps, is_tied, tied_columns
from suture.methods.default.equation_text import stepped
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.fitting import family_of
from suture.mice.pooling.words import interval_text, on_the_scale, p_value_text
from suture.reporting.document import Table
from suture.reporting.imputation_diagnostics import remarks


def headline(estimates: Estimates) -> list[str]:
    model = estimates.model
    lines = [f"{family_of(model).title} model: {model.formula.text}"]
    if estimates.events is not None:
        outcome = model.formula.outcome
        event = outcome.label + f" = {model.event} ({model.event_reason})" * (
            outcome.expression.name is not None
        )
        lines.append(f"The event is {event}, in {counted(estimates.events, 'row')}.")
    lines += on_the_scale(model)
    pooled = (
        f"pooled over {estimates.imputations} imputations" if estimates.imputations else "nothing to impute"
    )
    return [*lines, f"{counted(estimates.rows, 'row')}, {estimates.complete_rows:,} complete; {pooled}."]


def shown_columns(estimates: Estimates) -> list[str]:
    """Those of the estimate and its interval."""
    ratio = estimates.model.analysis.family.ratio
    return [ratio, "ratio_low", "ratio_high"] if ratio else ["estimate", "low", "high"]


def effect_name(estimates: Estimates) -> str:
    model = estimates.model
    effect = "Risk ratio" if model.has_risk_ratios else family_of(model).effect
    return f"Cause-specific {effect.lower()}" if model.competing else effect


def coefficient_table(estimates: Estimates) -> Table:
    """A model that has ratios shows them, and so no intercept. A number's row is for the page's step."""
    ratio, design, problem = family_of(estimates.model).ratio, estimates.model.design, estimates.problem
    headers = ["Term", f"{effect_name(estimates)} (95% CI)", "p", "FMI", "Complete cases"]
    tied, steps = tied_columns(design), find_steps(design, problem.schema, problem.values)
    alone = {name for term in design.terms if not is_tied(term, design, tied) for name in term.names}
    rows = []
    for term, row in estimates.table().dropna(subset=shown_columns(estimates)[0]).iterrows():
        own = steps.get(str(term), ()) if term in alone else ()
        size = math.prod(step.size for step in own)
        columns = [prefix + end for prefix in ("", "complete_") for end in ("estimate", "low", "high")]
        ends = size * row.reindex(columns).to_numpy(float).reshape(2, 3)
        with np.errstate(over="ignore"):
            pooled, complete = (
                interval_text(np.exp(one) if ratio else one, is_ratio=bool(ratio)) for one in ends
            )
        name = stepped(str(term), own * (size != 1), NO_LABELS)
        rows.append(
            [name, pooled, p_value_text(row["p_value"]), percent(row["missing_information"]), complete]
        )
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
        for term, row in estimates.tests().dropna().iterrows()
    ]
    return Table(["Joint test", "F", "df", "p"], rows)


def cut_table(estimates: Estimates) -> Table:
    """An ordinal model's intercepts."""
    model, outcome = estimates.model, estimates.model.formula.outcome.label
    cuts = estimates.table().drop(model.design.names)[["estimate", "low", "high"]]
    rows = [
        [str(name).removeprefix(f"{outcome} "), interval_text(row, is_ratio=False)]
        for name, row in cuts.iterrows()
    ]
    return Table(["Cut", "Log odds, all terms 0 (95% CI)"], rows if model.grades else [])


def proportionality_table(estimates: Estimates) -> Table:
    tests = pd.DataFrame() if estimates.proportionality is None else estimates.proportionality.dropna()
    rows = [
        [str(term), f"{row['chi_square']:.2f}", f"{row['df']:.0f}", p_value_text(row["p_value"])]
        for term, row in tests.iterrows()
    ]
    return Table(["Test of proportional odds", "Chi-square", "df", "p"], rows)


def further_tables(estimates: Estimates) -> list[Table]:
    """Those that this model has, beside its coefficients."""
    builders = (joint_test_table, component_table, cut_table, proportionality_table)
    return [table for build in builders if (table := build(estimates)).rows]


def component_table(estimates: Estimates) -> Table:
    """A mixed model's variances, or a GEE's correlation."""
    found = estimates.components()
    if family_of(estimates.model).has_events:
        return Table(
            ["Working correlation", "Estimate"], [[str(name), f"{one:.2f}"] for name, one in found.items()]
        )
    rows = [
        [str(name), quantity(value), "" if str(name).endswith(": covariance") else quantity(value**0.5)]
        for name, value in found.items()
    ]
    return Table(["Variance component", "Variance", "SD"], rows)


def assumption(estimates: Estimates) -> str:
    """What is assumed of the gaps."""
    shifts = [f"{shift.label} by {shift.size:g}" for shift in estimates.shifts]
    if estimates.tipping:
        shifts.append(f"{estimates.tipping.shift.label} by a range of sizes")
    if not shifts:
        return "Gaps are assumed to be missing at random."
    return f"This is a sensitivity analysis, which shifts {', and '.join(shifts)}."


def footnotes(estimates: Estimates) -> list[str]:
    lines = []
    if estimates.tipping:
        lines.append("These estimates are for a delta of 0 in the range.")
    if estimates.references:
        levels = "; ".join(f"{name} = {level}" for name, level in estimates.references.items())
        lines.append(f"Reference levels: {levels}.")
    for name, knots in estimates.knots.items():
        lines.append(
            f"{name} has knots at {', '.join(f'{knot:g}' for knot in knots)}; judge it by its joint test."
        )
    terms = estimates.model.design.terms
    for name in sorted(tied_columns(estimates.model.design)):
        test = estimates.pooled.test(one for term in terms if name in term.columns for one in term.names)
        lines.append(
            f"{name} is in several terms, so none of their rows can be read alone. Their joint p is "
            f"{p_value_text(test.p_value)}."
        )
    if any(term.bases[1:] for term in terms):
        lines.append("Here a term that interacts is for the other at 0, or at its reference level.")
    if untested := list(estimates.tests().query("p_value != p_value").index):
        lines.append(f"There are too few clusters for a joint test of {listed(untested)}.")
    if estimates.imputations:
        lines.append(f"FMI is the fraction of missing information. {assumption(estimates)}")
    return [*lines, *estimates.notes, *(remarks(estimates.draws) if estimates.draws else ())]
