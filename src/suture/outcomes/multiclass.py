"""An outcome of several classes in no order. Each has a risk, and the decision is the likeliest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.errors import SutureError, listed
from suture.base.settings import Setting
from suture.base.states import state
from suture.base.words import percent
from suture.engines.losses import LogLoss, Loss
from suture.outcomes import margins
from suture.outcomes.class_metrics import class_metrics
from suture.outcomes.kind import ALL, Metric, Observed, OutcomeKind, Renaming
from suture.outcomes.levels import BLANK, describe_counts, distinct_levels, level_key
from suture.outcomes.rule import Rule

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome


@state("multiclass")
class Multiclass(OutcomeKind):
    name = "multiclass"
    _chances = "risks"
    # The risks of several classes add up to 1, so they cannot all be too high or too low.
    _leanings: ClassVar[Mapping[int, str]] = {}
    _ranked_pair = "in a class above one outside it"
    _more_on_metrics = " (the AUC and calibration as means over the classes)"

    def encode(self, frame: pd.DataFrame, renaming: Renaming) -> Observed:
        if renaming.censored:
            raise SutureError(
                f"This model has no horizon, so nothing is censored. Leave out {Setting('censored')}."
            )
        codes, found = distinct_levels(frame[self.target])
        return Observed(np.array([*self._classes_of(found, renaming), BLANK])[codes])

    def _classes_of(self, found: list[Level], renaming: Renaming) -> list[int]:
        if renaming:
            raise SutureError("The model has no event, so none can be named.")
        return [self.classes.index(level) for level in self._as_trained(found, "Recode them")]

    def _as_trained(self, found: list[Level], remedy: str) -> list[Level]:
        """The training table's spelling of each level."""
        known = {level_key(level): level for level in self.levels}
        if strange := [level for level in found if level_key(level) not in known]:
            raise SutureError(
                f"It holds {listed(strange)}, but the model knows {listed(self.levels, 12)}. "
                f"{remedy}, or leave those rows out ({Setting('where')})."
            )
        return [level if level in self.levels else known[level_key(level)] for level in found]

    def witness(self, outcome: Outcome) -> pd.Series:
        return pd.Series(pd.Categorical.from_codes(outcome.labels, range(len(self.classes))))

    def check_learnable(self, outcome: Outcome) -> None:
        if sum(count > 0 for count in outcome.counts.values()) < 2:
            raise SutureError(
                f"The rows hold only one class ({describe_counts(outcome.counts)}), and two are needed."
            )

    def loss(self) -> Loss:
        return LogLoss(len(self.classes))

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        return class_metrics(output)

    def rule(self, threshold: float | None = None) -> Rule:
        if threshold is not None:
            raise SutureError(
                f"A threshold needs one event, but this model tells {len(self.classes)} classes apart and "
                f"decides for the likeliest. Leave the threshold out, or fit with {Setting('event')}."
            )
        return Rule(None, None)

    @property
    def headline(self) -> Sequence[int]:
        return range(len(self.classes))

    def describe(self) -> str:
        return f"the class of {self._subject}"

    def describe_rows(self, outcome: Outcome) -> str:
        return f"{len(self.classes)} classes: {describe_counts(outcome.counts, 6)}."

    def describe_rule(self, rule: Rule) -> str:
        return (
            f"Each risk is the chance of one class of {self._subject}. The decision is the likeliest class."
        )

    def describe_output(self, rule: Rule) -> str:
        return "The output is a risk for each class; the likeliest is called."

    def describe_calls(self, rule: Rule) -> str:
        return (
            "Each row is called as its likeliest class. The AUC, calibration, sensitivity, specificity, "
            "precision and F measure are means over the classes; the Brier score is their sum, from 0 to 2."
        )

    def describe_metrics(self, within_folds: bool) -> str:
        pairing = ", pairing rows within each fold" * within_folds
        return (
            f"We report the area under the ROC curve (AUC{pairing}), the Brier score, the calibration slope "
            f"and intercept{self._more_on_metrics}."
        )

    def judge(self, metrics: pd.DataFrame) -> list[str]:
        auc, signal = metrics.loc[self.leading[0]], self.signal(metrics)
        value, low, high = (percent(share, 1 if auc["high"] > 0.99 else 0) for share in auc)
        ranks = f"ranks a patient {self._ranked_pair} {value} of the time (plausibly {low} to {high})."
        findings = {
            1: f"The model {ranks}",
            0: "The model is not shown to do better than chance.",
            -1: f"The model does clearly worse than chance: it {ranks}",
        }
        faults = " and ".join(self.calibration_faults(metrics))
        return [findings[signal], *[f"Its {self._chances} are {faults}."] * bool(faults)]

    def calibration_faults(self, metrics: pd.DataFrame) -> list[str]:
        """Without a signal the slope says nothing more."""
        slope = margins.off_ideal(metrics, "calibration_slope") * self.beats_chance(metrics)
        shift = margins.off_ideal(metrics, "calibration_intercept")
        return [*filter(None, [margins.SLOPES.get(slope), self._leanings.get(shift)])]

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        return {f"In class '{name}'": count for name, count in outcome.counts.items()}

    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        return {f"{prefix}_{name}": predicted[:, at] for at, name in enumerate(self.classes)}

    def observed_columns(self, outcome: Outcome) -> dict[str, Any]:
        return {"outcome": pd.Series(self.classes, dtype=object).reindex(outcome.labels).to_numpy()}

    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        is_clear = len(self.classes) > 2 and all(isinstance(one, str) and one != ALL for one in self.classes)
        return outcome.labels, [str(one) if is_clear else f"{self.target}: {one}" for one in self.classes]

    @property
    def remedy_for_few_cases(self) -> str:
        event, where = Setting("event"), Setting("where")
        if not any(isinstance(level, str) for level in self.levels):
            number, scale = (Setting(name, column=self.target) for name in ("numbers", "ordered"))
            return (
                f"If it is a number or a scale, say so ({number} or {scale}). Else name the event ({event})."
            )
        return f"Name the levels that count as the event ({event}), or leave out the rare ones ({where})."
