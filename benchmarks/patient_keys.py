"""The validated AUC of a coin toss, on simulated visits under twenty kinds of key and with none."""

import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

import suture

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from visits import KEYS, simulate_visits

SEEDS = range(20)


def aucs(key, seed, folder):
    """From a file and from a frame. Every other table has its rows shuffled."""
    visits = simulate_visits(key, seed, shuffled=seed % 2)
    visits.to_csv(folder / "visits.csv", index=False)
    of_file = suture.fit(folder / "visits.csv", "died", repeats=1).evaluation
    X, y = visits.drop(columns="died"), visits["died"]
    of_frame = suture.evaluate(suture.Classifier(), X, y, repeats=1, baseline=False)
    return [found.figures.loc["auc", "value"] for found in (of_file, of_frame)]


def main():
    warnings.simplefilter("ignore", suture.SutureWarning)
    with tempfile.TemporaryDirectory() as folder:
        found = {
            key: np.mean([aucs(key, 100 * at + seed, Path(folder)) for seed in SEEDS], axis=0)
            for at, key in enumerate([*KEYS, None])
        }
    for key, (of_file, of_frame) in found.items():
        print(f"{key!s:16} fit {of_file:.3f}  evaluate {of_frame:.3f}")
    print("mean", np.mean(list(found.values()), axis=0).round(3))


if __name__ == "__main__":
    main()
