"""Whether a points score's risks hold for new patients, where the true risks are known.

Thirty correlated columns, of which five matter, with a fifth of the cells missing. "Strained" has a step, a U
and an interaction in place of straight lines. Each figure is a mean over the tables, or for the slope a
median.
"""

import numpy as np
import pandas as pd
from common import timed
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import suture

TABLES, NEW, HORIZON = 20, 4_000, 2.0


def simulate(rows, truth, kind, rng):
    x = 0.85 * rng.normal(size=(rows, 30)) + 0.5 * rng.normal(size=(rows, 1))
    table = pd.DataFrame(x.round(2)).add_prefix("x").mask(rng.random(x.shape) < 0.2)
    score = x[:, :5] @ [0.7, -0.5, 0.4, 0.3, 0.2] - 1
    if truth == "strained":
        score = 1.5 * (x[:, 0] > 0.8) + 0.5 * x[:, 1] ** 2 + 0.5 * x[:, 2] * (1 + x[:, 3]) - 2
    if kind == "yes/no":
        return table, rng.random(rows) < expit(score), expit(score)
    own, other = 0.3 * np.exp(score), 0.2 * np.exp(x[:, 5] / 2) * (kind == "competing") + 1e-12
    times = rng.exponential(size=(3, rows)) / [own, other, np.full(rows, 0.15)]
    status = np.array(["event", "other", "lost"])[times.argmin(axis=0)]
    competing = ["other"] * (kind == "competing")
    outcome = suture.Outcome.of(
        status, time=times.min(axis=0), event="event", competing=competing, horizon=HORIZON
    )
    return table, outcome, own / (own + other) * -np.expm1(-HORIZON * (own + other))


def measure(rows, truth, kind, seed):
    rng = np.random.default_rng(seed)
    (table, outcome, _), (new, _, true) = (simulate(size, truth, kind, rng) for size in (rows, NEW))
    model, seconds = timed(suture.Classifier(estimator="points", random_state=0).fit, table, outcome)
    risks = model.predict_proba(new)[:, 1]
    line = LogisticRegression(C=1e6).fit(
        np.tile(logit(risks), 2)[:, None], np.repeat([1, 0], NEW), np.append(true, 1 - true)
    )
    error = np.abs(pd.Series(true - risks).groupby(risks).transform("mean")).mean()
    return line.coef_.item(), true.mean() / risks.mean(), error, seconds.cpu


def main():
    print("| Outcome | Truth | Rows | Slope | Observed/expected | Error of a total's risk | Seconds a fit |")
    print("|---|---|---|---|---|---|---|")
    for kind in ("yes/no", "follow-up", "competing"):
        for truth in ("linear", "strained"):
            for rows in (200, 2_000):
                found = np.array([measure(rows, truth, kind, seed) for seed in range(TABLES)])
                slope, (ratio, error, seconds) = np.median(found[:, 0]), found[:, 1:].mean(axis=0)
                cells = f"{rows:,} | {slope:.2f} | {ratio:.2f} | {error:.3f} | {seconds:.2f}"
                print(f"| {kind} | {truth} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
