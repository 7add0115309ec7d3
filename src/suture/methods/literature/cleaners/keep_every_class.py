"""The rule that no cleaner empties a class."""

import numpy as np

from suture.base.arrays import Indices, Mask


def keeping_every_class(kept: Mask, labels: Indices) -> Mask:
    """``kept``, and all the rows of any class that it would leave empty."""
    return kept | ~np.isin(labels, labels[kept])
