"""CPU seconds for each imputer to fit and fill: python benchmarks/imputer_times.py [NAME ...]"""

import sys

import numpy as np
import pandas as pd
from common import DATA, timed

import suture
from suture.methods.imputers import IMPUTERS

ARRHYTHMIA = DATA / "arrhythmia.csv"


def blanked(table):
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.1)


def synthetic(rows):
    """25 correlated numbers and 5 categories."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 6)) @ rng.normal(size=(6, 30)) + rng.normal(size=(rows, 30)))
    for column in range(5):
        table[column] = pd.qcut(table[column], 3, labels=["low", "middle", "high"])
    return blanked(table.rename(columns=str))


def seconds(name, table):
    return timed(suture.Imputer(name, n_jobs=1, random_state=0).fit_transform, table)[1].cpu


def main():
    tables = {f"{rows:,} x 30": synthetic(rows) for rows in (300, 10_000, 100_000)}
    if ARRHYTHMIA.exists():
        tables["arrhythmia, 452 x 280"] = blanked(pd.read_csv(ARRHYTHMIA))
    print("| Imputer | " + " | ".join(tables) + " |\n" + "|---" * (len(tables) + 1) + "|")
    for name in sys.argv[1:] or [name for name, kind in IMPUTERS.methods.items() if not kind.uses_outcome]:
        seconds(name, synthetic(100))  # Compiles the kernels.
        print(f"| {name} | " + " | ".join(f"{seconds(name, table):.2f}" for table in tables.values()) + " |")


if __name__ == "__main__":
    main()
