"""How often the 95% interval of each figure holds its value in the population.

python benchmarks/figure_coverage.py [fixed] [weighted] [evaluate]

"fixed" scores a given model on plain samples, and "weighted" on samples that were drawn with chances that
depend on the outcome. In "evaluate" the truth is the final model's figure, on 30,000 fresh patients.
"""

import sys
import warnings
from contextlib import suppress
from functools import cache

import numpy as np
from scipy.special import expit

import suture
from suture.tables.matrix.schema import Schema
from suture.validation.held_out import HeldOut

POPULATION, FRESH = 1_000_000, 30_000
NUMBERS = ["normal", "gamma", "log-normal"]
CALLS = ["sensitivity", "specificity", "precision", "kappa", "net_benefit"]
RISKS = ["auc", "brier", "log_loss", "calibration_slope", "calibration_intercept"]
FIGURES = {
    "continuous": ["r_squared", "rmse", "mae", "calibration_slope", "calibration_intercept", "coverage"],
    "ordinal": ["c_index", "rps", "calibration_slope", "calibration_intercept"],
    "binary": [*RISKS, *CALLS],
    "survival": ["auc", "brier", "calibration_slope", "harrell_c", "uno_c", "observed_expected"],
}


@cache
def population(name):
    """The predictors, the outcome, a given model's predictions, and whose outcome is high."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(POPULATION, 3))
    score, noise = X @ [0.8, 0.6, 0], rng.normal(size=POPULATION)
    if name in NUMBERS:
        mean = 5 + score if name == "normal" else np.exp(0.6 * score)
        costs = mean * (rng.exponential(size=POPULATION) if name == "gamma" else np.exp(noise - 0.5))
        y = mean + noise if name == "normal" else costs
        ends = (mean - 1.64, mean + 1.64) if name == "normal" else (0.1 * mean, 3 * mean)
        return X, suture.Outcome.of(y), np.column_stack([mean, *ends]), y > np.quantile(y, 0.9)
    if name == "grades":
        y = np.digitize(score + rng.logistic(size=POPULATION), [-1, 0.5, 2])
        reached = expit(score[:, None] - [-np.inf, -1, 0.5, 2, np.inf])
        return X, suture.Outcome.of(y, ordered=True), -np.diff(reached), y == 3
    time, risk = rng.exponential(np.exp(2.3 - score)), -np.expm1(-np.exp(score - 2.3))
    if name == "event":
        return X, suture.Outcome.of(time < 1), np.column_stack([1 - risk, risk]), time < 1
    loss = rng.exponential(2 * np.exp(-0.5 * X[:, 0] * (name == "dependent censoring"))).clip(max=1.5)
    outcome = suture.Outcome.of(time < loss, time=np.minimum(time, loss), horizon=1)
    return X, outcome, np.column_stack([1 - risk, risk]), time < loss


def scored(outcome, predicted, X):
    if outcome.kind.is_censored:
        outcome = outcome.given(X, Schema.of_numbers(["a", "b", "c"], X))
    return HeldOut.once(outcome, predicted, threshold=0.2 if outcome.event else None)


@cache
def truth(name):
    X, outcome, predicted, _ = population(name)
    whole = scored(outcome, predicted, X)
    return [whole.estimate(figure).value for figure in FIGURES[outcome.kind.name]]


def holds(held_out, values):
    found = (held_out.interval(figure) for figure in FIGURES[held_out.outcome.kind.name])
    return [
        np.nan if np.isnan(one.low) else one.low <= value <= one.high
        for one, value in zip(found, values, strict=True)
    ]


def sampler(name, design):
    """It draws rows with replacement, and gives them with their weighted outcome."""
    X, outcome, _, is_high = population(name)
    chances = {
        "plain": np.ones(len(X)),
        "mild": np.exp(is_high + 0.3 * X[:, 1]),
        "case-control": np.where(is_high, 20.0, 1),
        "wild": np.exp(2 * is_high + 1.3 * X[:, 2]),
    }[design]
    edges = chances.cumsum()

    def draw(count, rng):
        rows = edges.searchsorted(edges[-1] * rng.random(count))
        return rows, outcome.take(rows).weighted(None if design == "plain" else 1 / chances[rows])

    return draw


def of_given_model(name, rows, outcome):
    X, _, predicted, _ = population(name)
    return holds(scored(outcome, predicted[rows], X[rows]), truth(name))


def of_evaluate(name, rows, outcome):
    X, whole, _, _ = population(name)
    method, fresh = outcome.kind.baseline.method, np.arange(FRESH)
    learner = (suture.Classifier if outcome.kind.has_classes else suture.Regressor)(
        estimator=method, trust=True
    )
    result = suture.evaluate(learner, X[rows], outcome, baseline=False, refit=True, repeats=2, n_jobs=1)
    final = HeldOut.once(whole.take(fresh), result.final.model_.predict(X[fresh]))
    return holds(result.scored, [final.estimate(figure).value for figure in FIGURES[outcome.kind.name]])


def table(study, cases, samples):
    names = list(dict.fromkeys(one for name, *_ in cases for one in FIGURES[population(name)[1].kind.name]))
    print(f"\n| Outcome | Sample | Rows | Samples | {' | '.join(names)} |\n{'|---' * (4 + len(names))}|")
    for name, design, count in cases:
        draw, rng, held = sampler(name, design), np.random.default_rng(1), []
        for _ in range(samples):
            with suppress(suture.SutureError):  # Refused, so no interval is stated.
                held.append(study(name, *draw(count, rng)))
        shares = dict(zip(FIGURES[population(name)[1].kind.name], np.nanmean(held, axis=0), strict=True))
        cells = (f"{shares[one]:.1%}" if one in shares else "" for one in names)
        print(f"| {name} | {design} | {count:,} | {len(held):,} | {' | '.join(cells)} |", flush=True)


def main(parts):
    warnings.simplefilter("ignore")
    plain = [(name, "plain", count) for name in [*NUMBERS, "grades"] for count in (100, 1_000)]
    designs = [("mild", 1_000), ("case-control", 1_000), ("wild", 1_000), ("mild", 200)]
    if "fixed" in parts:
        table(of_given_model, plain, 2_000)
    if "weighted" in parts:
        for names in (["normal", "gamma", "grades"], ["event", "follow-up", "dependent censoring"]):
            table(of_given_model, [(name, *design) for name in names for design in designs], 400)
    if "evaluate" in parts:
        weighted = [(name, "case-control", 1_000) for name in ("normal", "event")]
        table(of_evaluate, [*plain, *weighted], 200)


if __name__ == "__main__":
    main(sys.argv[1:] or ["fixed", "weighted", "evaluate"])
