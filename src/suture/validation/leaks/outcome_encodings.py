"""The forms of an outcome that a column could give away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.outcomes import BLANK, Outcome
from suture.outcomes.follow_up import COMPETING
from suture.tables.matrix.encoding import plain


@dataclass(frozen=True)
class OutcomeEncodings:
    """Each row's class in several senses; negative where unknown.

    ``labels`` is what the model predicts, and ``recorded`` is the outcome column before levels are merged or
    a horizon is set. With follow-up, ``ever`` is the event at any time, ``lost`` is any censored ending,
    and ``competed`` any competing one.
    """

    labels: Indices
    recorded: Indices
    ever: Indices | None = None
    lost: Indices | None = None
    competed: Indices | None = None

    @classmethod
    def of(cls, outcome: Outcome, cells: pd.Series) -> "OutcomeEncodings":
        if not outcome.kind.has_classes:
            return cls(outcome.labels, outcome.labels)
        recorded, levels = pd.factorize(cells)
        if outcome.follow_up is None:
            return cls(outcome.labels, recorded)
        ever = np.array([*(plain(level) in outcome.event_levels for level in levels), BLANK])[recorded]
        lost = np.where(outcome.labels == BLANK, BLANK, outcome.follow_up.lost)
        competed = np.where(outcome.labels == BLANK, BLANK, outcome.follow_up.cause == COMPETING)
        return cls(outcome.labels, recorded, ever, lost, competed)

    @property
    def predicted(self) -> list[Indices]:
        """The class to predict and, with follow-up, the event at any time."""
        return _distinct([self.labels, self.ever])

    @property
    def every(self) -> list[Indices]:
        return _distinct([self.labels, self.ever, self.lost, self.competed, self.recorded])


def _distinct(labellings: list[Indices | None]) -> list[Indices]:
    """The labellings with two classes or more, without any that only renames the classes of another."""
    found: dict[bytes, Indices] = {}
    for labels in labellings:
        if labels is not None and len(np.unique(labels[labels >= 0])) > 1:
            found.setdefault(pd.factorize(np.where(labels < 0, np.nan, labels))[0].tobytes(), labels)
    return list(found.values())
