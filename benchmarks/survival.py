"""Survival curves against a known truth, where hazards are simple and where they are not.

python benchmarks/survival.py [accuracy|coverage] [STUDIES]

Each study fits on simulated patients and predicts 2,000 new ones. Error is the root mean squared distance
from the true risk at three times. Bias is the mean distance over the studies, at the time and in the half of
the first predictor where it is largest. Coverage is how often a cross-validated interval holds what the final
model achieves on new patients who are never lost.
"""

import sys
import warnings

import numpy as np
import pandas as pd

import suture
from suture.validation.held_out import HeldOut

TIMES = np.array([1.0, 3.0, 5.0])
GRID = np.linspace(0, 12, 241)
MIDDLES = (GRID[1:] + GRID[:-1]) / 2


def linear(x):
    return 0.07 * np.exp(x[:, :4] @ [0.7, -0.5, 0.4, 0.3])[:, None] * np.ones(len(MIDDLES))


def flat(x):
    return np.full((len(x), len(MIDDLES)), -np.log(0.7) / 5)


def crossing(x):
    """Surgery harms in the first year, and protects afterwards."""
    return linear(x) * np.where(x[:, :1] > 0, np.where(MIDDLES < 1, 2.0, 0.2), 1)


def interacting(x):
    return flat(x) * np.exp(1.8 * ((x[:, :1] > 0) & (x[:, 1:2] > 0.3)) + 0.5 * np.abs(x[:, 2:3]) - 0.8)


def rival(x):
    return 0.12 * np.exp(x[:, :3] @ [0.4, 0.5, -0.4])[:, None] * np.ones(len(MIDDLES))


def at_random(x, rng):
    return rng.uniform(1, 12, len(x))


def late_entry(x, rng):
    return np.where(x[:, 0] > 0, rng.uniform(1, 6, len(x)), rng.uniform(6, 12, len(x)))


def sick_leave(x, rng):
    return np.minimum(rng.exponential(8 * np.exp(-x[:, 0])), 12)


# Rows, columns, each cause's hazard, the censoring, and whether times are rounded up to whole years.
CASES = {
    "Proportional hazards": (500, 8, [linear], at_random, False),
    "No effect, and half entered late": (2_000, 4, [flat], late_entry, False),
    "The sickest are lost first": (2_000, 8, [linear], sick_leave, False),
    "Hazards that cross": (2_000, 8, [crossing], at_random, False),
    "A sharp interaction": (2_000, 8, [interacting], at_random, False),
    "A competing event": (2_000, 8, [linear, rival], at_random, False),
    "A competing event, yearly times": (2_000, 8, [linear, rival], at_random, True),
    "No effect in 300 columns": (150, 300, [flat], at_random, False),
}


def incidences(x, hazards):
    """Causes by rows by the steps of GRID: the chance that follow-up ends there, in that cause."""
    each = np.array([hazard(x) for hazard in hazards]) * np.diff(GRID)
    free = np.exp(-each.sum(axis=0).cumsum(axis=1))
    return -np.diff(free, prepend=1) * each / each.sum(axis=0)


def simulate(rows, columns, hazards, censoring, is_yearly, rng):
    x = rng.normal(size=(rows, columns))
    chances = incidences(x, hazards).transpose(1, 0, 2).reshape(rows, -1)
    drawn = (chances.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    cause, step = np.divmod(drawn, len(MIDDLES))
    time = np.where(cause < len(hazards), GRID[step] + rng.random(rows) * GRID[1], np.inf)
    lost = censoring(x, rng)
    if is_yearly:
        time, lost = np.ceil(time), np.floor(lost)
    status, competing = np.where(time <= lost, cause + 1, 0), 2 if len(hazards) > 1 else None
    return x, suture.Outcome.of(status, event=1, time=np.minimum(time, lost), competing=competing)


def errors(case, method, studies):
    squares, biases = [], []
    for seed in range(studies):
        rng = np.random.default_rng(seed)
        x, outcome = simulate(*case, rng)
        new = rng.normal(size=(2_000, x.shape[1]))
        truth = incidences(new, case[2])[0].cumsum(axis=1)[:, np.searchsorted(GRID[1:], TIMES - 1e-9)]
        distance = (
            suture.Survival(estimator=method, random_state=seed).fit(x, outcome).predict_risk(new, TIMES)
            - truth
        )
        squares.append((distance**2).mean())
        biases.append([distance[half].mean(axis=0) for half in (new[:, 0] > 0, new[:, 0] <= 0)])
    return np.sqrt(np.mean(squares)), np.abs(np.mean(biases, axis=0)).max()


def accuracy(studies=40):
    rows = {
        name: [*errors(case, "default", studies), *errors(case, "cox", studies)]
        for name, case in CASES.items()
    }
    table = pd.DataFrame(rows, ["Error", "Bias", "Cox's error", "Cox's bias"]).T
    print("| Case | " + " | ".join(table.columns) + " |\n" + "|---" * 5 + "|")
    for name, row in table.iterrows():
        print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in row) + " |")


def coverage(
    studies=300, rows=600, names=("auc", "uno_c", "brier", "calibration_slope", "observed_expected")
):
    print("| Case | " + " | ".join(names) + " |\n" + "|---" * (len(names) + 1) + "|")
    for name in ("Proportional hazards", "A competing event"):
        _, columns, hazards, censoring, _ = CASES[name]
        held = []
        for seed in range(studies):
            rng = np.random.default_rng(seed)
            x, outcome = simulate(rows, columns, hazards, censoring, False, rng)
            found = suture.evaluate(
                suture.Survival(), x, outcome.with_horizons(5), baseline=False, refit=True
            )
            new, truth = simulate(8_000, columns, hazards, lambda x, _: np.full(len(x), 12), False, rng)
            achieved = HeldOut.once(truth.with_horizons(5), found.final.predict_proba(new))
            low, high = found.figures.loc[list(names), ["low", "high"]].to_numpy().T
            values = np.array([achieved.estimate(one).value for one in names])
            held.append((low <= values) & (values <= high))
        print(
            f"| {name} | " + " | ".join(f"{share:.1%}" for share in np.mean(held, axis=0)) + " |", flush=True
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", suture.SutureWarning)
    parts = {part.__name__: part for part in (accuracy, coverage)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
        print()
