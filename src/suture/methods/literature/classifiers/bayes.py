"""Naive Bayes, on normal curves or on discretised numbers."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require, require_array, state
from suture.engines.c45.splits import entropy, find_splits
from suture.engines.densities import Densities, fit_densities
from suture.engines.min_max import MinMax, fit_min_max
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import as_evidence


@state("naive-bayes")
class NaiveBayesModel:
    ruler: MinMax
    densities: Densities

    def predict(self, values: Matrix) -> Matrix:
        return self.densities.memberships(self.ruler.scale(values))


@dataclass(frozen=True)
class NaiveBayes(ClassifierMethod):
    """Naive Bayes: within a class, columns are independent and numbers are normal. Gaps are skipped.

    One is added to each count of a class or a level. A number is known only to the mean spacing of its
    distinct values, so no class's deviation is below that of rounding to it: the spacing over the root of 12.
    """

    source = "Purwar 2015, Julie 2011"
    takes_gaps = True
    takes_weights = True

    def fit(self, training: Training) -> NaiveBayesModel:
        training = as_evidence(training)
        ruler = fit_min_max(training.values, training.schema)
        values, levels = ruler.scale(training.values), ruler.levels
        distinct = np.array([len(np.unique(cells[~np.isnan(cells)])) for cells in values.T[levels == 0]])
        least = 1 / np.maximum(distinct - 1, 1) / np.sqrt(12)
        return NaiveBayesModel(ruler, fit_densities(values, levels, _class_weights(training), least))


@state("discrete-bayes")
class DiscreteBayesModel:
    """A column's code is the number of its ``cuts`` below the value; a gap takes the ``commonest`` code."""

    cuts: tuple[Vector, ...]
    commonest: Vector
    densities: Densities

    def __post_init__(self) -> None:
        require_array(self.commonest, np.float64, len(self.cuts))
        require(
            [len(cuts) + 1 for cuts in self.cuts] == self.densities.levels.tolist(), "cuts and levels differ"
        )

    def predict(self, values: Matrix) -> Matrix:
        return self.densities.memberships(
            np.where(np.isnan(values), self.commonest, _codes(values, self.cuts))
        )


@dataclass(frozen=True)
class BayesNet(ClassifierMethod):
    """Weka's default Bayesian network, which is naive Bayes on discretised numbers.

    Each number is cut by Fayyad and Irani's minimum description length rule. A gap takes its column's
    commonest level or interval, and a half is added to each count.
    """

    source = "Purwar 2015"
    takes_gaps = True
    takes_weights = True

    def fit(self, training: Training) -> DiscreteBayesModel:
        training = as_evidence(training)
        cuts, commonest = [], []
        for cells, count in zip(training.values.T, training.schema.level_counts, strict=True):
            known = ~np.isnan(cells)
            seen = cells[known], training.labels[known], training.weights[known]
            cuts.append(np.arange(count - 1) + 0.5 if count else np.array(mdl_cuts(*seen), dtype=float))
            commonest.append(
                float(np.bincount(np.searchsorted(cuts[-1], cells[known]), minlength=1).argmax())
            )
        codes = np.where(np.isnan(training.values), commonest, _codes(training.values, tuple(cuts)))
        levels = np.array([len(points) + 1 for points in cuts], dtype=np.int64)
        densities = fit_densities(codes, levels, _class_weights(training), 1.0, pseudo_count=0.5)
        return DiscreteBayesModel(tuple(cuts), np.array(commonest), densities)


def mdl_cuts(cells: Vector, labels: Indices, weights: Vector) -> list[float]:
    """The cuts, in order, that each save more bits on the labels than they take to describe."""
    if not len(cells):
        return []
    best = find_splits(cells[:, None], np.zeros(1, dtype=np.int64), labels, int(labels.max()) + 1, weights)
    if best.gain[0] <= 0:
        return []
    below = cells <= best.threshold[0]
    counts = [np.bincount(labels[side], weights[side]) for side in (slice(None), below, ~below)]
    whole, left, right = (np.count_nonzero(part) * entropy(part) for part in counts)
    price = np.log2(best.cuts[0]) + np.log2(3.0 ** np.count_nonzero(counts[0]) - 2) - (whole - left - right)
    if best.gain[0] * weights.sum() <= price:
        return []
    lower, upper = (mdl_cuts(cells[side], labels[side], weights[side]) for side in (below, ~below))
    return [*lower, float(best.threshold[0]), *upper]


def _codes(values: Matrix, cuts: tuple[Vector, ...]) -> Indices:
    return np.column_stack([np.searchsorted(*pair) for pair in zip(cuts, values.T, strict=True)])


def _class_weights(training: Training) -> Matrix:
    return training.indicators * training.weights[:, None]
