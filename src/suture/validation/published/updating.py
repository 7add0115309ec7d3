"""What each step of updating an equation would gain, by cross-validation, and the equation after it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.parallel import parallel_map
from suture.base.privacy import FEWEST_PATIENTS
from suture.engines.linear import fit_linear
from suture.engines.losses import LogLoss
from suture.metrics.risks import calibration_intercept
from suture.outcomes import margins
from suture.sampling.folds import assign_folds, splits
from suture.tables.formula.equations import RiskEquation
from suture.tables.formula.expressions import cells_of
from suture.validation.diagnostics.disclosure import count_patients
from suture.validation.published.inputs import Inputs
from suture.validation.published.pooled import PooledRisks, has_log_odds
from suture.validation.splits import FOLDS

FEWEST_CASES = 10
_RIDGE = 1.0  # On standardised terms: enough to keep a coefficient finite where a term separates.
_Fit = Callable[[Matrix, Mask, Vector], Vector]


@dataclass(frozen=True, repr=False)
class Step:
    """One update. ``scored`` has each row's risk when it is fitted without that row, in the folds of
    ``before``.

    ``coefficients`` come from all rows, the intercept first. ``equation`` can be given as a risk again.
    """

    name: str
    coefficients: tuple[float, ...]
    equation: str
    scored: PooledRisks
    before: PooledRisks

    @cached_property
    def figures(self) -> pd.DataFrame:
        return self.scored.figures(["brier", "ici"])

    @cached_property
    def gains(self) -> pd.DataFrame:
        """Its figures less those of the risk as it is, with paired intervals."""
        names = ["brier", "auc", "net_benefit"]
        return pd.DataFrame([self.scored.difference(self.before, name) for name in names], names)

    def __repr__(self) -> str:
        return self.equation


def update_steps(equation: RiskEquation, inputs: Inputs, scored: PooledRisks, seed: int) -> dict[str, Step]:
    """A new intercept; a new slope too; and a new coefficient for each term. All are logistic regressions."""
    usable = has_log_odds(inputs.risks[0])
    if min(scored.outcome.take(usable).patients(scored.patients[usable]).values()) < FEWEST_CASES:
        return {}
    # Folds that matched in their share of events would hide the error of a new intercept.
    folds = assign_folds(np.zeros_like(scored.labels), scored.patients, FOLDS, np.random.default_rng(seed))
    before, log_odds = (
        replace(scored, folds=np.tile(folds, (len(scored.risks), 1))),
        special.logit(inputs.risks),
    )
    steps = [_step("intercept", before, lambda draw: log_odds[draw, :, None], [equation.log_odds], _shift)]
    if not np.isnan(scored.interval("calibration_slope").value):
        steps += [_step("slope", before, lambda draw: log_odds[draw, :, None], [equation.log_odds], _line)]
    if len(equation.columns) > 1:

        def terms(draw: int) -> Matrix:
            cells = cells_of(inputs.filled[draw], inputs.schema)
            return np.column_stack([one.expression.evaluate(cells, inputs.schema) for one in equation.terms])

        kept = np.array([_can_be_estimated(term, scored.patients) for term in terms(0).T])
        labels = [term.label for term, is_kept in zip(equation.terms, kept, strict=True) if is_kept]
        if len(labels) > 1:
            steps += [_step("refit", before, lambda draw: terms(draw)[:, kept], labels, _regression)]
    return {step.name: step for step in steps}


def advised_step(steps: dict[str, Step]) -> Step | None:
    """Going from the simplest, a step is taken where its Brier score is clearly below the best so far."""
    best: Step | None = None
    for step in steps.values():
        rival = best.scored if best else step.before
        least = margins.margin_of("brier", rival.interval("brier").value)
        if margins.side(step.scored.difference(rival, "brier"), least) < 0:
            best = step
    return best


def _step(
    name: str, before: PooledRisks, design: Callable[[int], Matrix], labels: list[str], fit: _Fit
) -> Step:
    """Fit and cross-validate in each imputation. A risk of 0 or 1 teaches nothing, and stays as it is."""
    event, parts = before.labels == before.rule.event, list(splits(before.folds[0]))

    def in_imputation(draw: int) -> tuple[Vector, Vector]:
        features = design(draw)
        is_finite = np.isfinite(features.sum(axis=1))
        weights, risks = before.weights[draw] * is_finite, before.risks[draw, :, before.rule.event].copy()

        def fitted(rows: Indices) -> Vector:
            rows = rows[weights[rows] > 0]
            return fit(features[rows], event[rows], weights[rows] / weights[weights > 0].mean())

        for train, test in parts:
            found, test = fitted(train), test[is_finite[test]]
            risks[test] = special.expit(found[0] + features[test] @ found[1:])
        return fitted(np.arange(len(event))), risks

    found, risks = map(np.array, zip(*parallel_map(in_imputation, range(len(before.risks))), strict=True))
    intercept, *slopes = coefficients = found.mean(axis=0).tolist()
    added = (
        f" {'-' if slope < 0 else '+'} {f'{abs(slope):.6g} * ' * (slope != 1)}{label}"
        for slope, label in zip(slopes, labels, strict=True)
    )
    text = f"expit({intercept:.6g}{''.join(added)})"
    return Step(name, tuple(coefficients), text, before.with_risks(risks), before)


def _shift(log_odds: Matrix, event: Mask, weights: Vector) -> Vector:
    shift = calibration_intercept(event, special.expit(log_odds[:, 0]), weights).value
    return np.array([np.nan_to_num(shift), 1.0])


def _line(log_odds: Matrix, event: Mask, weights: Vector) -> Vector:
    return _regression(log_odds, event, weights, 1e-6)


def _regression(terms: Matrix, event: Mask, weights: Vector, ridge: float = _RIDGE) -> Vector:
    centre, spread = terms.mean(axis=0), np.where(np.ptp(terms, axis=0) > 0, terms.std(axis=0), 1.0)
    line = fit_linear(
        (terms - centre) / spread, event.astype(np.int64), LogLoss(2), weights, ridge, None, 1e-9
    )
    slopes = line.slopes[:, 0] / spread
    return np.append(line.intercepts[0] - centre @ slopes, slopes)


def _can_be_estimated(term: Vector, patients: Indices) -> bool:
    """A term in which only a few patients differ from the rest would give their outcomes away."""
    return (
        bool(np.isfinite(term).all()) and count_patients(patients[term != np.median(term)]) >= FEWEST_PATIENTS
    )
