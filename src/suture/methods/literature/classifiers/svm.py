"""The linear support vector machine, which Weka calls SMO."""

from dataclasses import dataclass
from itertools import combinations
from typing import Annotated

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.states import require, require_array, state
from suture.engines.coding import Coding, fit_coding
from suture.engines.linear import Linear
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, Training
from suture.methods.samples import as_evidence, stratified_sample


@state("pairwise-margins")
class PairwiseMargins:
    """One margin for each pair of the classes that were ``present``; it is positive for the second."""

    coding: Coding
    margins: Linear
    present: Indices
    classes: int

    def __post_init__(self) -> None:
        require_array(self.present, np.int64, None)
        pairs = len(self.present) * (len(self.present) - 1) // 2
        require(len(self.margins.intercepts) == pairs, "each pair of classes needs a margin")

    def predict(self, values: Matrix) -> Matrix:
        """Twice a margin stands for a pair's log odds, and a class's odds against all others add up."""
        odds = np.exp(np.clip(2 * self.margins.predict(self.coding.expand(values)), -40, 40))
        against = np.full((len(values), self.classes), np.inf)
        against[:, self.present] = 1.0
        for pair, (first, second) in enumerate(combinations(self.present, 2)):
            against[:, first] += odds[:, pair]
            against[:, second] += 1 / odds[:, pair]
        return 1 / against / (1 / against).sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class LinearSvm(ClassifierMethod):
    """A linear support vector machine (Weka's SMO) for each pair of classes.

    Columns are scaled to run from 0 to 1, and ``cost`` is C. Risks follow the margins, where Weka counts
    votes. The time is quadratic in the rows, so it learns from at most 5,000.
    """

    source = "Bektaş 2018, Poolsawad 2014, Julie 2011"
    takes_weights = True

    cost: Annotated[float, Between(0.001, 1000)] = 1.0

    def fit(self, training: Training) -> PairwiseMargins:
        from sklearn.svm import SVC

        rows = as_evidence(stratified_sample(training, 5_000))
        coding, present = fit_coding(rows.values, rows.schema, "range"), np.unique(rows.labels)
        margins = Linear(np.zeros((coding.width, 0)), np.zeros(0))
        if len(present) > 1:
            machine = SVC(kernel="linear", C=self.cost, random_state=0)
            machine.fit(coding.expand(rows.values), rows.labels, rows.weights)
            sign = 1 if len(present) == 2 else -1  # Past two classes, scikit-learn's favour the first.
            margins = Linear(sign * machine.coef_.T, sign * machine.intercept_)
        return PairwiseMargins(coding, margins, present.astype(np.int64), training.classes)
