"""The sentences of a methods paragraph that development and external validation share."""

import platform
from importlib.metadata import version

from suture.estimators.card import Card
from suture.validation.held_out import HeldOut

_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
    "scikit-learn": "scikit-learn",
    "Numba": "numba",
}


def describe_censoring(card: Card) -> str:
    return card.kind.describe_weights()


def describe_measures(scored: HeldOut) -> str:
    within = ", pairing rows within each fold" * bool(scored.folds.max())
    last = (
        " (the AUC and calibration as means over the classes)"
        if scored.threshold is None
        else ", and net benefit"
    )
    repeats = ", and allow for the variation between repeats" * (len(scored.risks) > 1)
    return (
        f"We report the area under the ROC curve (AUC{within}), the Brier score, the calibration slope and "
        f"intercept{last}. The 95% intervals come from each row's influence on a measure (DeLong's method "
        f"for the AUC), with linked rows counted as one{repeats}."
    )


def describe_software(seed: int) -> str:
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    return (
        f"We used suture {version('suture')} (Python {platform.python_version()}, {libraries}) with "
        f"seed {seed}."
    )
