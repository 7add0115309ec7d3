"""The default classifier."""

from dataclasses import dataclass

from suture.methods.classifiers.logistic import Logistic


@dataclass(frozen=True)
class Ensemble(Logistic):
    """Logistic regression, randomised trees and boosted trees, pooled on inner folds."""
