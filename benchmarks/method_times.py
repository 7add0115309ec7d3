"""CPU seconds for each named method to fit, and then to fill or score the same rows, on one core.

python benchmarks/method_times.py [imputer] [selector] [cleaner] [model]

A stage that needs the outcome is timed within a logistic `Classifier`, whose inner folds refit it.
"""

import sys

import numpy as np
import pandas as pd
from common import DATA, timed

import suture

ARRHYTHMIA = DATA / "arrhythmia.csv"


def blanked(table):
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.1)


def synthetic(rows):
    """25 correlated numbers, 5 categories and an outcome."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(rows, 6))
    table = pd.DataFrame(factors @ rng.normal(size=(6, 30)) + rng.normal(size=(rows, 30)))
    for column in range(5):
        table[column] = pd.qcut(table[column], 3, labels=["low", "middle", "high"])
    return blanked(table.rename(columns=str)), factors[:, 0] + rng.logistic(size=rows) > 1


def seconds(method, X, y):
    settings = {"n_jobs": 1, "random_state": 0}
    if method.stage == "imputer" and "outcome" not in method.needs:
        return timed(suture.Imputer(method.name, **settings).fit_transform, X)[1].cpu
    stage = "estimator" if method.stage == "model" else method.stage
    model = suture.Classifier(**{"estimator": "logistic", stage: method.name}, **settings)
    return timed(lambda: model.fit(X, y).predict_proba(X))[1].cpu


def main():
    tables = {f"{rows:,} x 30": synthetic(rows) for rows in (300, 10_000, 100_000)}
    if ARRHYTHMIA.exists():
        wide = pd.read_csv(ARRHYTHMIA)
        tables["452 x 280"] = blanked(wide.drop(columns="class")), wide["class"] != 1
    print(f"| Stage | Method | {' | '.join(tables)} |\n|---|---|{'---:|' * len(tables)}")
    for stage in sys.argv[1:] or ["imputer", "selector", "cleaner", "model"]:
        for method in suture.list_methods(stage).itertuples():
            seconds(method, *synthetic(100))  # Compiles the kernels.
            cells = " | ".join(f"{seconds(method, *table):.2f}" for table in tables.values())
            print(f"| {stage} | `{method.name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
