"""Exact relations: false finds, the search's speed, and the coverage of pooled estimates that rest on them.

python benchmarks/relations.py [STUDIES]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import timed

import suture
from suture.relations.search import find_relations
from suture.tables.matrix.encoding import encode, infer_schema

ROWS, DRAWS = 400, 5
ITEMS, LEVELS = ["q1", "q2", "q3", "q4"], ["b", "c"]


def unrelated(rows, columns, rng, sparse=False):
    """Rounded numbers, counts and yes/nos that follow three factors, some closely. A fifth is blank."""
    loadings = rng.uniform(0, 0.97, columns) * rng.choice([-1, 1], columns)
    scores = rng.normal(size=(rows, 3))[:, rng.integers(0, 3, columns)] * loadings
    scores += rng.normal(size=scores.shape) * np.sqrt(1 - loadings**2)
    edges = rng.uniform(1.2, 2.5, columns) if sparse else rng.uniform(-1, 1.5, columns)
    kinds = (50 + 10 * scores).round(), np.exp(scores).round(1), (2 * (scores - edges)).round().clip(0)
    values = np.choose(rng.integers(2 * sparse, 4, columns), [*kinds, scores > edges])
    return pd.DataFrame(np.where(rng.random(values.shape) < 0.2, np.nan, values)).add_prefix("x")


def search(table):
    schema = infer_schema(table)[0]
    relations, seconds = timed(find_relations, encode(table, schema), schema)
    return relations.describe(schema), seconds.cpu


def false_finds():
    print("| Table | Tables | With a find | Finds | Seconds a search |\n|---|---|---|---|---|")
    small = [(rows, 20, False, 100) for rows in (25, 60)]
    large = [(300, 60, False, 20), (300, 60, True, 20), (100, 2000, False, 1), (1000, 2000, False, 1)]
    for rows, columns, sparse, count in [*small, *large, (1000, 500, True, 1), (1_000_000, 12, False, 1)]:
        found = [search(unrelated(rows, columns, np.random.default_rng(at), sparse)) for at in range(count)]
        finds, seconds = [len(words) for words, _ in found], np.mean([seconds for _, seconds in found])
        name = f"{rows:,} by {columns:,}{', sparse' * sparse}"
        print(f"| {name} | {count} | {np.count_nonzero(finds)} | {sum(finds)} | {seconds:.3f} |", flush=True)


def blanked(table, groups, rng):
    """Each group of columns is blank in its own rows, more often where the outcome is high."""
    chance = 0.4 * table["y"].rank(pct=True)
    for columns in groups:
        table.loc[rng.random(ROWS) < chance, columns] = np.nan
    return table


def body(rng):
    height = rng.normal(170, 9, ROWS).round()
    weight = (27 * np.exp(rng.normal(0, 0.15, ROWS)) * (height / 100) ** 2).round(1)
    bmi = (weight / (height / 100) ** 2).round(1)
    table = pd.DataFrame({"height": height, "weight": weight, "bmi": bmi, "obese": 1.0 * (bmi >= 30)})
    table["y"] = 0.15 * bmi + rng.normal(size=ROWS)
    groups = [["weight", "bmi", "obese"], ["height", "bmi"], ["weight", "height"]]
    return blanked(table, groups, rng), "y ~ bmi", {"bmi": 0.15}


def one_hot(rng):
    table = pd.DataFrame(np.eye(3)[rng.choice(3, ROWS, p=[0.5, 0.3, 0.2])], columns=["a", *LEVELS])
    table["y"] = table[LEVELS] @ [0.7, -0.7] + rng.normal(size=ROWS)
    return blanked(table, [["a", *LEVELS], ["a", "b"], ["c"]], rng), "y ~ b + c", {"b": 0.7, "c": -0.7}


def total(rng):
    scores = 1.4 + rng.normal(0, 0.5, (ROWS, 1)) + rng.normal(0, 0.8, (ROWS, 4))
    table = pd.DataFrame(scores.round().clip(0, 3), columns=ITEMS)
    table["total"] = table.sum(axis=1)
    table["y"] = 0.2 * table["total"] + 0.4 * table["q1"] + rng.normal(size=ROWS)
    groups = [ITEMS, ["q1", "total"], ["q3", "total"]]
    return blanked(table, groups, rng), "y ~ total + q1", {"total": 0.2, "q1": 0.4}


def coverage(studies):
    print(f"\n| Term, in {studies} studies | Bias | Coverage of 95% intervals |\n|---|---|---|")
    for simulate in (body, one_hot, total):
        fits = []
        for study in range(studies):
            table, formula, truth = simulate(np.random.default_rng(study))
            fit = suture.pool_formula(
                table, formula, draws=DRAWS, trust=True, random_state=study, n_jobs=1
            ).table()
            fits.append(fit.iloc[1:][["estimate", "low", "high"]].to_numpy())
        for (term, true), (estimate, low, high) in zip(
            truth.items(), np.transpose(fits, (1, 2, 0)), strict=True
        ):
            covered = ((low <= true) & (true <= high)).mean()
            print(f"| {term} | {estimate.mean() / true - 1:+.1%} | {covered:.1%} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    false_finds()
    coverage(int(sys.argv[1]) if len(sys.argv) > 1 else 500)
