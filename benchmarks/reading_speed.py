"""How long reading 100,000 rows of 50 columns takes, beside pandas.read_csv.

Run: python benchmarks/reading_speed.py
Each time is the least of seven runs. CPU time is summed over threads; only suture uses more than one.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import timed

from suture import simulate_clinic
from suture.tables.reading.interpreting import read_table

ROWS, COLUMNS, RUNS = 100_000, 50, 7


def seconds(read):
    """The elapsed time and the CPU time."""
    return np.min([timed(read)[1] for _ in range(RUNS)], axis=0)


def files():
    """Each kind of file: its table, and how it is written and then read by pandas."""
    clinic = simulate_clinic(ROWS, markers=COLUMNS - 17).table
    rng = np.random.default_rng(0)
    floats = pd.DataFrame(rng.normal(size=(ROWS, COLUMNS))).add_prefix("x")
    words = pd.DataFrame(rng.choice(["never", "former", "current", ""], (ROWS, COLUMNS))).add_prefix("x")
    return {
        "Simulated clinic": (clinic, {}),
        "The same, with semicolons and decimal commas": (clinic, {"sep": ";", "decimal": ","}),
        "Unrounded numbers": (floats.mask(rng.random(floats.shape) < 0.1), {}),
        "Categories": (words, {}),
    }


def main():
    print("| File | pandas.read_csv | suture | Ratio | Ratio of CPU time |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (table, dialect) in files().items():
            table.to_csv(path, index=False, **dialect)
            theirs = seconds(partial(pd.read_csv, path, **dialect))
            ours = seconds(partial(read_table, path))
            elapsed, cpu = ours / theirs
            print(f"| {name} | {theirs[0]:.2f} s | {ours[0]:.2f} s | {elapsed:.1f} | {cpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
