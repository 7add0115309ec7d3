"""What every estimator that predicts an outcome shares: its stages, and how it is fitted."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.parallel import using_jobs
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.estimators.additive import full_text
from suture.estimators.base import TableEstimator
from suture.estimators.carrying import Carrying
from suture.estimators.choice import ChooseBy, Plan
from suture.estimators.earlier_visits import earlier_values, encode_earlier, split_earlier
from suture.estimators.learning import Purpose, TrainingData, check_weights, find_patients, notices_of_strays
from suture.estimators.model import PredictionModel
from suture.estimators.records import in_fixed_order, with_copies_merged, without_weightless
from suture.estimators.score_card import ScoreCard
from suture.estimators.stages import NONE, as_list
from suture.estimators.used_columns import UsedColumns, with_open_bands
from suture.methods.contracts import Training
from suture.methods.default.equation import Equation
from suture.outcomes import BLANK, Outcome, OutcomeKind
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import StrayCells, stray_notices, trusted_columns
from suture.tables.column_inference.decisions import Decisions
from suture.tables.matrix.containers import as_frame, has_names


class Learner(TableEstimator):
    """A chain of methods from a table with gaps to an outcome. Subclasses say which kinds they predict."""

    model_: PredictionModel
    _state: ClassVar[type[PredictionModel]] = PredictionModel

    def __init__(
        self,
        *,
        imputer: Any = None,
        selector: Any = None,
        cleaner: Any = None,
        estimator: Any = "default",
        choose_by: ChooseBy = "hidden-cells",
        trust: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.imputer = imputer
        self.selector = selector
        self.cleaner = cleaner
        self.estimator = estimator
        self.choose_by = choose_by
        self.trust = trust
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def decisions_(self) -> Decisions | None:
        return self.model_.card.decisions if self.model_.card else None

    @property
    def equation_(self) -> str:
        if (text := full_text(self.model_)) is None:
            raise AttributeError("Only an additive model has one: an Equation, 'logistic', 'ridge' or 'cox'.")
        return text

    @property
    def score_card_(self) -> ScoreCard:
        if (card := ScoreCard.of(self.model_)) is None:
            raise AttributeError("Only a model whose estimator is 'points' has one.")
        return card

    def plan(self, kind: OutcomeKind | None = None) -> Plan:
        """The candidates for each stage. It raises at once for a name or a parameter that is wrong."""
        return Plan.of(self.imputer, self.selector, self.cleaner, self.estimator, self.choose_by, kind)

    def learnable(self, outcome: Outcome) -> Outcome:
        """The outcome as its methods can learn it. One that knows only classes has a single horizon."""
        plan = self.plan(outcome.kind)
        plan.check_kind(outcome.kind)
        if len(horizons := outcome.kind.horizons) < 2 or not (names := plan.knowing_only_classes):
            return outcome
        if outcome.has_round_horizons:
            return outcome.of_kind(outcome.kind.with_horizons(horizons[-1:]))
        raise SutureError(
            f"{listed(names, 3)} can learn only one horizon, and separate fits would give risks that "
            f"fall with time. Give one {Setting('horizon')}, or use the default model or 'cox'."
        )

    def vital_columns(self, frame: pd.DataFrame) -> list[str]:
        """The columns of a prespecified equation, in which no value or level may be set aside unasked."""
        named = (
            name for one in as_list(self.estimator) if isinstance(one, Equation) for name in one.predictors
        )
        return [name for name in dict.fromkeys(named) if name in frame]

    def outcome_of(self, y: Any, **settings: Any) -> Outcome:
        """``y`` as this estimator reads it."""
        return Outcome.of(y, **settings)

    def trusted(self, frame: pd.DataFrame, outcome: Outcome) -> list[str]:
        """The columns that ``trust`` names. The outcome may be one."""
        return trusted_columns(self.trust, pd.DataFrame(columns=list(dict.fromkeys([*frame, outcome.name]))))

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the rows whose outcome is known.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
        y : array-like of shape (n_rows,), or Outcome
        groups : array-like of shape (n_rows,) or str, default=None
            Each row's patient, or the column that names them. Their rows stay together in every inner fold.
            By default they are told by a key among the columns, or by the values that they share.
        sample_weight : array-like of shape (n_rows,), default=None
            How much of the population each row stands for. Only their ratios matter, and a row with 0 is
            left out. In a table with many exact copies, those of one record count as one heavier row.

        Returns
        -------
        self
        """
        self.plan()
        table, outcome = as_frame(X), self.learnable(self.outcome_of(y, weights=sample_weight))
        table, outcome, groups = without_weightless(table, outcome, groups)
        (frame, earlier), seed = split_earlier(table), seed_of(self.random_state)
        plan = self.plan(outcome.kind)
        trusted, vital = self.trusted(frame, outcome), self.vital_columns(frame)
        far_outcomes = outcome.strays(trusted)
        far = [*StrayCells.find(frame[vital], trusted), *far_outcomes]
        grouping = find_patients(frame, outcome, groups, stray_notices(far, vital and [*vital, outcome.name]))
        if blank := int((outcome.labels == BLANK).sum()):
            warnings.warn(
                f"{counted(blank, 'row')} without an outcome left out.", SutureWarning, stacklevel=2
            )
        for strays in far_outcomes:
            outcome = outcome.without(strays.rows)
        outcome.kind.check_learnable(outcome)
        check_weights(frame, outcome, grouping)
        # An equation's ratios are those of the table as it is, and a visit keeps its place among the others.
        if are_records := not vital and earlier is None:
            frame, outcome, grouping = with_copies_merged(frame, outcome, grouping)
        purpose: Purpose = "describe" if vital else "predict"
        learning = TrainingData.of(
            frame, grouping, outcome, purpose=purpose, seed=seed, named=has_names(X), trusted=trusted
        )
        inputs, training = (
            learning.inputs,
            in_fixed_order(learning.training) if are_records else learning.training,
        )
        if not len(inputs.schema):
            reasons = "; ".join(f"'{name}': {reason}" for name, reason in list(inputs.carried.items())[:6])
            raise SutureError(f"No column can be a predictor ({reasons}). Add measurements to the table.")
        heed(notices_of_strays(frame, inputs.schema, trusted))
        with using_jobs(self.n_jobs):
            before = (
                None if earlier is None else encode_earlier(earlier[outcome.labels != BLANK], inputs.schema)
            )
            # An equation's intervals allow for its own imputations, and would not for estimates.
            carrying, known, filled = _carried(training, before, only_constants=bool(vital))
            chain, chosen, keeps_rows = plan.fit(filled)
            if used := UsedColumns.of(chain, len(inputs.schema), has_imputer=chosen["imputer"] != NONE):
                inputs, before = used.inputs(inputs), None if before is None else before[:, used.positions]
                carrying, known, filled = _carried(
                    used.training(training), before, only_constants=bool(vital)
                )
                if chain.spread is None:
                    chain = used.chain(known)
                else:  # A number's intervals widen with the row's gaps, which the other columns had too.
                    chain, chosen, keeps_rows = plan.fit(filled)
            normal = known.normal_model()
        inputs, chain = with_open_bands(inputs, chain)
        self.model_ = self._state(
            inputs,
            outcome.kind,
            chain,
            normal,
            keeps_rows or any(name in inputs.schema.names for name in learning.exposed),
            chosen,
            self._settings(seed),
            carrying=carrying,
        )
        return self

    def _read(self, table: Any) -> tuple[pd.DataFrame, Matrix]:
        self._check_fitted()
        landmark, frame = self.model_.landmark, as_frame(table)
        if landmark and landmark.are_visits(frame):
            raise SutureError(f"{landmark.describe()} Give a table of visits to suture.predict.")
        frame, values = super()._read(table)
        visits = self.model_.visits_in(frame) if self.model_.carrying else None
        return frame, self.model_.carried(values, earlier_values(values, visits) if visits else None)


def _carried(
    training: Training, earlier: Matrix | None, *, only_constants: bool
) -> tuple[Carrying | None, Training, Training]:
    """How ``earlier`` values fill gaps; the rows with what those make known; and the rows with every fill."""
    if earlier is None or not (carrying := Carrying.fit(training, earlier, only_constants=only_constants)):
        return None, training, training
    known, filled = carrying.known(training.values, earlier), carrying.fill(training.values, earlier)
    return carrying, replace(training, values=known), replace(training, values=filled)
