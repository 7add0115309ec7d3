"""The sentences of a methods paragraph that development and external validation share."""

import platform
from importlib.metadata import version

from suture.validation.held_out import HeldOut

_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
    "scikit-learn": "scikit-learn",
    "Numba": "numba",
}
_OVER_TIME = (
    " The AUC (cumulative cases, dynamic controls) and the Brier score were also followed over time, and "
    "mean predicted curves were set against observed ones in groups of predicted risk."
)


def describe_measures(held_out: HeldOut) -> str:
    repeats = ", and allow for the variation between repeats" * (len(held_out.risks) > 1)
    return (
        f"{held_out.outcome.kind.describe_metrics(bool(held_out.folds.max()))} "
        "The 95% intervals come from each "
        "row's influence on a measure (DeLong's method for the AUC), with linked rows counted as "
        f"one{repeats}."
    ) + _OVER_TIME * (held_out.curves is not None)


def describe_software(seed: int) -> str:
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    return (
        f"We used suture {version('suture')} (Python {platform.python_version()}, {libraries}) with "
        f"seed {seed}."
    )
