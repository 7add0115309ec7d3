"""Principal components."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.methods.catalogue import Between
from suture.methods.contracts import SelectorMethod, Training
from suture.tables.matrix.schema import Schema


@state("projection")
class Projection:
    """``explained`` is each kept component's share of the variance."""

    schema: Schema
    coding: Coding
    loadings: Matrix
    explained: Vector

    def __post_init__(self) -> None:
        require_array(self.loadings, np.float64, self.coding.width, len(self.schema))

    def transform(self, values: Matrix) -> Matrix:
        return self.coding.expand(values) @ self.loadings


@dataclass(frozen=True)
class PrincipalComponents(SelectorMethod):
    """Principal components of the correlation matrix, named pc1, pc2 and so on.

    Categories become indicators. It keeps ``k`` components or, with ``k=0``, enough for a share ``variance``
    of the variance. ``back=true`` projects them back onto the standardised columns, which removes noise.
    """

    source = "Julie 2011"

    variance: Annotated[float, Between(0.01, 1)] = 0.95
    k: Annotated[int, Between(0, 2000)] = 0
    back: bool = False

    def fit(self, training: Training) -> Projection:
        coding = fit_coding(training.values, training.schema)
        coding = _for_population(coding, training) if training.is_weighted else coding
        features = coding.expand(training.values)
        rooted = features * np.sqrt(training.weights)[:, None]
        variances, axes = np.linalg.eigh(rooted.T @ rooted)
        shares = variances[::-1] / max(variances.sum(), 1e-12)
        wanted = self.k or 1 + int(np.searchsorted(np.cumsum(shares), self.variance - 1e-9))
        count = max(1, min(wanted, int((shares > 1e-10).sum())))
        axes = axes[:, ::-1][:, :count]
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])  # The sign is arbitrary.
        loadings = axes @ axes.T if self.back else axes
        names = _feature_names(coding, training.schema) if self.back else [f"pc{n + 1}" for n in range(count)]
        return Projection(Schema.of_numbers(names, features @ loadings), coding, loadings, shares[:count])


def _for_population(coding: Coding, training: Training) -> Coding:
    """Standardised by the weighted means and deviations."""
    features = coding.expand(training.values)
    mean = np.average(features, axis=0, weights=training.weights)
    deviation = np.average((features - mean) ** 2, axis=0, weights=training.weights) ** 0.5
    scale = coding.scale * np.where(deviation > 1e-12, deviation, 1)
    return replace(coding, centre=coding.centre + coding.scale * mean, scale=scale)


def _feature_names(coding: Coding, schema: Schema) -> list[str]:
    return [
        f"{column.name}={column.levels[min(level, len(column.levels) - 1)]}" if level >= 0 else column.name
        for column, level in zip(schema.take(coding.source), coding.level, strict=True)
    ]
