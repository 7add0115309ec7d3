"""A comparison in words and rows of text. The terminal and the page share them."""

from typing import Any

import pandas as pd

from suture.base.errors import counted
from suture.base.measurements import measured, measurement
from suture.base.words import UNDEFINED
from suture.reporting.document import Table
from suture.reporting.metric_words import metric_decimals
from suture.reporting.sections.methods import describe_weighting
from suture.reporting.sections.over_time import last_horizon, picked_horizons
from suture.reporting.sections.patients import describe_outcome_of
from suture.sampling.amputation import MECHANISMS
from suture.tasks.compare.imputers import ImputerComparison
from suture.tasks.compare.pipelines import STAGES, PipelineComparison
from suture.validation.interval_columns import interval_in

Comparison = ImputerComparison | PipelineComparison

NOISE_KEY = "= marks the first, and those that are within noise or 1% of it."
MEASURES = {
    "number_error": ("Numbers", "root mean square error, in standard deviations"),
    "category_error": ("Categories", "share wrong"),
    "range_error": ("E", "mean absolute error as a share of the range (Paramasivam 2009)"),
    "range_rmse": ("NRMSE", "root mean square error as a share of the range (Bektaş 2018)"),
    "distribution": ("Distribution", "distance of the fills' distribution from the truth's, 0 to 1"),
    "spread": ("Spread", "the fills' standard deviation over the truth's; 1 is ideal"),
    "seconds": ("Seconds", "processor time to fit and fill one fold"),
}


def ranked(comparison: Comparison) -> pd.DataFrame:
    return comparison.ranking[comparison.ranking["reason"] == ""]


def varying_stages(comparison: Comparison) -> list[str]:
    """The columns that tell the entrants apart."""
    if isinstance(comparison, ImputerComparison):
        return ["imputer"]
    return [stage for stage in STAGES if comparison.ranking[stage].nunique() > 1] or ["model"]


def entrant(row: Any, stages: list[str]) -> str:
    return " + ".join(row[stage] for stage in stages if row[stage] != "none") or "none"


def describe_run(comparison: Comparison) -> str:
    if isinstance(comparison, PipelineComparison):
        splits = comparison.splits
        unused = splits.without_outcome + splits.without_predictors
        lacking = "an outcome, a weight or a predictor" if comparison.weights else "an outcome or a predictor"
        left_out = f" Left out: {counted(unused, 'row')} without {lacking}." if unused else ""
        kind, pipelines = splits.outcome.kind, counted(len(comparison.ranking), "pipeline")
        lines = [
            f"Compared {pipelines} for {kind.describe()}, on the same {len(splits.folds)} folds.",
            *picked_horizons(splits.outcome),
            *last_horizon(kind, "All were scored"),
            describe_outcome_of(splits.tested_outcome, splits.patients[splits.tested]) + left_out,
            describe_weighting(splits.tested_outcome, comparison.weights),
        ]
        return " ".join(filter(None, lines))
    mechanisms = dict.fromkeys(MECHANISMS[one.mechanism] for one in comparison.amputations if one.mechanism)
    rates = ", ".join(dict.fromkeys(f"{100 * one.rate:g}%" for one in comparison.amputations))
    how = f"{'; '.join(mechanisms)}, at {rates}" if mechanisms else "in the table's own gap patterns"
    return (
        f"Hid {counted(comparison.hidden_cells, 'known cell')} ({how}) in {comparison.tested_rows:,} of "
        f"{comparison.rows:,} rows. Each was filled by imputers that had not seen its row. "
        "An error of 1 is mean filling's."
    )


def failures(comparison: Comparison) -> list[str]:
    failed, stages = comparison.ranking[comparison.ranking["reason"] != ""], varying_stages(comparison)
    return [f"{entrant(row, stages)} {row['reason']}." for _, row in failed.iterrows()]


def ranking_table(comparison: Comparison, *, brief: bool = False) -> Table:
    """The entrants that have a result, best first. A ``brief`` table suits a terminal."""
    rows, stages = ranked(comparison), varying_stages(comparison)
    if isinstance(comparison, ImputerComparison):
        labels = {"error": "Error"} | {name: label for name, (label, _) in MEASURES.items()}
        omitted, digits = ["range_error", "range_rmse", "spread"], {}
    else:
        metrics = comparison.splits.outcome.kind.metrics()
        labels, omitted = {name: metrics[name].label for name in comparison.nested.index}, ["brier"]
        omitted += ["accuracy"] * (comparison.splits.outcome.event is not None)  # Nobody chose its threshold.
        digits = {name: metric_decimals(metrics[name], rows[name].head(1)) for name in labels}
    shown = [name for name in labels if rows[name].notna().any() and not (brief and name in omitted)]

    def cell(row: Any, name: str) -> str:
        if not brief and f"{name}_low" in row:
            return measured(interval_in(row, name), digits.get(name, 3))
        return UNDEFINED if pd.isna(row[name]) else measurement(row[name], digits.get(name, 3))

    body = [
        [
            f"{row['rank']}{' =' * bool(row['within_noise'])}",
            *row[stages],
            *(cell(row, name) for name in shown),
        ]
        for _, row in rows.iterrows()
    ]
    headers = ["Rank", *map(str.capitalize, stages), *(labels[name] for name in shown)]
    return Table(headers, body, 1 + len(stages))
