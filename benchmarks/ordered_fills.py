"""What declaring a scale does for its fills: python benchmarks/ordered_fills.py

A fifth of each scale's cells is hidden, and filled with the column as unordered levels and as ordered ones.
Then 200 simulated studies pool the effects of a scale's grades in both ways.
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
        filled = suture.Imputer(random_state=seed).fit_transform(frame.assign(**gappy))
        out = (filled[scales].astype(float) - truth).abs().to_numpy()[hidden.to_numpy()]
        yield out.mean(), (out > 0).mean(), (out > 1).mean()


def pooled(effects, ordered, seed, rows=300):
    """The bias, coverage and interval width of each grade's effect, where gaps depend on the outcome."""
    rng = np.random.default_rng(seed)
    z, auxiliary, hidden, noise = rng.normal(size=(4, rows))
    grades = np.digitize(z + auxiliary / 2 + hidden, [-1.4, -0.4, 0.4, 1.4])
    y = np.r_[0, effects][grades] + z / 2 + noise
    codes = np.where(rng.logistic(size=rows) < 0.7 * (y - y.mean() - 1), -1, grades)
    scale = pd.Categorical.from_codes(codes, [*"daebc"], ordered)
    table = pd.DataFrame({"y": y, "z": z, "w": auxiliary, "g": scale})
    found = suture.pool_formula(table, "y ~ g + z", draws=10, random_state=seed).table()
    found = found[found.index.str.startswith("g")].dropna(subset="low")
    covers = (found["low"] < effects) & (found["high"] > effects)
    return found["estimate"] - effects, covers, found["high"] - found["low"]


def main():
    warnings.simplefilter("ignore", suture.SutureWarning)
    print("| Table | Scales | Grades out | Wrong | Two or more out |\n|---|---|---|---|---|")
    for name, frame, scales in tables():
        before, after = np.mean([[*errors(frame, scales, seed)] for seed in range(2)], axis=0)
        changes = " | ".join(f"{one:.3f} to {other:.3f}" for one, other in zip(before, after, strict=True))
        print(f"| {name} | {len(scales)} | {changes} |", flush=True)
    print("\n| Effects | Ordered | Largest bias | Coverage | Width |\n|---|---|---|---|---|")
    for name, effects in {"a trend": [0.4, 0.8, 1.2, 1.6], "a U": [-1, -1.5, -1, 0]}.items():
        for ordered in (False, True):
            bias, covers, width = np.mean([pooled(effects, ordered, seed) for seed in range(200)], axis=0)
            print(
                f"| {name} | {ordered} | {abs(bias).max():.3f} | {covers.mean():.1%} | {width.mean():.2f} |"
            )


if __name__ == "__main__":
    main()
