"""The sentences of a methods paragraph that development and external validation share."""

import platform
from importlib.metadata import version

from suture.engines.design_effect import effective_rows
from suture.outcomes import Outcome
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
    between = "imputations" if held_out.is_imputed else "repeats"
    repeats = f", and allow for the variation between {between}" * (len(held_out.risks) > 1)
    kind, robust = held_out.outcome.kind, "are robust, and " * (held_out.outcome.case_weights is not None)
    delong = " (DeLong's method for the AUC)" * (kind.leading[0] == "auc" and not robust)
    return (
        f"{kind.describe_metrics(bool(held_out.folds.max()))} The 95% confidence intervals {robust}come "
        f"from each row's influence on a measure{delong}, with linked rows counted as one{repeats}."
    ) + _OVER_TIME * (held_out.curves is not None)


def describe_weighting(outcome: Outcome, column: str | None) -> str:
    """What case weights make of these rows. It is empty without any."""
    if (weights := outcome.case_weights) is None:
        return ""
    return (
        f"The figures are weighted{f' by {column!r}' * bool(column)}; counts of rows and gaps are not. The "
        f"{len(outcome):,} rows are worth {effective_rows(weights):,.0f} of equal weight "
        "(Kish's effective size)."
    )


def describe_software(seed: int) -> str:
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    return (
        f"We used suture {version('suture')} (Python {platform.python_version()}, {libraries}) with "
        f"seed {seed}."
    )
