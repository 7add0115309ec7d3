"""Bias and coverage of ordinal, count and weighted models with gaps: python benchmarks/pooling_families.py

Give the repeats and the rows, and then perhaps a word of the designs' names. Each truth is the fit to a
complete population of 400,000. About 35% of `x` is blank, at random given the outcome, `z` and the weight.
"""

import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import suture

POPULATION, DRAWS, UNITS = 400_000, 5, 40


class Design(NamedTuple):
    """``outcome`` gives the columns for a score, and ``chance`` says how likely a row is to be sampled."""

    formula: str
    outcome: Callable
    model: str | None = None
    chance: Callable | None = None
    slope_in_stratum: float = 0.6
    is_clustered: bool = False


def grades(score, rng, spread=1.0):
    return {"y": np.digitize(score + spread * rng.logistic(size=len(score)), [-1.5, 0, 0.5, 2])}


def unequal_odds(score, rng):
    return grades(score, rng, np.exp(0.4 * score))


def counts(score, rng, frailty=1.0):
    years = rng.uniform(0.3, 3, len(score))
    return {"y": rng.poisson(years * np.exp(score - 0.7) * frailty), "years": years}


def overdispersed(score, rng):
    return counts(score, rng, rng.exponential(size=len(score)))


def many_zeros(score, rng):
    return counts(score, rng, 2 * (rng.random(len(score)) < 0.5))


def numbers(score, rng):
    return {"y": score + rng.normal(size=len(score))}


def events(score, rng):
    return {"y": (rng.random(len(score)) < expit(score - 2.5)).astype(int)}


def follow_up(score, rng):
    death, end = rng.exponential(20 * np.exp(-score)), rng.uniform(1, 5, len(score))
    return {"y": (death < end).astype(int), "years": np.minimum(death, end)}


def by_stratum(people, rng):
    return np.where(people["stratum"], 6, 1)


def by_case(people, rng):
    return np.where(people["y"], 6, 1)


def by_outcome(people, rng):
    return expit(1.2 * (people["y"] > people["y"].mean()) + 0.5 * rng.normal(size=len(people)) - 2)


def by_stratum_and_chance(people, rng):
    return np.exp(1.2 * people["stratum"] + 0.8 * rng.normal(size=len(people)))


def by_all(people, rng):
    return expit(0.5 * people["y"] - 0.3 * people["x"] * people["y"] + people["stratum"] - 1).clip(0.05)


PLAIN, RATE, COX = "y ~ x + z", "y ~ x + z + offset(log(years))", "Surv(years, y) ~ x + z"
DESIGNS = {
    "Ordinal": Design(PLAIN, grades, "ordinal"),
    "Ordinal, odds not proportional": Design(PLAIN, unequal_odds, "ordinal"),
    "Ordinal, 40 clusters": Design(PLAIN, grades, "ordinal", is_clustered=True),
    "Counts, Poisson": Design(RATE, counts),
    "Counts, overdispersed": Design(RATE, overdispersed),
    "Counts, half always 0": Design(RATE, many_zeros),
    "Weighted linear, slope differs by stratum": Design(PLAIN, numbers, None, by_stratum, -0.4),
    "Weighted linear, noisy weights": Design(PLAIN, numbers, None, by_stratum_and_chance, -0.4),
    "Weighted linear, sampled by outcome and x": Design(PLAIN, numbers, None, by_all),
    "Weighted linear, 40 sampling units": Design(PLAIN, numbers, None, by_stratum, -0.4, True),
    "Weighted logistic, case-control": Design(PLAIN, events, None, by_case),
    "Weighted ordinal, sampled by outcome": Design(PLAIN, grades, "ordinal", by_outcome),
    "Weighted counts, slope differs by stratum": Design(RATE, overdispersed, None, by_stratum, -0.4),
    "Weighted Cox, cases oversampled": Design(COX, follow_up, None, by_case),
}


def population(design, rows, units, rng):
    unit, z, stratum = rng.integers(units, size=rows), rng.normal(size=rows), rng.random(rows) < 0.2
    shared = design.is_clustered * 0.5 * rng.normal(size=(2, units))[:, unit]
    x = 0.4 * z + rng.normal(size=rows) + shared[0]
    score = np.where(stratum, design.slope_in_stratum, 0.6) * x + 0.4 * z + shared[1]
    return pd.DataFrame({"unit": unit, "stratum": stratum, "x": x, "z": z, **design.outcome(score, rng)})


def sample(design, rows, rng):
    people = population(design, 10 * rows, UNITS, rng)
    chance = np.asarray(design.chance(people, rng) if design.chance else np.ones(len(people)), float)
    chance = np.minimum(0.1 * chance / chance.mean(), 1)
    is_drawn = rng.random(len(people)) < chance
    return people.assign(w=1 / chance)[is_drawn].reset_index(drop=True)


def with_gaps(table, rng):
    leaning = 1.2 * (table["y"] > table["y"].mean()) + 0.4 * table["z"] + 0.5 * np.log(table["w"])
    return table.assign(x=table["x"].mask(rng.random(len(table)) < expit(leaning - leaning.mean() - 0.7)))


def pooled(design, table, seed=0, *, is_sample=True):
    return suture.pool_formula(
        table,
        design.formula,
        model=design.model,
        auxiliary=[],
        weights="w" if design.chance and is_sample else None,
        groups=table["unit"].to_numpy() if design.is_clustered and is_sample else "none",
        trust=True,
        draws=DRAWS,
        random_state=seed,
    )


def main(repeats=200, rows=600, word=""):
    warnings.simplefilter("ignore")
    print("| Design | True slope of x | Bias of x, z | Coverage of x, z | Complete cases |", end="")
    print(" Before the gaps | Proportional odds rejected |\n" + "|---" * 7 + "|")
    for name, design in DESIGNS.items():
        if word not in name:
            continue
        rng = np.random.default_rng(0)
        everybody = population(design, POPULATION, POPULATION // 10, rng)
        truth = pooled(design, everybody, is_sample=False).table().loc[["x", "z"], "estimate"]
        found, rejected = [], []
        for seed in range(int(repeats)):
            whole = sample(design, int(rows), rng)
            estimates = pooled(design, with_gaps(whole, rng), seed)
            own = estimates.table().loc[["x", "z"]]
            own = own.join(pooled(design, whole).table().add_prefix("whole_"))
            kinds = ("", "complete_", "whole_")
            covers = [truth.between(own[f"{kind}low"], own[f"{kind}high"]) for kind in kinds]
            found.append(np.concatenate([own["estimate"] - truth, *covers]))
            if estimates.proportionality is not None:
                rejected.append(estimates.proportionality["p_value"].iloc[-1] < 0.05)
        x, z, *shares = np.mean(found, axis=0)
        print(
            f"| {name} | {truth['x']:.2f} | {x:+.3f}, {z:+.3f} |",
            "{:.1%}, {:.1%} | {:.0%}, {:.0%} | {:.1%}, {:.1%} |".format(*shares),
            f"{np.mean(rejected):.1%} |" if rejected else "|",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
