"""Moving a model's predictions to another cohort's."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.engines.spread import Spread
from suture.engines.stacking import Stacker, fit_stacker
from suture.estimators.card import Card, Update
from suture.estimators.chain import FittedChain, as_scores
from suture.estimators.learner import Learner
from suture.estimators.loading import estimator_of
from suture.estimators.model import PredictionModel
from suture.estimators.number_chains import calibrate_numbers
from suture.estimators.regrading import Regraded
from suture.outcomes import describe_counts
from suture.outcomes.continuous import EXPECTED
from suture.sampling.folds import assign_folds, splits
from suture.validation.held_out import FEWEST_CASES, HeldOut, as_saved
from suture.validation.splits import FOLDS

_OF_ORDER = ["auc", "harrell_c", "uno_c"]
_FEWEST_FOR_AN_INTERVAL = 30
_FLAT, _NEARLY_FLAT = 0.01, 0.25
_Updater = Callable[[Indices], tuple[FittedChain, Update]]


@dataclass(frozen=True)
class Recalibration:
    """The updated ``model``. ``scored`` has each row's outputs from an update fitted without it."""

    model: Learner
    update: Update
    scored: HeldOut
    figures: pd.DataFrame


def recalibrate(
    state: PredictionModel, card: Card, values: Matrix, before: HeldOut, seed: int
) -> Recalibration:
    """Update a model to the rows that it predicted ``before``. A small cohort moves a risk a little less."""
    _check_cases(before)
    outcome = before.outcome
    updates = _curve_updates if state.chain.curves else _BY_KIND.get(outcome.kind.name, _risk_updates)
    fit = updates(state, values, before)
    chain, update = fit(np.arange(len(values)))
    _check_signal(before, update)
    # Folds that matched in their numbers or grades would hide the error of the new intercepts.
    strata = np.zeros_like(outcome.labels) if outcome.kind.name in _BY_KIND else outcome.strata
    fold_of = assign_folds(strata, before.groups, FOLDS, np.random.default_rng(seed))
    risks, curves = (
        np.empty_like(before.risks),
        None if before.curves is None else np.empty_like(before.curves),
    )
    for train, test in splits(fold_of):
        risks[0, test], curve = replace(state, chain=fit(train)[0]).predict_curves(values[test])
        if curves is not None:
            curves[0, test] = curve
    after = replace(before, risks=risks, curves=curves, folds=fold_of[None])
    figures = after.figures()
    if outcome.event is not None and curves is None:  # An update keeps the order of a single risk.
        figures.update(before.figures(figures.index.intersection(_OF_ORDER).tolist()))
    card = replace(
        card,
        figures=as_saved(figures),
        by_horizon=after.saved_figures(),
        threshold=before.threshold,
        alone=None,
        updates=(*card.updates, update),
    )
    return Recalibration(
        estimator_of(replace(state, kind=card.kind, chain=chain, card=card)), update, after, figures
    )


def _risk_updates(state: PredictionModel, values: Matrix, before: HeldOut) -> _Updater:
    """A slope and an intercept on the log odds."""
    outcome, chain = before.outcome, state.chain
    scores = as_scores(replace(chain, calibration=None).predict(values))
    scores = chain.calibration.combine([scores]) if chain.calibration else scores

    def fit(rows: Indices) -> tuple[FittedChain, Update]:
        rows = rows[before.weights[0, rows] > 0]
        weights = before.weights[0, rows]
        stacker = fit_stacker(
            [scores[rows]], outcome.labels[rows], outcome.kind.loss(), weights / weights.mean()
        )
        slope, towards_event = float(stacker.weights[0]), -1 if outcome.event == 0 else 1
        update = Update(len(values), slope, tuple((towards_event * stacker.intercepts).tolist()))
        return replace(chain, calibration=_after(chain.calibration, stacker)), update

    return fit


