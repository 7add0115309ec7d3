"""What a method of your own is made of: a base class for its stage, its bounds, and what it returns."""

from suture.base.states import state
from suture.methods.catalogue import Between
from suture.methods.contracts import ClassifierMethod, CleanerMethod, ImputerMethod, SelectorMethod, Training
from suture.methods.default.mean_mode import TypicalValues

__all__ = [
    "Between",
    "ClassifierMethod",
    "CleanerMethod",
    "ImputerMethod",
    "SelectorMethod",
    "Training",
    "TypicalValues",
    "state",
]
