"""Views of a table's columns: how filling changes each, and how they hang together."""

from collections.abc import Mapping

import numpy as np

from suture.base.arrays import Indices, Vector
from suture.engines.coding import fit_coding
from suture.methods.contracts import Training
from suture.metrics.fill_error import distribution_distance
from suture.tasks.reproduce.studies.reproduction import Dendrogram, Finding, Histograms, tabulate
from suture.validation.diagnostics.disclosure import histogram, inner_range, isolates_few, moments

_MOST_DRAWN, _BINS = 6, 20
_MOST_JOINS = 10


def before_and_after(training: Training, filled: Mapping[str, Training]) -> list[Finding]:
    """Each column of numbers, as observed and as each imputer leaves it.

    Its values and its gaps must each be those of more than a few patients.
    """
    blank, groups = np.isnan(training.values), training.groups
    rows, heights = {}, {}
    edges: dict[str, Vector] = {}
    for at in np.argsort(-blank.sum(axis=0), kind="stable"):
        name, gaps = training.schema[at].name, blank[:, at]
        observed = training.values[~gaps, at], groups[~gaps]
        low, high = inner_range(*observed)
        if training.schema[at].is_category or not gaps.any() or isolates_few(gaps, groups) or not low < high:
            continue
        versions = {"observed": observed} | {key: (one.values[:, at], groups) for key, one in filled.items()}
        for key, (values, patients) in versions.items():
            rows[name, key] = _summary(values, patients, observed[0], len(training))
        if len(edges) < _MOST_DRAWN:
            edges[name] = np.linspace(low, high, _BINS + 1)
            heights[name] = {
                key: histogram(np.digitize(values, edges[name][1:-1]), patients, _BINS)
                for key, (values, patients) in versions.items()
            }
    if not rows:
        return []
    chart = Histograms(edges, heights, "The columns with the most gaps. The outer bins take in the extremes.")
    note = "The distance is Kolmogorov and Smirnov's, from the observed values: 0 is the same distribution."
    return [Finding("Before and after filling", note, tabulate(rows, "column", "fills"), 3, (chart,))]


def _summary(values: Vector, groups: Indices, observed: Vector, rows: int) -> dict[str, float]:
    mean, deviation = moments(values, groups)
    return {
        "missing (%)": 100 * (1 - len(values) / rows),
        "mean": mean,
        "SD": deviation,
        "within 1 SD": np.nan if np.isnan(mean) else (np.abs(values - mean) <= deviation).sum(),
        "distance": distribution_distance(observed, values, is_category=False),
    }


def column_tree(filled: Training) -> list[Finding]:
    """Single linkage of the columns of numbers, at a distance of one less their correlation."""
    from scipy.cluster.hierarchy import linkage

    varied = np.flatnonzero(~filled.schema.is_category & (np.ptp(filled.values, axis=0) > 0))
    if len(varied) < 2:
        return []
    values, schema = filled.values[:, varied], filled.schema.take(varied)
    joins = linkage(fit_coding(values, schema).expand(values).T, "single", "correlation").clip(0)
    names, rows = schema.names, {}
    for left, right, distance, size in joins[:_MOST_JOINS]:
        rows[names[int(left)], names[int(right)]] = {"similarity": 100 * (1 - distance / 2)}
        names.append(f"the {size:.0f} with {names[int(min(left, right))].rpartition(' with ')[2]}")
    chart = Dendrogram(joins, schema.names, "Columns by single linkage")
    note = "The first joins; 100 is a correlation of 1, and 50 of 0. In the paper, urea and creatinine led."
    return [Finding("Columns that go together", note, tabulate(rows, "joins", "with"), 1, (chart,))]
