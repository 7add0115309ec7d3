"""The next test for a number, against a known truth: python benchmarks/narrowing.py

Eight correlated normal predictors give the outcome. A default `Regressor` learns from 2,000 rows with a
fifth of their cells missing, and advises 300 patients who each lack four values. Each test's true narrowing
of the 90% interval comes from the true distributions, by nested simulation. "Shown" is the narrowing of the
model's own interval once the patient's true value is entered.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri
from scipy.stats.qmc import MultivariateNormalQMC

import suture

COLUMNS = list("abcdefgh")
COVARIANCE = 0.5 ** np.abs(np.subtract.outer(range(8), range(8)))
SLOPES = np.array([1, 0.8, 0, -0.9, 0.3, 0, 0.7, 0.2])
COSTS = dict(zip(COLUMNS, [4, 1, 1, 2, 1, 1, 1, 1], strict=True))
TRUTHS = {
    "Linear": lambda x, noise: x @ SLOPES + noise,
    "Skewed": lambda x, noise: np.exp(0.35 * (x @ SLOPES + noise)),
    "A U shape and an interaction": lambda x, noise: (
        x @ SLOPES + 0.8 * x[..., 2] ** 2 + 0.8 * x[..., 0] * x[..., 5] + noise
    ),
}


def true_width(truth, rows, noise):
    """The mean width of the true 90% interval of ``rows``, which have the same gaps."""
    gaps = np.isnan(rows[0])
    pull = np.linalg.solve(COVARIANCE[~gaps][:, ~gaps], COVARIANCE[~gaps][:, gaps])
    root = np.linalg.cholesky(COVARIANCE[gaps][:, gaps] - COVARIANCE[gaps][:, ~gaps] @ pull)
    full = np.repeat(rows[:, None], len(noise), axis=1)
    full[..., gaps] = (rows[:, ~gaps] @ pull)[:, None] + noise[:, : gaps.sum()] @ root.T
    return np.diff(np.quantile(truth(full, noise[:, -1]), [0.05, 0.95], axis=1), axis=0).mean()


def true_narrowing(truth, row, noise):
    """For each column; NaN where it is known."""
    known, now = ~np.isnan(row), true_width(truth, row[None], noise)
    pull = np.linalg.solve(COVARIANCE[known][:, known], COVARIANCE[known])
    means, variances = row[known] @ pull, np.diag(COVARIANCE - COVARIANCE[:, known] @ pull)
    found = np.full(len(row), np.nan)
    for column in np.flatnonzero(~known):
        rows = np.tile(row, (25, 1))
        rows[:, column] = means[column] + variances[column] ** 0.5 * ndtri((np.arange(25) + 0.5) / 25)
        found[column] = 1 - true_width(truth, rows, noise) / now
    return found


def study(truth, *, estimator="default", costs=None, sicker_are_tested=False):
    rng = np.random.default_rng(0)
    x, new = (rng.multivariate_normal(np.zeros(8), COVARIANCE, size) for size in (2000, 300))
    y = truth(x, rng.normal(size=len(x)))
    chance = expit(-1.7 - (y - y.mean()) / y.std())[:, None] if sicker_are_tested else 0.2
    table = pd.DataFrame(np.where(rng.random(x.shape) < chance, np.nan, x), columns=COLUMNS)
    model = suture.Regressor(estimator=estimator, random_state=0, trust=True).fit(table, y)
    gapped = np.where(rng.permuted(np.tile(np.arange(8) < 4, (len(new), 1)), axis=1), np.nan, new)
    advice = suture.predict(model, pd.DataFrame(gapped, columns=COLUMNS), costs=costs).predictions
    noise = MultivariateNormalQMC(np.zeros(5), seed=rng).random(2048)
    true = np.array([true_narrowing(truth, row, noise) for row in gapped])
    named = pd.Index(COLUMNS).get_indexer(advice["next_test"])
    rows = np.flatnonzero(named >= 0)
    at = rows, named[rows]
    worth = true / np.array([*(costs or dict.fromkeys(COLUMNS, 1)).values()])
    best = np.where((true > 0.05) | (true == np.nanmax(true, axis=1, keepdims=True)), worth, 0).max(axis=1)
    gapped[at] = new[at]
    after = np.diff(model.predict_interval(pd.DataFrame(gapped[rows], columns=COLUMNS))).sum()
    return {
        "Advised": len(rows) / len(new),
        "Best, or within a fifth of it": np.mean(worth[at] >= 0.8 * best[rows]),
        "Stated": advice["next_test_narrowing"].mean(),
        "True": true[at].mean(),
        "Shown": 1 - after / (advice["prediction_high"] - advice["prediction_low"])[rows].sum(),
        "True, of the best test": np.nanmax(true[rows], axis=1).mean(),
        "True, of a random test": np.nanmean(true[rows]),
        "None needed, but one gives 10%": np.mean((named < 0) & (np.nanmax(true, axis=1) > 0.1)),
    }


def main():
    found = {name: study(truth) for name, truth in TRUTHS.items()}
    found["Linear, by ridge regression"] = study(TRUTHS["Linear"], estimator="ridge")
    found["Linear, with costs"] = study(TRUTHS["Linear"], costs=COSTS)
    found["Linear; the sicker were tested"] = study(TRUTHS["Linear"], sicker_are_tested=True)
    print("| Truth |", " | ".join(found["Linear"]), "|\n|" + "---|" * (len(found["Linear"]) + 1))
    for name, figures in found.items():
        print(f"| {name} |", " | ".join(f"{share:.0%}" for share in figures.values()), "|")


if __name__ == "__main__":
    main()
