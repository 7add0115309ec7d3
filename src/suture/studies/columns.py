"""Views of a table's columns: how filling changes each, and how they hang together."""

from collections.abc import Mapping

import numpy as np

from suture.base.arrays import Vector
from suture.engines.coding import fit_coding
from suture.methods.contracts import Training
from suture.metrics.fills import distribution_distance
from suture.studies.findings import Dendrogram, Finding, Histograms, tabulate

_MOST_DRAWN = 6
_MOST_JOINS = 10


def before_and_after(training: Training, filled: Mapping[str, Training]) -> list[Finding]:
    """Each column of numbers that has gaps, as observed and as each imputer leaves it."""
    shares = np.isnan(training.values).mean(axis=0) * ~training.schema.is_category
    columns = {
        training.schema[at].name: {"observed": training.values[~np.isnan(training.values[:, at]), at]}
        | {imputer: rows.values[:, at] for imputer, rows in filled.items()}
        for at in np.argsort(-shares, kind="stable")
        if 0 < shares[at] < 1
    }
    if not columns:
        return []
    rows = {
        (name, version): _summary(values, versions["observed"], len(training))
        for name, versions in columns.items()
        for version, values in versions.items()
    }
    chart = Histograms(dict(list(columns.items())[:_MOST_DRAWN]), "The columns with the most gaps")
    note = "The distance is Kolmogorov and Smirnov's, from the observed values: 0 is the same distribution."
    return [Finding("Before and after filling", note, tabulate(rows, "column", "fills"), 3, (chart,))]


def _summary(values: Vector, observed: Vector, rows: int) -> dict[str, float]:
    unit = np.abs(values).max() or 1.0  # Keeps the squares finite.
    mean, deviation = unit * (values / unit).mean(), unit * (values / unit).std(ddof=len(values) > 1)
    return {
        "missing (%)": 100 * (1 - len(values) / rows),
        "mean": mean,
        "SD": deviation,
        "within 1 SD": (np.abs(values - mean) <= deviation).sum(),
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
