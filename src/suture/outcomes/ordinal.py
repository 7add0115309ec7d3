"""Grades on a scale. Each step up it is a yes or no outcome, and the decision is the median grade."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix, Vector
from suture.base.errors import SutureError, listed
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.states import state
from suture.engines.cumulative import at_least
from suture.metrics import grades, risks
from suture.metrics.estimates import Estimate
from suture.outcomes.binary import Binary
from suture.outcomes.kind import Comparison, Metric, Predictions
from suture.outcomes.levels import level_key
from suture.outcomes.multiclass import Multiclass
from suture.outcomes.rule import MedianRule, Rule
from suture.tables.cell_parsers.scales import natural_order
from suture.tables.matrix.encoding import plain

if TYPE_CHECKING:
    from suture.outcomes.outcome import Outcome


@state("ordinal")
class Ordinal(Multiclass):
    """The ``classes`` run from the lowest grade to the highest. A model predicts each one's probability."""

    name = "ordinal"
    is_ordered = True
    leading = ("c_index", "rps")
    baseline = Comparison("logistic", "proportional odds regression", "Ordinal")
    _chances = "chances"
    _leanings: ClassVar[Mapping[int, str]] = {
        -1: "tilted towards high grades",
        1: "tilted towards low grades",
    }
    _ranked_pair = "with a higher grade above one with a lower"

    def step(self, outcome: Outcome, grade: int) -> Outcome:
        """Whether each row reached the ``grade``, which is a position in ``classes`` from 1 on."""
        names = f"below {self.classes[grade]}", f"{self.classes[grade]} or higher"
        labels = np.where(outcome.known, outcome.labels >= grade, outcome.labels)
        return replace(outcome, kind=Binary(self.target, names, names, 1, names[1:]), labels=labels)

    def cases(self, outcome: Outcome, groups: Indices) -> dict[Level, int]:
        """Those on each side of the most even step. A rare grade is learnt from its neighbours."""
        steps = (self.step(outcome, grade).patients(groups) for grade in range(1, len(self.classes)))
        return max(steps, key=lambda sides: min(sides.values()))

    def metrics(self, output: int | None = None) -> Mapping[str, Metric]:
        unordered = super().metrics(output)
        if output is not None:
            return {**self.metrics(), **unordered}
        return {
            "c_index": Metric("C index", _c_index, is_compared=True, hint="0.5 is chance"),
            "rps": Metric("Ranked probability score", _rps, -1, is_compared=True, hint="0 is perfect"),
            "log_loss": unordered["log_loss"],
            "calibration_slope": replace(
                unordered["calibration_slope"], estimate=partial(_over_steps, risks.calibration_slope)
            ),
            "calibration_intercept": replace(
                unordered["calibration_intercept"], estimate=partial(_over_steps, risks.calibration_intercept)
            ),
            "accuracy": unordered["accuracy"],
            "grades_out": Metric("Grades out", _grades_out, -1, hint="0 is perfect"),
        }

    def rule(self, threshold: float | None = None) -> Rule:
        if threshold is not None:
            raise SutureError(
                f"A threshold needs one event, but this model tells {len(self.classes)} grades apart. Leave "
                f"the threshold out, or fit with {Setting('event')}."
            )
        return MedianRule(None, None)

    def describe(self) -> str:
        return f"the grade of {self._subject} ('{self.classes[0]}' up to '{self.classes[-1]}')"

    def describe_rows(self, outcome: Outcome) -> str:
        counts = ", ".join(f"'{grade}' {count:,}" for grade, count in outcome.counts.items())
        return f"Rows by grade, lowest first: {counts}."

    def describe_rule(self, rule: Rule) -> str:
        return f"The model predicts {self.describe()}. The decision is the median grade."

    def describe_output(self, rule: Rule) -> str:
        return (
            "The output is the chance of each grade, and of it or a higher one; the median grade is called."
        )

    def describe_calls(self, rule: Rule) -> str:
        return (
            "Each row is called as its median grade. The ranked probability score and calibration are means "
            "over the steps of the scale."
        )

    def describe_metrics(self, within_folds: bool) -> str:
        pairing = ", pairing rows within each fold" * within_folds
        return (
            f"We report the concordance of the expected grade with the observed (C index{pairing}), the "
            "ranked probability score, and the calibration slope and intercept at each step of the scale."
        )

    @property
    def remedy_for_reversal(self) -> str:
        backwards = Setting("ordered", ",".join(map(str, self.classes[::-1])), self.target)
        return f"If the scale runs the other way here, give {backwards}."

    def row_counts(self, outcome: Outcome) -> dict[str, int]:
        return {f"With grade '{name}'": count for name, count in outcome.counts.items()}

    def output_label(self, output: int) -> str:
        return f"Grade '{self.classes[output]}'"

    def columns(self, predicted: Matrix, prefix: str = "risk") -> dict[str, Vector]:
        steps = zip(self.classes[1:], at_least(predicted).T, strict=True)
        return super().columns(predicted, prefix) | {
            f"{prefix}_{name}_or_higher": cells for name, cells in steps
        }

    def terms(self) -> dict[str, Any]:
        return super().terms() | {"grades": self.classes}

    def cohort_parts(self, outcome: Outcome, patients: Indices) -> tuple[Indices, list[str]]:
        """A grade with too few patients shares a column with its neighbour."""
        part_of = pooled_grades(outcome.labels, patients, len(self.classes))
        parts = (np.flatnonzero(part_of == part) for part in range(part_of[-1] + 1))
        names = [
            " to ".join(dict.fromkeys(str(self.classes[part[end]]) for end in (0, -1))) for part in parts
        ]
        labels = np.where(outcome.known, part_of[np.maximum(outcome.labels, 0)], outcome.labels)
        return labels, [f"{outcome.name}: {name}" for name in names]

    @property
    def remedy_for_few_cases(self) -> str:
        return "More rows are needed."


