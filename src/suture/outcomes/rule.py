"""How risks become a decision."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.cumulative import at_least

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True)
class Rule:
    """Decide for the ``event`` when its risk reaches ``threshold``; without one, for the likeliest class."""

    event: int | None
    threshold: float | None

    def decide(self, risks: Matrix) -> Indices:
        if self.event is None or self.threshold is None:
            return risks.argmax(axis=1)
        return np.where(risks[:, self.event] >= self.threshold, self.event, 1 - self.event)

    def reported(self, decisions: Indices) -> Indices:
        """The class whose probability is each row's risk: the event, or else the class decided for."""
        return decisions if self.event is None else np.full(len(decisions), self.event)

    def lead(self, risks: Matrix, decisions: Indices) -> Vector:
        """By how many log odds each row's risks uphold an earlier decision. Below zero, they overturn it."""
        scores, rows = np.log(risks), np.arange(len(risks))
        if self.event is not None and self.threshold is not None:
            scores[:, self.event] -= np.log(self.threshold / (1 - self.threshold))
        own = scores[rows, decisions]
        scores[rows, decisions] = -np.inf
        return own - scores.max(axis=1)


@dataclass(frozen=True)
class MedianRule(Rule):
    """Decide for the grade at which the chance of "this or higher" passes a half."""

    def decide(self, risks: Matrix) -> Indices:
        return (at_least(risks) >= 0.5).sum(axis=1)

    def lead(self, risks: Matrix, decisions: Indices) -> Vector:
        upper = np.log(at_least(risks)) - np.log(risks.cumsum(axis=1)[:, :-1])
        steps, rows = (
            np.pad(upper, [(0, 0), (1, 1)], constant_values=[(0, 0), (np.inf, -np.inf)]),
            np.arange(len(risks)),
        )
        return np.minimum(steps[rows, decisions], -steps[rows, decisions + 1])
