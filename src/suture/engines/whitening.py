"""Design matrices in the form that suits Newton's method, whatever their units and splines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.tables.formula.design import redundant, standardise, whitening


@dataclass(frozen=True)
class Whitened:
    """Imputed design matrices as ``tables`` whose columns are centred, uncorrelated and of unit variance.

    Only the ``usable`` columns remain, which those before them do not determine. An intercept and slopes go
    through ``whiten`` to those columns standardised, and through ``back`` to all columns in their own units.
    """

    tables: Sequence[Matrix]
    usable: Indices
    whiten: Matrix
    back: Matrix

    @classmethod
    def of(cls, matrices: Sequence[Matrix]) -> "Whitened":
        standard, back = standardise(np.vstack(matrices))
        kept = np.flatnonzero(~redundant(standard))
        whiten = whitening(standard := standard[:, kept])
        return cls(
            np.split(standard @ whiten[:, 1:], len(matrices)), kept[1:] - 1, whiten, back[:, kept] @ whiten
        )
