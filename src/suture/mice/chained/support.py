"""The values that a number may take when it is not simply copied from a donor."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector

_HEAP, _FEW_VALUES, _TIES_AT_A_BOUND, _MOST_DECIMALS = 0.1, 20, 3, 6
_ENDS_OF_SCALES = np.array([0.0, 1.0, 10.0, 100.0])


class Support:
    """A column with few values keeps to them. Another keeps its step and sign, and may pass its extremes.

    It does so by twice its range at most, and never past a floor or ceiling at which values pile up, the end
    of a usual scale, or a value at which the formula ``is_defined`` no longer.
    """

    def __init__(self, observed: Vector, is_defined: Callable[[float], bool] = lambda _: True) -> None:
        self._values, counts = np.unique(observed, return_counts=True)
        self._heaps = self._values[counts > _HEAP * len(observed)]
        self.is_discrete = len(self._values) <= _FEW_VALUES
        self._step, self._scale = _step(self._values)
        least, most = self._values[[0, -1]]
        low, high = least - 2 * (most - least), most + 2 * (most - least)
        if least >= 0:
            low, high = max(low, least / 2), _ENDS_OF_SCALES[most <= _ENDS_OF_SCALES].min(initial=high)
        elif most <= 0:
            high = min(high, most / 2)
        low, high = float(self._rounded(low, np.ceil)), float(self._rounded(high, np.floor))
        self.low = min(low, least) if counts[0] < _TIES_AT_A_BOUND and is_defined(low) else least
        self.high = max(high, most) if counts[-1] < _TIES_AT_A_BOUND and is_defined(high) else most

    def nearest(self, wanted: Matrix) -> Matrix:
        if self.is_discrete:
            return self._values[((self._values[:-1] + self._values[1:]) / 2).searchsorted(wanted)]
        return np.clip(self._rounded(wanted, np.rint), self.low, self.high)

    def is_heaped(self, values: Matrix) -> Mask:
        return np.isin(values, self._heaps) if len(self._heaps) else np.zeros(values.shape, dtype=bool)

    def moved(self, donated: Matrix, shifts: Matrix) -> Matrix:
        """The valid value nearest to each shifted one. A heap, such as a dose of 0, keeps its own."""
        nearest = self.nearest(donated + shifts)
        return np.where(self.is_heaped(donated) | self.is_heaped(nearest), donated, nearest)

    def _rounded(self, values: Any, rounding: np.ufunc) -> Any:
        return (
            rounding(values * self._scale / self._step) * self._step / self._scale if self._step else values
        )


def _step(values: Vector) -> tuple[int, int]:
    """The fraction of which every value is a multiple, or 0 over 1."""
    for scale in 10 ** np.arange(_MOST_DECIMALS + 1):
        if np.abs(values).max() < 2**53 / scale and (np.rint(values * scale) / scale == values).all():
            return int(np.gcd.reduce(np.rint(values * scale).astype(np.int64))), int(scale)
    return 0, 1
