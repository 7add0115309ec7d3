"""What a test is for: to settle a decision, or to narrow the interval around a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.cumulative import at_least
from suture.outcomes import OutcomeKind
from suture.outcomes.continuous import EXPECTED, HIGH, LEVEL, LOW
from suture.outcomes.rule import Rule

_TIE_BREAK = 1e-3
_DEVIATIONS = 2 * ndtri((1 + LEVEL) / 2)  # The width of a normal interval.


@dataclass(frozen=True)
class Aim(ABC):
    """``outputs`` are what the model predicts, and ``decisions`` what followed while the gaps were open."""

    shortlist: ClassVar[int | None]
    """How many of a row's gaps are tried as its next test; None for all."""

    rule: Rule

    @abstractmethod
    def headline(self, outputs: Matrix, decisions: Indices) -> Vector:
        """The one figure of each row that reasons speak of."""

    @abstractmethod
    def tracked(self, outputs: Matrix, decisions: Indices) -> Matrix:
        """What `gain` reads, with a column for each row. Its first line is what a test should move."""

    @abstractmethod
    def gain(self, tracked: Matrix) -> Matrix:
        """What measuring achieves, from 0 to 1. The last axis runs over equally likely results."""

    @abstractmethod
    def worth(self, tracked: Matrix, tolerance: float) -> Matrix:
        """What a test's cost is set against. It is NaN for a test that must not be advised."""

    def ranged(self, outputs: Matrix) -> Matrix:
        """The figures that are given a range."""
        return outputs


class Decision(Aim):
    """The gain is the chance that the decision changes."""

    shortlist = 8

    def headline(self, outputs: Matrix, decisions: Indices) -> Vector:
        return outputs[np.arange(len(outputs)), self.rule.reported(decisions)]

    def tracked(self, outputs: Matrix, decisions: Indices) -> Matrix:
        return self.rule.lead(outputs, decisions)[None]

    def gain(self, tracked: Matrix) -> Matrix:
        return (tracked[0] < 0).mean(axis=-1)

    def worth(self, tracked: Matrix, tolerance: float) -> Matrix:
        """Where no test can change the decision alone, the best is the one that moves the risk most."""
        return self.gain(tracked) + _TIE_BREAK * tracked[0].std(axis=-1).round(9)


class MedianGrade(Decision):
    def headline(self, outputs: Matrix, decisions: Indices) -> Vector:
        """The expected grade. A middle grade's chance would fall with a move either way."""
        return at_least(outputs).sum(axis=1)

    def ranged(self, outputs: Matrix) -> Matrix:
        """Each grade's chance, and then each step's."""
        return np.hstack([outputs, at_least(outputs)])


class Narrowing(Aim):
    """The gain is the share by which the interval narrows.

    The variance now is what is left after measuring, plus that of the prediction over the results. The
    interval of the row with its gap would not do: it also says which patients went untested in training.
    """

    shortlist = None

    def headline(self, outputs: Matrix, decisions: Indices) -> Vector:
        return outputs[:, EXPECTED]

    def tracked(self, outputs: Matrix, decisions: Indices) -> Matrix:
        return np.stack([outputs[:, EXPECTED], (outputs[:, HIGH] - outputs[:, LOW]) / _DEVIATIONS])

    def gain(self, tracked: Matrix) -> Matrix:
        removed, left = tracked[0].std(axis=-1), tracked[1].mean(axis=-1)
        now = np.hypot(removed, left)
        return 1 - np.divide(left, now, out=np.ones_like(now), where=now > 0)

    def worth(self, tracked: Matrix, tolerance: float) -> Matrix:
        gains = self.gain(tracked)
        return np.where(gains > tolerance, gains, np.nan)


def aim_of(kind: OutcomeKind, rule: Rule) -> Aim:
    return (MedianGrade if kind.is_ordered else Decision if kind.has_classes else Narrowing)(rule)