def pooled_grades(labels: Indices, patients: Indices, grades: int) -> Indices:
    """Each grade's part, once neighbours are joined until every part has enough patients."""
    part_of, part, start = np.zeros(grades, dtype=np.int64), 0, 0
    for grade in range(grades):
        part_of[grade] = part
        if len(np.unique(patients[(start <= labels) & (labels <= grade)])) >= FEWEST_PATIENTS:
            part, start = part + 1, grade + 1
    return part_of.clip(max=max(part - 1, 0))


def in_order(
    levels: list[Level], cells: pd.Series, ordered: bool | Sequence[Level] | None
) -> tuple[Level, ...]:
    """The ``levels`` that occur, lowest first: as listed, as their categorical has them, or as they read."""
    if ordered is not None and not isinstance(ordered, bool):
        given = list(ordered)
    elif getattr(cells.dtype, "ordered", False):
        given = [*map(plain, cells.cat.categories)]
    elif (given := natural_order(levels) or []) == []:
        raise SutureError(
            f"The order of {listed(levels, 6)} cannot be told from the names. List them, lowest first."
        )
    places = {level_key(level): at for at, level in enumerate(given)}
    if len(places) < len(given):
        raise SutureError(f"The order {listed(given, 12)} names a grade twice. List each once, lowest first.")
    if absent := [level for level in levels if level_key(level) not in places]:
        raise SutureError(
            f"The order {listed(given, 12)} lacks {listed(absent)}. List every grade, lowest first."
        )
    return tuple(sorted(levels, key=lambda level: places[level_key(level)]))


def _c_index(rows: Predictions) -> Estimate:
    return grades.c_index(rows.labels, rows.predicted, rows.weights, rows.folds)


def _rps(rows: Predictions) -> Estimate:
    return grades.ranked_probability_score(rows.labels, rows.predicted, rows.weights)


def _grades_out(rows: Predictions) -> Estimate:
    return Estimate.ratio(rows.weights * np.abs(rows.calls - rows.labels), rows.weights, "positive")


def _over_steps(formula: Callable[..., Estimate], rows: Predictions) -> Estimate:
    """The mean over the steps that have enough rows on both sides."""
    reached = rows.labels[:, None] >= np.arange(1, rows.predicted.shape[1])
    each = [
        formula(own, chances, rows.weights)
        for own, chances in zip(reached.T, at_least(rows.predicted).T, strict=True)
        if FEWEST_PATIENTS <= own.sum() <= len(own) - FEWEST_PATIENTS
    ]
    return Estimate.mean(each or [Estimate.undefined(len(reached))])
