"""How an additive model's total scores become its predictions: in numbers, in words, and as plain data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from suture.base.arrays import Level, Matrix, Vector
from suture.engines.cumulative import at_least, by_grade
from suture.engines.hazards.baseline import Baseline
from suture.engines.losses import probabilities
from suture.outcomes.survival import written

INTERCEPT, STEPS = "Intercept", "baseline_hazard"
CAUSES = {1: ["coefficient"], 2: ["event", "competing"]}
"""The names of the scores' columns, by how many causes there are."""

_TWO_CAUSES = """\
risk by time t = sum over the baseline's steps up to t, in order, of
    exp(-before) * a / (a + b) * (1 - exp(-a - b))
a = the step's event hazard * exp(score)
b = the step's competing hazard * exp(competing score)
before = sum of a + b over the earlier steps"""


class Link(ABC):
    ratio = ""
    """What the exponential of a coefficient is called, if it means anything."""

    @property
    def scores(self) -> dict[str, str]:
        """Each score's name in a table of coefficients, and in an equation."""
        return {"coefficient": "score"}

    def intercepts(self, constants: Vector) -> dict[str, Vector]:
        """The rows that open a table of coefficients."""
        return {INTERCEPT: constants}

    @abstractmethod
    def outputs(self, totals: Matrix) -> Matrix:
        """The predictions, from rows by scores."""

    @abstractmethod
    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        """The predictions that a reader looks up, by name."""

    @abstractmethod
    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        """How to compute them, around the ``sums`` that define the scores."""

    @abstractmethod
    def plain(self) -> dict[str, Any]:
        """The link's name, and all its numbers."""


@dataclass(frozen=True)
class Identity(Link):
    outcome: str

    def outputs(self, totals: Matrix) -> Matrix:
        return totals

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return {f"Expected {self.outcome}": outputs[:, 0]}

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        return "\n".join([f"expected {self.outcome} = score", *sums])

    def plain(self) -> dict[str, Any]:
        return {"name": "identity"}


@dataclass(frozen=True)
class Logit(Link):
    """The score is the log odds of the class ``event``. The outputs are both classes' risks."""

    event: int
    ratio = "Odds ratio"

    def outputs(self, totals: Matrix) -> Matrix:
        return probabilities(totals if self.event else -totals)

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return {"Risk": outputs[:, self.event]}

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        return "\n".join(["risk = 1 / (1 + exp(-score))", *sums])

    def plain(self) -> dict[str, Any]:
        return {"name": "logit", "event": self.event}


@dataclass(frozen=True)
class Softmax(Link):
    classes: tuple[Level, ...]

    @property
    def scores(self) -> dict[str, str]:
        return {str(name): f"score of {name}" for name in self.classes}

    def outputs(self, totals: Matrix) -> Matrix:
        return probabilities(totals)

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return {f"Risk of {name}": risks for name, risks in zip(self.classes, outputs.T, strict=True)}

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        return "\n".join(["risk = exp(score) / sum over the classes of exp(score)", *sums])

    def plain(self) -> dict[str, Any]:
        return {"name": "softmax"}


@dataclass(frozen=True)
class Cumulative(Link):
    """Proportional odds, with one of the ``cuts`` for each grade but the lowest."""

    grades: tuple[Level, ...]
    cuts: Vector
    ratio = "Common odds ratio"

    @property
    def _steps(self) -> list[str]:
        return [f"{grade} or higher" for grade in self.grades[1:]]

    def intercepts(self, constants: Vector) -> dict[str, Vector]:
        return {
            f"{INTERCEPT}, {step}": constants + cut for step, cut in zip(self._steps, self.cuts, strict=True)
        }

    def outputs(self, totals: Matrix) -> Matrix:
        return by_grade(expit(totals + self.cuts))

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return dict(zip(self._steps, at_least(outputs).T, strict=True))

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        return "\n".join(
            [
                "chance of a grade or higher = 1 / (1 + exp(-intercept - score))",
                "chance of one grade = that chance, less the next grade's",
                *(
                    f"intercept({step}) = {cut:.10g}"
                    for step, cut in zip(self._steps, self.cuts, strict=True)
                ),
                *sums,
            ]
        )

    def plain(self) -> dict[str, Any]:
        return {"name": "cumulative", "cuts": self.cuts.tolist()}


@dataclass(frozen=True)
class Hazards(Link):
    """A score is the log of a cause's hazard over the baseline's. An output is the risk by a horizon."""

    baseline: Baseline
    horizons: Sequence[float]
    ratio = "Hazard ratio"

    @property
    def scores(self) -> dict[str, str]:
        return dict(zip(CAUSES[self.baseline.causes], ("score", "competing score"), strict=False))

    def outputs(self, totals: Matrix) -> Matrix:
        return self.baseline.incidences(totals[..., None], np.array(self.horizons))[:, 0]

    def readings(self, outputs: Matrix) -> dict[str, Vector]:
        return {
            f"Risk by {written(time)}": risks for time, risks in zip(self.horizons, outputs.T, strict=True)
        }

    def text(self, sums: Sequence[str], *, brief: bool) -> str:
        if self.baseline.causes == 1:
            survival = np.exp(-self.baseline.cumulative_at(np.array(self.horizons))[:, 0])
            shares = (f"S0({written(t)}) = {s:.10g}" for t, s in zip(self.horizons, survival, strict=True))
            return "\n".join(["risk by time t = 1 - S0(t)^exp(score)", *shares, *sums])
        steps = self.steps().to_csv(index=False, float_format="%.10g", lineterminator="\n")
        where = f" are in the report's table {STEPS}.csv." if brief else f":\n{steps.strip()}"
        return "\n".join([_TWO_CAUSES, *sums, f"The baseline's steps{where}"])

    def plain(self) -> dict[str, Any]:
        steps = self.steps().to_numpy()
        if self.baseline.causes == 1:  # Only the sum up to each horizon matters.
            sums = self.baseline.cumulative_at(np.array(self.horizons))[:, 0]
            steps = np.column_stack([self.horizons, gains := np.diff(sums, prepend=0)])[gains > 0]
        return {"name": "hazards", "horizons": list(self.horizons), "steps": steps.tolist()}

    def steps(self) -> pd.DataFrame:
        """What each cause's baseline hazard gains in each step of time, up to the last horizon."""
        baseline = self.baseline
        reached, between = baseline.knots <= max(self.horizons), np.setdiff1d(self.horizons, baseline.knots)
        times = np.append(baseline.knots[reached], between)
        order = np.argsort(times, kind="stable")
        heights = np.vstack([baseline.cumulative[reached], baseline.cumulative_at(between)])
        gains = np.diff(heights[order], axis=0)
        steps = pd.DataFrame(gains, columns=[f"{cause}_hazard" for cause in CAUSES[2][: baseline.causes]])
        steps.insert(0, "time", times[order][1:])
        return steps[gains.any(axis=1)].reset_index(drop=True)
