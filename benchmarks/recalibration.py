"""Recalibrating a number and a scale, against a known truth: python benchmarks/recalibration.py

A default model learns from 2,000 rows. It is updated to 40 small and 10 large cohorts of another population,
with weaker effects and a shifted outcome. "Stated" is the updates' mean cross-validated figure, and "true" is
their mean on 5,000 more rows of that population. A fifth of the cells are missing.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

import suture
from suture.validation.held_out import HeldOut

SLOPES, CUTS = np.array([1, 0.7, -0.5, 0]), np.array([1.5, 0, -1.5])


def normal(x, is_other, rng):
    return 0.6**is_other * x @ SLOPES + is_other + 1.5**is_other * rng.normal(size=len(x))


def skewed(x, is_other, rng):
    return np.exp(0.4 * normal(x, is_other, rng))


def graded(steps, rng):
    return (rng.random((len(steps), 1)) < expit(steps)).sum(axis=1)


def proportional(x, is_other, rng):
    return graded(0.6**is_other * (x @ SLOPES)[:, None] + CUTS + is_other * np.array([0.2, 1, 0.4]), rng)


def not_proportional(x, is_other, rng):
    """The last column draws the steps together or apart."""
    steps = 0.6**is_other * (x @ SLOPES)[:, None] + CUTS * np.exp(0.6 * x[:, 3:])
    return graded(steps + 0.5 * is_other, rng)


def cohort(truth, rows, is_other, rng):
    x = rng.normal(size=(rows, 4))
    table = pd.DataFrame(x, columns=list("abcd")).mask(rng.random(x.shape) < 0.2)
    return table.assign(y=truth(x, is_other, rng)).dropna(subset=list("abcd"), how="all")


def study(truth, is_scale):
    rng, kind = np.random.default_rng(0), {"ordered": True} if is_scale else {}
    first, more = cohort(truth, 2000, False, rng), cohort(truth, 5000, True, rng)
    learner = (suture.Classifier if is_scale else suture.Regressor)(random_state=0, trust=True)
    model = learner.fit(first.drop(columns="y"), suture.Outcome.of(first["y"], **kind))
    names = ["rps"] if is_scale else ["rmse", "coverage"]

    def true(one):
        outputs = one.model_.predict(more.drop(columns="y").to_numpy())
        held_out = HeldOut.once(suture.Outcome.of(more["y"], **kind), outputs)
        return [held_out.estimate(name).value for name in names]

    before, reading = true(model), suture.ReadOptions(trust="y")
    for rows in (32, 1000):
        cohorts = (cohort(truth, rows, True, rng) for _ in range(40 if rows < 1000 else 10))
        updates = [
            suture.validate(model, one, recalibrate=True, reading=reading).recalibration for one in cohorts
        ]
        stated = np.mean([one.figures.loc[names, "value"] for one in updates], axis=0)
        after = np.mean([true(one.model) for one in updates], axis=0)
        for name, *figures in zip(names, before, stated, after, strict=True):
            print(f"| {truth.__name__} | {rows} | {name} |", " | ".join(f"{one:.3f}" for one in figures), "|")


if __name__ == "__main__":
    print("| Truth | Rows | Figure | As it was | Stated | True |\n|---|---|---|---|---|---|")
    for truth in (normal, skewed, proportional, not_proportional):
        study(truth, truth in (proportional, not_proportional))
