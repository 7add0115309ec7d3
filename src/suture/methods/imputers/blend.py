"""The default imputer."""

from dataclasses import dataclass

from suture.engines.normal import NormalModel
from suture.methods.contracts import ImputerMethod, Training


@dataclass(frozen=True)
class Blend(ImputerMethod):
    """A normal model's guess, blended with randomised trees that start from it."""

    def fit(self, training: Training) -> NormalModel:
        return training.normal_model()