def _curve_updates(state: PredictionModel, values: Matrix, before: HeldOut) -> _Updater:
    """A slope on each cause's log hazard ratios, and the cohort's own baseline hazard."""
    chain, curves, follow_up = state.chain, state.chain.curves, before.outcome.follow_up
    assert curves is not None and follow_up is not None
    log_ratios = curves.log_ratios(chain.prepared(values))

    def fit(rows: Indices) -> tuple[FittedChain, Update]:
        weights = before.case_weights[rows]
        updated = curves.recalibrated(log_ratios[rows], follow_up.take(rows), weights / weights.mean())
        slope = updated.calibration_slopes[0] / curves.calibration_slopes[0]
        return replace(chain, predictor=updated), Update(len(values), slope, ())

    return fit


def _grade_updates(state: PredictionModel, values: Matrix, before: HeldOut) -> _Updater:
    """A slope, and an intercept for each step."""
    earlier = replace(state.chain, steps=())

    def fit(rows: Indices) -> tuple[FittedChain, Update]:
        weights = before.weights[0, rows]
        updated = Regraded.fit(earlier, before.risks[0, rows], before.labels[rows], weights / weights.mean())
        update = Update(len(values), float(updated.odds.slopes[0]), tuple(updated.odds.cuts.tolist()))
        return FittedChain(state.chain.steps, updated), update

    return fit


def _number_updates(state: PredictionModel, values: Matrix, before: HeldOut) -> _Updater:
    """A slope and an intercept, and the intervals that the errors after them call for."""
    chain, predicted, observed = state.chain, before.risks[0][:, [EXPECTED]], before.outcome.target
    assert chain.spread is not None
    normal, shares = chain.spread.gaps.normal, 1 / np.bincount(before.patients)[before.patients]

    def fit(rows: Indices) -> tuple[FittedChain, Update]:
        weights = before.weights[0, rows] / before.weights[0, rows].mean()
        line = calibrate_numbers(predicted[rows], observed[rows], weights)[0]
        expected = line.combine([predicted[rows]])[:, 0]
        spread = Spread.fit(normal, values[rows], expected, observed[rows], weights, shares[rows])
        update = Update(len(values), float(line.weights[0]), tuple(line.intercepts.tolist()))
        return replace(chain, calibration=_after(chain.calibration, line), spread=spread), update

    return fit


_BY_KIND = {"ordinal": _grade_updates, "continuous": _number_updates}


def _after(earlier: Stacker | None, later: Stacker) -> Stacker:
    """One calibration that does both."""
    if earlier is None:
        return later
    return Stacker(later.weights * earlier.weights, later.weights * earlier.intercepts + later.intercepts)


def _check_signal(held_out: HeldOut, update: Update) -> None:
    """An update keeps the order of the predictions, so it could only flatten those that miss the outcome."""
    kind = held_out.outcome.kind
    signal = kind.signal(held_out.figures([kind.leading[0], "calibration_slope"]))
    if signal < 0:
        finding = (
            f"The model runs backwards here: it is clearly worse than chance. {kind.remedy_for_reversal}"
        )
    elif update.slope < (_FLAT * kind.has_classes if signal else _NEARLY_FLAT):
        finding = "The model hardly tells these patients apart. Check each column's unit and coding."
    else:
        return
    raise SutureError(
        f"{finding} An update would give everybody about the same {kind.output_word}, so none was saved. "
        f"Leave out {Setting('recalibrate', True)} for a report of the model as it is."
    )


def _check_cases(held_out: HeldOut) -> None:
    cases, has_classes = held_out.outcome.patients(held_out.groups), held_out.outcome.kind.has_classes
    if min(cases.values()) < (FEWEST_CASES if has_classes else _FEWEST_FOR_AN_INTERVAL):
        needed = (
            f"each class needs {FEWEST_CASES}" if has_classes else f"intervals need {_FEWEST_FOR_AN_INTERVAL}"
        )
        raise SutureError(
            f"There are too few patients to recalibrate: {describe_counts(cases)}, and {needed}. "
            f"Leave out {Setting('recalibrate', True)} to validate the model as it is."
        )
