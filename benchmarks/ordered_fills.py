"""What declaring a scale does for its fills: python benchmarks/ordered_fills.py

A fifth of each scale's cells is hidden, and filled with the column as unordered levels and as ordered ones.
"""

import warnings

import numpy as np
import pandas as pd
from common import DATA

import suture

PUBLIC = {
    "dermatology.csv": lambda name: name not in ("age", "family_history", "class"),
    "wbc.csv": lambda name: name not in ("id", "class"),
    "ckd.csv": ("albumin", "sugar", "specific_gravity").__contains__,
    "hcc_survival.csv": ("performance_status", "encefalopathy_degree", "ascites_degree").__contains__,
    "support2.csv": ("adls", "adlp", "num_co").__contains__,
}


def simulated(rows, rng):
    """Six scales of five grades that share one cause, and two measurements of it."""
    latent = rng.normal(size=(rows, 1)) + 0.7 * rng.normal(size=(rows, 8))
    scales = np.digitize(latent[:, :6], [-1.2, -0.3, 0.4, 1.3])
    return pd.DataFrame(np.c_[scales, latent[:, 6:]]).add_prefix("x"), [f"x{at}" for at in range(6)]


def tables():
    for rows in (150, 1_500):
        yield f"simulated, {rows:,} rows", *simulated(rows, np.random.default_rng(0))
    for file, is_scale in PUBLIC.items():
        table = suture.read_table(DATA / file)
        frame = table.frame[table.decisions.predictors].iloc[:1_500]
        yield file, frame, [name for name in frame if is_scale(name) and 2 < frame[name].nunique() <= 10]


def errors(frame, scales, seed):
    """Unordered and then ordered: the mean grades out, the share wrong, and the share two or more out."""
    truth = frame[scales].rank(method="dense")
    hidden = (np.random.default_rng(seed).random(truth.shape) < 0.2) & truth.notna()
    for ordered in (False, True):
        gappy = {name: pd.Categorical(cells, ordered=ordered) for name, cells in truth.mask(hidden).items()}
        filled = suture.Imputer().fit_transform(frame.assign(**gappy))
        out = (filled[scales].astype(float) - truth).abs().to_numpy()[hidden.to_numpy()]
        yield out.mean(), (out > 0).mean(), (out > 1).mean()


def main():
    warnings.simplefilter("ignore", suture.SutureWarning)
    print("| Table | Scales | Grades out | Wrong | Two or more out |\n|---|---|---|---|---|")
    for name, frame, scales in tables():
        before, after = np.mean([[*errors(frame, scales, seed)] for seed in range(2)], axis=0)
        changes = " | ".join(f"{one:.3f} to {other:.3f}" for one, other in zip(before, after, strict=True))
        print(f"| {name} | {len(scales)} | {changes} |", flush=True)


if __name__ == "__main__":
    main()
