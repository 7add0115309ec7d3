"""Bias and coverage of `pool` where rows are visits or lie in centres, and where the formula bends.

    python benchmarks/multilevel_imputation.py [STUDIES] [WORD]

It runs 500 studies of each design whose name has the word, with 5 imputations each, in about ten minutes.
Bias is in percent of the truth or, where that is 0, of one standard deviation or unit of log odds. The
word "mice" compares one trial with R's mice in wide form instead, and "speed" times long tables.
"""

import subprocess
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import RSCRIPT, timed
from scipy.special import expit

from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.formula import pool_formula

DRAWS, VISITS = 5, 4


def trial(rng, course="serial", leaving="blank", patients=200):
    """No effect. The treated leave after a bad visit and the controls after a good one."""
    arm, times = np.arange(patients) % 2, np.tile(np.arange(VISITS), (patients, 1))
    noise, level = rng.normal(size=(2, patients, VISITS)), rng.normal(size=(patients, 2))
    if course in ("slopes", "irregular"):
        times = times + (course == "irregular") * rng.uniform(-0.45, 0.45, times.shape)
        y = 0.6 * level[:, :1] + 0.25 * level[:, 1:] * times + 0.45 * noise[0]
    elif course == "level":
        y = 0.75 * level[:, :1] + 0.66 * noise[0]
    else:
        y = noise[0] @ np.linalg.cholesky(0.7 ** np.abs(times[0] - times[:1].T)).T
    seen = (y > 0.3) * 2.0 - 0.8 if course == "binary" else y
    if leaving == "marker":
        seen = 0.7 * y + 0.7 * noise[1]
    leaves = rng.random(y.shape) < expit(-1.7 + seen * (2 * arm[:, None] - 1))
    gone = (leaves.cumsum(axis=1) - leaves > 0).ravel()
    y = {"binary": y > 0.3, "skewed": np.exp(0.6 * y) / 0.79}.get(course, y - 0.2 * times)
    table = pd.DataFrame({"patient_id": np.arange(patients).repeat(VISITS), "arm": arm.repeat(VISITS)})
    table["month" if course == "irregular" else "visit"] = times.ravel()
    table["y"] = np.where(gone, np.nan, y.ravel())
    if leaving == "marker":
        table["marker"] = np.where(gone, np.nan, seen.ravel())
    return table[~gone] if leaving == "absent" else table


def cohort(rng, gappy="x", shape="normal", is_uneven=False, patients=150):
    """A trait x and a measurement w, with slopes of 0.5. One is missing more often where y is high."""
    sizes = rng.integers(1, 10, patients) if is_uneven else np.full(patients, 5)
    who = np.arange(patients).repeat(sizes)
    x, level, own = rng.normal(size=(3, patients))[:, who]
    w = 0.7 * own + 0.7 * rng.normal(size=len(who))
    if shape == "skewed":
        x, w = np.exp(0.6 * x), np.exp(0.6 * w)
    w = (w > 0) * 1.0 if shape == "binary" else w
    y = 0.5 * x + 0.5 * w + 0.7 * level + 0.7 * rng.normal(size=len(who))
    table = pd.DataFrame({"patient_id": who, "x": x, "w": w, "y": y})
    table["visit"] = table.groupby(who).cumcount()
    high = y - y.mean()
    is_gap = rng.random(len(who)) < expit(-0.45 + 0.6 * high)
    table[gappy] = table[gappy].mask(is_gap[sizes.cumsum() - sizes][who] if gappy == "x" else is_gap)
    return table


