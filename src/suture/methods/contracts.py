"""What a method is given, and what it must return.

A method is a frozen dataclass of its parameters. ``fit`` returns a state (see `suture.base.states`), and
that state alone fills, selects or predicts. Checks, conversion and valid fills are the estimators' job.
Any column may be constant or empty, and any class absent, in the rows that a method is given.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Protocol

import numpy as np

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.engines.design_effect import are_unequal, evidence_weights
from suture.engines.losses import LogLoss, Loss, Target
from suture.engines.normal import NormalModel, fit_normal_model
from suture.outcomes import BLANK, Outcome, OutcomeKind
from suture.outcomes.follow_up import FollowUp
from suture.outcomes.ordinal import pooled_grades
from suture.sampling.folds import Split, assign_folds, splits
from suture.tables.matrix.schema import Schema

INNER_FOLDS = 5
CLASS_KINDS = ("binary", "multiclass", "ordinal", "survival")
"""The kinds of outcome that reach a method as class labels."""
EVERY_KIND = (*CLASS_KINDS, "continuous")

_ENOUGH_HELD_OUT = 10_000


@dataclass(frozen=True)
class Training:
    """The rows that a method learns from: a float matrix with NaN for gaps, and what is known of it.

    ``labels`` run from 0 to ``classes - 1``. Without an outcome there is one class. ``weights`` have mean
    1. Rows that share a number in ``groups`` share every fold.
    ``patients`` is like it where the groups are patients, and None where they are centres or single rows.
    ``loss`` is what a model of this outcome minimises. Folds keep ``strata`` in proportion, or the labels if
    that is None.

    A continuous outcome is in ``numbers``; its ``labels`` are then bands of them, and serve only to stratify.
    Where the classes are the grades of a scale, it ``is_ordered``.

    Only a method that ``takes_follow_up`` learns from ``follow_up``, and so from the rows that were censored
    before the horizon. Others that use the outcome get the `classified` rows.
    """

    values: Matrix
    schema: Schema
    seed: int
    labels: Indices
    classes: int
    loss: Loss
    weights: Vector
    groups: Indices
    patients: Indices | None = None
    class_names: tuple[Level, ...] = ()
    strata: Indices | None = None
    outcome: Outcome | None = None
    censoring_weights: Vector | None = None
    numbers: Vector | None = None
    is_ordered: bool = False
    _normal: list[NormalModel] = field(default_factory=list, init=False, repr=False, compare=False)

    @classmethod
    def of(
        cls,
        values: Matrix,
        schema: Schema,
        seed: int = 0,
        labels: Indices | None = None,
        groups: Indices | None = None,
    ) -> "Training":
        """Equally weighted rows, by default without an outcome and each in a group of its own."""
        rows = len(values)
        labels = np.zeros(rows, dtype=np.int64) if labels is None else labels
        groups = np.arange(rows) if groups is None else groups
        classes = int(labels.max(initial=0)) + 1
        return cls(values, schema, seed, labels, classes, LogLoss(classes), np.ones(rows), groups)

    @classmethod
    def of_outcome(
        cls, values: Matrix, schema: Schema, seed: int, outcome: Outcome, groups: Indices | None = None
    ) -> "Training":
        """The rows of ``outcome`` that are not blank. ``values`` and ``groups`` hold only those."""
        outcome = outcome.take(outcome.labels != BLANK)
        follow_up = outcome.follow_up
        strata = outcome.strata if follow_up is None else follow_up.strata
        labels = np.maximum(outcome.labels, 0) if outcome.numbers is None else strata
        training, weights = cls.of(values, schema, seed, labels, groups), outcome.case_weights
        return replace(
            training,
            classes=max(len(outcome.classes), training.classes),
            weights=training.weights if weights is None else weights / weights.mean(),
            numbers=outcome.numbers,
            is_ordered=outcome.kind.is_ordered,
            loss=outcome.kind.loss(),
            class_names=outcome.classes,
            strata=None if np.array_equal(strata, training.labels) else strata,
            outcome=None if follow_up is None else outcome,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def target(self) -> Target:
        """What the ``loss`` reads."""
        return self.labels if self.numbers is None else self.numbers

    @property
    def is_weighted(self) -> bool:
        return are_unequal(self.weights)

    @property
    def indicators(self) -> Matrix:
        """A column for each class, with 1 in its rows and 0 elsewhere."""
        return np.eye(self.classes)[self.labels]

    @property
    def patient_shares(self) -> Vector:
        """Each row's share of a patient, so that a sum over some rows is at most their number of patients."""
        return np.ones(len(self)) if self.patients is None else 1 / np.bincount(self.patients)[self.patients]

    @property
    def evidence(self) -> Vector:
        """The weights, scaled to the rows' worth. A patient counts once, and uneven weights for less."""
        return evidence_weights(self.weights, self.target, self.loss) * self.patient_shares.mean()

    @property
    def grade_parts(self) -> Indices:
        """Each grade's part of the scale, where one of too few patients is joined to its neighbour."""
        patients = np.arange(len(self)) if self.patients is None else self.patients
        return pooled_grades(self.labels, patients, self.classes)

    @property
    def has_rare_grade(self) -> bool:
        return self.is_ordered and bool(self.grade_parts[-1] + 1 < self.classes)

    @property
    def is_complete(self) -> Mask:
        """The rows without a gap. An empty column does not count, or it would leave none."""
        missing = np.isnan(self.values)
        return missing[:, ~missing.all(axis=0)].sum(axis=1) == 0

    def rng(self, *stream: int) -> np.random.Generator:
        """A fresh generator. Parts that run side by side each name a stream, such as their column."""
        return np.random.default_rng([self.seed, *stream])

    def take(self, rows: Indices | Mask) -> "Training":
        weights = self.weights[rows]
        return replace(
            self,
            values=self.values[rows],
            labels=self.labels[rows],
            weights=weights / weights.mean(),
            groups=self.groups[rows],
            patients=None if self.patients is None else self.patients[rows],
            strata=None if self.strata is None else self.strata[rows],
            outcome=None if self.outcome is None else self.outcome.take(rows),
            censoring_weights=None if self.censoring_weights is None else self.censoring_weights[rows],
            numbers=None if self.numbers is None else self.numbers[rows],
        )

    @property
    def follow_up(self) -> FollowUp | None:
        return None if self.outcome is None else self.outcome.follow_up

    def weighed(self) -> "Training":
        """With censoring weights from all these columns, which any part of the rows or columns then keeps."""
        if self.outcome is None or self.censoring_weights is not None:
            return self
        outcome = self.outcome.given(self.values, self.schema)
        return replace(self, censoring_weights=outcome.kind.weights(outcome))

    @property
    def class_weights(self) -> Vector:
        """The weights for scoring classes. A row whose class is unknown has 0."""
        censoring = self.weighed().censoring_weights
        return self.weights if censoring is None else self.weights * censoring

    def classified(self) -> "Training":
        """The rows whose class is known, weighted to stand for the censored ones too."""
        if self.outcome is None:
            return self
        weights = self.class_weights
        return replace(self, weights=weights, strata=None, outcome=None, censoring_weights=None).take(
            weights > 0
        )

    def inner_splits(self, folds: int = INNER_FOLDS, repeat: int = 0) -> list[Split]:
        """Stratified, grouped splits of these rows. A single group has to be split by row."""
        groups = self.groups if np.ptp(self.groups) else np.arange(len(self))
        strata = self.labels if self.strata is None else self.strata
        fold_of = assign_folds(strata, groups, folds, self.rng(repeat))
        return list(splits(fold_of)) if len(self) > 1 else [(np.arange(1), np.arange(1))]

    @property
    def folds_to_tune(self) -> int:
        """How many inner folds would hold out enough rows to tune on.

        A group counts once, or the risks would be calibrated to the few hospitals of one fold.
        """
        return -(-INNER_FOLDS * _ENOUGH_HELD_OUT // len(np.unique(self.groups)))

    def tuning_splits(self) -> list[Split]:
        """The inner splits, or on a long table as many of them as are needed."""
        return self.inner_splits()[: self.folds_to_tune]

    def normal_model(self) -> NormalModel:
        """The normal model of these rows, fitted once however many ask."""
        if not self._normal:
            self._normal.append(fit_normal_model(self.values, self.schema, self.rng(), self.patient_shares))
        return self._normal[0]


class Filler(Protocol):
    def fill(self, values: Matrix) -> Matrix:
        """A matrix of the same shape with a finite guess at every gap. Its other cells are ignored."""


def completed(schema: Schema, filler: Filler, values: Matrix, guesses: Matrix) -> Matrix:
    """The rows with a filler's guesses in their gaps, made valid unless it calculates the column."""
    return schema.complete(values, guesses, getattr(filler, "exact_columns", ()))


class Selection(Protocol):
    @property
    def schema(self) -> Schema:
        """The columns that `transform` returns."""

    def transform(self, values: Matrix) -> Matrix: ...


class Predictor(Protocol):
    def predict(self, values: Matrix) -> Matrix:
        """Each row's probability of each class or, in one column, its expected number."""


class Method:
    """The first line of a method's docstring describes it in `suture methods`."""

    source: ClassVar[str] = "suture"
    """The papers that use it."""
    kinds: ClassVar[tuple[str, ...] | None] = None
    """The kinds of outcome that it supports, by name. None is any or, if it uses the outcome, any classes."""
    uses_outcome: ClassVar[bool] = False
    keeps_rows: ClassVar[bool] = False
    """Its state holds training rows, so it is saved only when the user names it."""
    takes_gaps: ClassVar[bool] = False
    """A selector, cleaner or classifier that is given the gaps instead of fills."""

    @classmethod
    def takes(cls, kind: OutcomeKind) -> bool:
        return kind.name in cls.kinds if cls.kinds else kind.has_classes or not cls.uses_outcome


class ImputerMethod(Method, ABC):
    @abstractmethod
    def fit(self, training: Training) -> Filler: ...

    def fill_training(self, filler: Filler, training: Training) -> Matrix:
        """Guesses for the training rows themselves: the one place where a fill may use the row's outcome."""
        return in_chunks(filler.fill, training.values)

    def completed(self, filler: Filler, training: Training) -> Training:
        """The training rows with those guesses, made valid, in their gaps."""
        guesses = self.fill_training(filler, training)
        return replace(training, values=completed(training.schema, filler, training.values, guesses))


class SelectorMethod(Method, ABC):
    @abstractmethod
    def fit(self, training: Training) -> Selection: ...


class CleanerMethod(Method, ABC):
    @abstractmethod
    def keep(self, training: Training) -> Mask:
        """The training rows to learn from. It never empties a class."""


class ClassifierMethod(Method, ABC):
    kinds: ClassVar[tuple[str, ...] | None] = CLASS_KINDS
    uses_outcome = True
    takes_follow_up: ClassVar[bool] = False
    """Given follow-up, it returns a `CurveModel`. Otherwise it learns the classes at one horizon."""
    takes_weights: ClassVar[bool] = False
    """Otherwise it is given as many rows as there are, drawn in proportion to their weights."""
    pools_rare_grades: ClassVar[bool] = False
    """Otherwise a model of a scale may describe the few patients of one grade."""
    calibrated: ClassVar[bool] = False
    """Otherwise its risks are calibrated on inner folds."""

    @abstractmethod
    def fit(self, training: Training) -> Predictor: ...

    def fit_and_hold_out(self, training: Training) -> tuple[Predictor, Matrix]:
        """The model, and the predictions for the test rows of `Training.tuning_splits`, split after split,
        from fits that did not see them. A method that has those anyway should return its own."""

        def held_out(split: Split) -> Matrix:
            return self.fit(training.take(split[0])).predict(training.values[split[1]])

        return self.fit(training), np.vstack(parallel_map(held_out, training.tuning_splits()))
