"""The page of a comparison: its ranking, heat maps, and error-by-rate curves."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from suture.base.notices import Notice, merged, shareable
from suture.base.words import number
from suture.reporting.document import Bullets, Document, Note, Paragraph, Plot, Section, Table
from suture.reporting.metric_words import metric_decimals, metric_name
from suture.reporting.sections.notices import notice_blocks
from suture.reporting.sections.performance import intervals_table
from suture.sampling.amputation import MECHANISMS
from suture.tasks.compare import advice, words
from suture.tasks.compare.imputers import ImputerComparison
from suture.tasks.compare.pipelines import STAGES, PipelineComparison
from suture.tasks.compare.plots import error_curves

_MOST_COLUMNS = 30


def comparison_page(comparison: words.Comparison, name: str, notices: Iterable[Notice]) -> str:
    key = f"{words.NOISE_KEY} Brackets hold 95% intervals."
    if isinstance(comparison, ImputerComparison):
        comparators, details = "Imputers", _imputer_sections(comparison)
        key += "".join(f" {label}: {meaning}." for label, meaning in words.MEASURES.values())
    else:
        comparators, details = "Pipelines", _pipeline_sections(comparison)
    failures = words.failures(comparison)
    sections = [
        Section("Ranking", [words.ranking_table(comparison), Note(key)]),
        Section("Without a result", [Bullets(failures)] if failures else []),
        *details,
        Section("How the table was read", notice_blocks(merged(shareable(notices)))),
    ]
    subject, verdict = words.describe_run(comparison), advice.verdict(comparison)
    return Document(f"{comparators} compared on {name}", sections, subject, verdict).html


def _imputer_sections(comparison: ImputerComparison) -> Iterator[Section]:
    order, by_rate = words.ranked(comparison)["imputer"].tolist(), comparison.by_rate
    curves = [
        Plot(mechanism, error_curves(rows, order), f"Error by the share of cells hidden {how}.")
        for mechanism, how in MECHANISMS.items()
        if (rows := by_rate[by_rate["hiding"] == mechanism])["rate"].nunique() > 1
    ]
    yield Section("As more is hidden", curves)
    if len(comparison.amputations) > 1:
        labels = by_rate["hiding"] + by_rate["rate"].map(lambda rate: f" {100 * rate:g}%")
        errors = by_rate.assign(label=labels).pivot_table("error", "imputer", "label", sort=False)
        yield _error_map("Error by rate", errors.reindex(order))
    cells = comparison.by_column
    cells = cells.assign(relative=cells["error"] / cells["mean_fill_error"].where(lambda error: error > 0))
    columns = cells.groupby("column", sort=False)["cells"].sum().nlargest(_MOST_COLUMNS).index
    is_cut = cells["column"].nunique() > len(columns)
    which = f" These {len(columns)} columns had the most cells hidden." * is_cut
    means = cells.groupby(["imputer", "column"])[["relative", "distribution"]].mean()
    errors, distances = (means[metric].unstack().reindex(index=order, columns=columns) for metric in means)
    yield _error_map("Error by column", errors, which)
    alike = f"0 means that the fills are distributed as the hidden values are.{which}"
    yield _heat_map("Distribution by column", alike, distances, best=0, worst=0.6)


def _error_map(title: str, errors: pd.DataFrame, remark: str = "") -> Section:
    best = min(errors.min().min(), 0.9)  # Else an imputer as poor as mean filling could be darkest.
    return _heat_map(title, f"As a share of mean filling's.{remark}", errors, best, worst=1)


def _pipeline_sections(comparison: PipelineComparison) -> Iterator[Section]:
    rows, stages = words.ranked(comparison), words.varying_stages(comparison)
    kind, leading = comparison.splits.outcome.kind, comparison.nested.index[:2]
    how = Paragraph(
        f"In each fold, the pipeline with the least {metric_name(kind.metrics()[leading[0]])} on inner folds "
        "of the training rows was scored on the test rows."
    )
    nested = intervals_table(kind, {"Nested estimate (95% interval)": comparison.nested})
    winners = [
        [words.entrant(dict(zip(STAGES, names, strict=True)), stages), str(wins)]
        for names, wins in comparison.winners.items()
    ]
    yield Section("Taking the winner", [how, nested, Table(["Winner", "Folds won"], winners)])
    before = [stage for stage in stages if stage != "model"] or ["imputer"]
    rows = rows.assign(before=[words.entrant(row, before) for _, row in rows.iterrows()])
    for name in leading:
        metric, grid = kind.metrics()[name], rows.pivot_table(name, "before", "model", sort=False)
        best, worst = sorted([rows[name].min(), rows[name].max()], reverse=metric.direction > 0)
        yield _heat_map(metric.label, "Darker is better.", grid, best, worst, metric_decimals(metric, [best]))
    if not kind.has_classes:
        return
    classes = comparison.by_class
    classes = classes.assign(entrant=[words.entrant(row, stages) for _, row in classes.iterrows()])
    calls = kind.describe_output(kind.rule())
    for name in ("precision", "recall"):
        grid = classes.groupby(["entrant", "class"], sort=False)[name].mean().unstack(sort=False)
        yield _heat_map(f"{name.capitalize()} by class", calls, grid, best=1, worst=0)


def _heat_map(
    title: str, note: str, table: pd.DataFrame, best: float, worst: float, digits: int = 2
) -> Section:
    shades = ((table - worst) / (best - worst or np.nan)).clip(0, 1).fillna(0).to_numpy()
    rows = [[str(name), *(number(value, digits) for value in values)] for name, values in table.iterrows()]
    return Section(title, [Table(["", *map(str, table.columns)], rows, shades=shades), Note(note)])