def centres(rng, count=20, rows=600):
    """Centres of unequal size differ in x and in y, and a tenth of them never record x."""
    centre = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 5)))
    x = 0.6 * rng.normal(size=count)[centre] + 0.8 * rng.normal(size=rows)
    y = 0.5 * x + 0.5 * rng.normal(size=count)[centre] + rng.normal(size=rows)
    is_gap = (rng.random(rows) < expit(-0.8 + 0.6 * y)) | (centre < count // 10)
    return pd.DataFrame({"centre": centre, "x": np.where(is_gap, np.nan, x), "y": y})


def curve(rng, is_skewed=False, rows=500):
    x, z, noise = rng.normal(size=(3, rows))
    x = (rng.gamma(3, size=rows) - 3) / 3**0.5 if is_skewed else x
    y = x + x**2 + z + noise
    return pd.DataFrame(
        {"x": np.where(rng.random(rows) < expit(-1 + 0.5 * (y - 1)), np.nan, x), "z": z, "y": y}
    )


def survival(rng, rows=500):
    x, z = rng.normal(size=(2, rows))
    death, end = rng.exponential(np.exp(-x - 0.5 * z)), rng.exponential(2, rows)
    x[rng.random(rows) < expit(-0.45 + 0.7 * z)] = np.nan
    return pd.DataFrame({"x": x, "z": z, "time": np.minimum(death, end), "died": (death <= end) * 1})


LAST = ("y ~ arm * C(visit)", "arm:visit[3]", 0)
MIXED = (f"{LAST[0]} + (1 | patient_id)", *LAST[1:])
TRAIT, MEASURE = ("y ~ x + w", "x", 0.5), ("y ~ x + w", "w", 0.5)
IN_CENTRES, SQUARE = ("y ~ x + (1 | centre)", "x", 0.5), ("y ~ x + I(x^2) + z", "I(x^2)", 1)
DESIGNS = {
    "Dropout, blank rows": (trial, *LAST),
    "Dropout, absent rows, mixed model": (partial(trial, course="level", leaving="absent"), *MIXED),
    "Dropout, absent rows, mixed model that ignores serial correlation": (
        partial(trial, leaving="absent"),
        *MIXED,
    ),
    "Dropout, yes/no outcome": (partial(trial, course="binary"), *LAST),
    "Dropout, yes/no outcome, absent rows, GEE": (partial(trial, course="binary", leaving="absent"), *MIXED),
    "Dropout, skewed outcome": (partial(trial, course="skewed"), *LAST),
    "Dropout, random slopes": (partial(trial, course="slopes"), *LAST),
    "Dropout, irregular visits": (partial(trial, course="irregular"), "y ~ arm * month", "arm:month", 0),
    "Dropout by another column": (partial(trial, leaving="marker"), *LAST),
    "Patient's covariate": (cohort, *TRAIT),
    "Patient's covariate, skewed, 1 to 9 visits": (partial(cohort, shape="skewed", is_uneven=True), *TRAIT),
    "Visit's covariate, 1 to 9 visits": (partial(cohort, gappy="w", is_uneven=True), *MEASURE),
    "Visit's covariate, skewed": (partial(cohort, gappy="w", shape="skewed"), *MEASURE),
    "Visit's covariate, yes/no": (partial(cohort, gappy="w", shape="binary"), "y ~ x + w", "w", 0.5),
    "Centres, 20": (centres, *IN_CENTRES),
    "Centres, 6": (partial(centres, count=6), *IN_CENTRES),
    "Square": (curve, *SQUARE),
    "Square, skewed": (partial(curve, is_skewed=True), *SQUARE),
    "Cox": (survival, "Surv(time, died) ~ x + z", "x", 1),
}


def row(name, studies):
    simulate, formula, term, truth = DESIGNS[name]
    tables = (simulate(np.random.default_rng(seed)) for seed in range(studies))
    pooled = (
        pool_formula(table, formula, draws=DRAWS, trust=True, random_state=at)
        for at, table in enumerate(tables)
    )
    found = pd.DataFrame([one.table().loc[term] for one in pooled])
    errors, covered = found["estimate"] - truth, (found["low"] <= truth) & (truth <= found["high"])
    bias, doubt = 100 * np.array([errors.mean(), errors.sem()]) / (truth or 1)
    ratio = np.sqrt((found["std_error"] ** 2).mean()) / errors.std()
    return f"| {name} | {truth} | {bias:+.1f} % ± {doubt:.1f} | {100 * covered.mean():.1f} % | {ratio:.2f} |"


MICE = """
suppressMessages(library(mice))
wide <- read.csv(file("stdin"))
spent <- system.time({
  imputed <- mice(wide, 100, method = "norm", maxit = 10, printFlag = FALSE, seed = 0)
  found <- pool(with(imputed, lm(I(y3 - y0) ~ arm)))$pooled[2, ]
})
cat(found$estimate, sqrt(found$t), sqrt(found$b / 100), sum(spent[1:2]))
"""


def beside_mice():
    table = trial(np.random.default_rng(0))
    wide = table.pivot(index=["patient_id", "arm"], columns="visit", values="y").add_prefix("y")
    text = wide.reset_index("arm").to_csv(index=False)

    theirs = subprocess.run([RSCRIPT, "-e", MICE], input=text, capture_output=True, text=True, check=True)
    pool_formula(table, LAST[0], draws=2)  # Imports are not timed, for mice either.
    found, spent = timed(pool_formula, table, LAST[0], draws=100, random_state=0, n_jobs=1)
    ours = [*found.table().loc[LAST[1], ["estimate", "std_error", "monte_carlo_error"]], spent.cpu]
    print(f"\n| | Effect | Standard error | Monte Carlo error | CPU, s |\n|---|{'---:|' * 4}")
    for name, figures in (("suture, long form", ours), ("mice, wide form", theirs.stdout.split())):
        print(f"| {name} | {' | '.join(f'{float(figure):.3f}' for figure in figures)} |")


def speed():
    print("\n| Visits | CPU for 2 draws, s |\n|---:|---:|")
    for patients in (100, 6_250, 25_000, 100_000):
        table = trial(np.random.default_rng(0), leaving="marker", patients=patients)
        _, spent = timed(MultipleImputer(2, formula=LAST[0], n_jobs=1).impute, table, groups="patient_id")
        if patients > 100:  # The first only loads the kernels.
            print(f"| {len(table):,} | {spent.cpu:.1f} |", flush=True)


def main(studies="500", word=""):
    warnings.simplefilter("ignore")
    print(f"| Design | Truth | Bias | Coverage | Stated error / true |\n|---|{'---:|' * 4}")
    for name in DESIGNS:
        if word in name:
            print(row(name, int(studies)), flush=True)
    if word in ("", "mice") and RSCRIPT:
        beside_mice()
    if word in ("", "speed"):
        speed()


if __name__ == "__main__":
    main(*sys.argv[1:])
