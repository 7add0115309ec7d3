"""The leak checks on numeric outcomes: python benchmarks/number_leaks.py

Each public task gets its dropped columns back, and then, one at a time, a planted leak or an honest baseline.
"""

import json

import numpy as np
import pandas as pd
from common import DATA

import suture
from suture.validation.cohort import CohortOptions, examine_cohort

BASELINES = (0.9, 0.95, 0.98, 0.99)


def planted(y, other, rng):
    """Columns made from the outcome, with slips in a hundredth of the rows, by name."""
    made = {
        "another unit": (y * 88.4).round(),
        "logarithm": np.log(y + 1).round(3),
        "rounded": (y / y.std() * 2).round(),
        "three bands": pd.cut(y.rank(), 3, labels=["b", "c", "a"]).astype(object),
        "above the median": (y > y.median()).astype(float),
        "blank when high": other.where(y <= y.median()),
        "ratio to a column": (1000 * y / other**2).round(5),
        "sum with a column": y + other,
    }
    for name, cells in made.items():
        yield name, cells.where(rng.random(len(y)) > 0.01, rng.permutation(cells.to_numpy()))


def baseline(y, correlation, rng):
    """An earlier measurement, which has the outcome's own values in a somewhat different order."""
    from scipy.stats import norm

    scores = norm.ppf(y.rank() / (len(y) + 1))
    earlier = correlation * scores + np.sqrt(1 - correlation**2) * rng.normal(size=len(y))
    return np.sort(y)[earlier.argsort().argsort()]


def main():
    rng, found = np.random.default_rng(0), {}
    print("| Task | Left out | Suspects |\n|---|---|---|")
    for name, task in json.loads((DATA / "outcomes.json").read_text())["numbers"].items():
        reading = suture.ReadOptions(missing=task["missing_codes"])
        cohort = examine_cohort(DATA / task["file"], CohortOptions(task["target"]), reading)
        left_out, suspects = (", ".join(own) for own in (cohort.leaks.left_out, cohort.leaks.suspects))
        print(f"| {name} | {left_out} | {suspects} |", flush=True)
        rows = np.flatnonzero(cohort.outcome.known)[:1_000]
        frame = cohort.predictors.iloc[rows, :8].drop(columns=task["drop"], errors="ignore")
        y = cohort.table.frame[task["target"]].iloc[rows].astype(float)
        frame["other"] = rng.normal(170, 15, len(y)).round(1)
        honest = ((f"honest, r = {r}", baseline(y, r, rng)) for r in BASELINES)
        for kind, cells in (*planted(y, frame["other"], rng), *honest):
            leaks = suture.find_leaks(frame.assign(new=cells), y, suture.Outcome.of(y, continuous=True))
            others = len(leaks.left_out.keys() - {"new"})
            found.setdefault(kind, []).append(("new" in leaks.left_out, "new" in leaks.suspects, others))
    print("\n| Added column | Tasks | Left out | Suspect | Others left out |\n|---|---|---|---|---|")
    for kind, results in found.items():
        print(f"| {kind} | {len(results)} | {' | '.join(map(str, np.sum(results, axis=0)))} |")


if __name__ == "__main__":
    main()
