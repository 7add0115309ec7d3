"""Fills from a multivariate normal model."""

from dataclasses import dataclass

from suture.engines.normal import NormalModel
from suture.methods.contracts import ImputerMethod, Training


@dataclass(frozen=True)
class NormalFill(ImputerMethod):
    """Expected values under a normal model with compressed tails and a shrunk covariance."""

    def fit(self, training: Training) -> NormalModel:
        return training.normal_model()
