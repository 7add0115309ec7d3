"""Each site left out in turn, and the sites' figures pooled by random effects."""

from collections.abc import Iterator

import pandas as pd

from suture.base.measurements import decimals_for, measured, measurement
from suture.base.words import percent, quantity
from suture.metrics.meta_analysis import FEWEST_SITES, PLAIN
from suture.outcomes import OutcomeKind
from suture.outcomes.kind import Metric
from suture.reporting.document import Block, Heading, Note, Paragraph, Plot, Table
from suture.reporting.metric_words import metric_name
from suture.reporting.plots.sites import sites_plot
from suture.reporting.sections.strata import strata_table, withheld_notes
from suture.validation.diagnostics.sites import (
    FEWEST_EXPECTED,
    FEWEST_TO_PREDICT,
    LEVELS,
    LINKS,
    pooled_sites,
    site_intervals,
)

POOLING = (
    "The sites' figures were pooled by random effects (restricted maximum likelihood, with Hartung-Knapp "
    "intervals no narrower than Wald's), and the 95% prediction interval for a new site was averaged over "
    "the uncertainty in τ (flat prior)."
)
_BEYOND_CHANCE, _MATTERS = 0.75, 0.1


def site_blocks(column: str, sites: pd.DataFrame, kind: OutcomeKind, overall: float) -> Iterator[Block]:
    """``overall`` is the AUC, C index or R² of the main validation."""
    pooled, metrics = pooled_sites(sites), kind.metrics()
    yield Paragraph(f"Each '{column}' was scored by a model that was fitted on the other sites alone.")
    yield strata_table("by_site", column, sites)
    yield from withheld_notes(sites)
    if len(pooled):
        yield Heading("Pooled over the sites")
        yield _pooled_table(pooled, kind)
        yield Note(_explanation(pooled, kind, len(sites)))
        yield from _level_notes(sites, pooled, kind)
    else:
        yield Note(f"Pooling needs figures from {FEWEST_SITES} sites or more.")
    plots = [("sites", kind.leading[0], overall, "the overall figure")]
    plots += [("sites_calibration", name, ideal, "ideal") for name, ideal in LEVELS.items()]
    for plot, name, guide, meaning in plots:
        if len(each := site_intervals(sites, name).dropna()):
            mean = pooled.loc[name] if name in pooled.index else None
            caption = f"{metrics[name].label} at each site left out. The dashed line is {meaning}."
            yield Plot(plot, sites_plot(each, mean, metrics[name].label, guide), caption)


def sites_verdict(sites: pd.DataFrame | None, kind: OutcomeKind) -> list[str]:
    """One sentence on what to expect at a new site, if the sites could be pooled."""
    if sites is None or (name := kind.leading[0]) not in (pooled := pooled_sites(sites)).index:
        return []
    metrics, row = kind.metrics(), pooled.loc[name]
    count = f"{row['sites']:.0f}" + f" of the {len(sites)}" * bool(row["sites"] < len(sites))
    sentence = f"Over {count} sites the {metric_name(metrics[name])} is {_mean(metrics[name], row)}"
    can_foresee = pd.notna(row["new_site_low"])
    sentence += (
        f"; at a new site expect {_range(metrics[name], row)}"
        if can_foresee
        else ", but they are too few to say what a new site would show"
    )
    for level in pooled.index.intersection([*LEVELS]):
        metric, row = metrics[level], pooled.loc[level]
        if can_foresee and pd.notna(row["new_site_low"]):
            sentence += f", and {_range(metric, row)} for {metric_name(metric)} (ideally {LEVELS[level]})"
        unit = pooled["value"].get("rmse", 0) if metric.has_unit else 1
        if row["i_squared"] > _BEYOND_CHANCE and row["tau"] > _MATTERS * unit:
            sentence += "; calibration differs between sites, so recalibrate the model at each"
    return [f"{sentence}."]


def _pooled_table(pooled: pd.DataFrame, kind: OutcomeKind) -> Table:
    rows = []
    for name, row in pooled.iterrows():
        metric = kind.metrics()[str(name)]
        spread = [quantity(row["tau"]), percent(row["i_squared"]), f"{row['sites']:.0f}"]
        rows.append([metric.label, _mean(metric, row), _range(metric, row), *spread])
    headers = ["Figure", "Pooled", "At a new site", "τ", "I²", "Sites"]
    return Table(headers, rows, name="sites_pooled", data=pooled.reset_index())


def _explanation(pooled: pd.DataFrame, kind: OutcomeKind, sites: int) -> str:
    scales = [
        f"{LINKS[name].name} for {metric_name(kind.metrics()[name])}"
        for name in pooled.index
        if LINKS[name] is not PLAIN
    ]
    return (
        f"{POOLING} It needs {FEWEST_TO_PREDICT} sites. τ is the standard deviation between sites"
        + f" ({'; '.join(scales)})" * bool(scales)
        + ", and I² the share of their variation that is beyond chance."
        + " A site without a figure is left out of it, which may hide one with very few events."
        * bool((pooled["sites"] < sites).any())
    )


def _level_notes(sites: pd.DataFrame, pooled: pd.DataFrame, kind: OutcomeKind) -> Iterator[Note]:
    for name in sites.columns.intersection([*LEVELS]):
        if pooled["sites"].get(name, 0) < len(sites):
            which = f" that expect {FEWEST_EXPECTED} rows with the event and as many without" * (
                "predicted" in sites
            )
            yield Note(
                f"{kind.metrics()[name].label} is pooled only if {FEWEST_SITES} or more sites{which} all "
                "have it. Leaving a site out for its outcomes would bias it."
            )


def _decimals(metric: Metric, row: pd.Series) -> int:
    return decimals_for(row["low"], row["high"]) if metric.has_unit else 2


def _mean(metric: Metric, row: pd.Series) -> str:
    return measured(row[["value", "low", "high"]], _decimals(metric, row))


def _range(metric: Metric, row: pd.Series) -> str:
    if pd.isna(row["new_site_low"]):
        return "too few sites"
    return " to ".join(measurement(row[f"new_site_{end}"], _decimals(metric, row)) for end in ("low", "high"))
