"""A tipping-point analysis in words, tables and plots."""

import textwrap

import pandas as pd

from suture.base.errors import listed
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.fitting import family_of
from suture.mice.pooling.words import interval_text, p_value_text
from suture.reporting.document import Document, Note, Plot, Section, Table
from suture.reporting.plots.style import COLOURS, GUIDE, drawing
from suture.tasks.pool.words import assumption, effect_name, headline, shown_columns

_MOST_TERMS = 12


def conclusions(estimates: Estimates) -> list[str]:
    """At which delta each term's conclusion changes, or that it does not."""
    assert estimates.tipping is not None
    tipping, lines = estimates.tipping, []
    null, sizes, points = int(bool(family_of(estimates.model).ratio)), tipping.shift.size, _points(estimates)
    for point in points.to_dict("records"):
        change = "then includes" if point["was_significant"] else "no longer includes"
        lines.append(
            f"The conclusion on {point['term']} changes at a delta of about {point['delta']:.2g} (between "
            f"{point['before']:g} and {point['after']:g}): its 95% interval {change} {null}."
        )
    steady = (
        tipping.steps[0]
        .loc[[term for term in tipping.terms if term not in {*points["term"]}]]
        .dropna(subset="low")
    )
    is_significant = steady["low"] * steady["high"] > 0
    for terms, always in (
        (steady.index[is_significant], "excludes"),
        (steady.index[~is_significant], "includes"),
    ):
        if len(terms):
            lines.append(
                f"The conclusion on {listed(terms)} does not change for any delta from {sizes[0]:g} to "
                f"{sizes[-1]:g}: the 95% interval always {always} {null}."
            )
    return lines


def tipping_tables(estimates: Estimates) -> dict[str, Table]:
    """For each term whose conclusion changes, and then each that the delta bears on."""
    assert estimates.tipping is not None
    tipping, is_ratio, tables = estimates.tipping, bool(family_of(estimates.model).ratio), {}
    for term in list(dict.fromkeys([*_points(estimates)["term"], *tipping.terms]))[:_MOST_TERMS]:
        steps = tipping.table().xs(term)
        assert isinstance(steps, pd.DataFrame)
        rows = [
            [
                f"{size:g}",
                interval_text(row[shown_columns(estimates)], is_ratio=is_ratio),
                p_value_text(row["p_value"]),
            ]
            for size, row in steps.iterrows()
        ]
        tables[term] = Table(["Delta", f"{term} (95% CI)", "p"], rows, 0, name=term, data=steps)
    return tables


def tipping_page(estimates: Estimates, name: str) -> Document:
    sections = [
        Section(term, [_plot(estimates, term, table.data), table])
        for term, table in tipping_tables(estimates).items()
    ]
    note = Note(f"{assumption(estimates)} Every size uses the same random draws.")
    return Document(
        f"Tipping points in {name}",
        [Section("", [note]), *sections],
        " ".join(headline(estimates)),
        conclusions(estimates),
    )


def _points(estimates: Estimates) -> pd.DataFrame:
    assert estimates.tipping is not None
    points = estimates.tipping.points()
    return points[points["term"].isin(estimates.model.design.names)]


def _plot(estimates: Estimates, term: str, steps: pd.DataFrame | None) -> Plot:
    assert estimates.tipping is not None and steps is not None
    family, points = family_of(estimates.model), estimates.tipping.points()
    middle, low, high = (steps[name] for name in shown_columns(estimates))
    with drawing(4.7, 3.4) as figure:
        axes = figure.subplots()
        axes.fill_between(
            steps.index, low, high, color=COLOURS[0], alpha=0.18, linewidth=0, label="95% interval"
        )
        axes.plot(steps.index, middle, marker="o", markersize=3, label="Estimate")
        axes.axhline(int(bool(family.ratio)), **GUIDE)
        for size in points.loc[points["term"] == term, "delta"]:
            axes.axvline(size, color=COLOURS[1], linewidth=1.2, label=f"Tipping point, {size:.2g}")
        axes.set(
            xlabel=textwrap.fill(f"Delta added to {estimates.tipping.shift.label}", 55),
            ylabel=effect_name(estimates),
        )
        figure.legend(loc="outside upper center", ncols=2)
    return Plot(term, figure, f"The estimate for {term} and its 95% interval at each delta")
