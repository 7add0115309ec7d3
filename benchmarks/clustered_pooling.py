"""Bias and coverage of mixed, GEE, cluster-robust, interval and delta analyses; and their speed beside mice.

    python benchmarks/clustered_pooling.py [STUDIES [WORD]]    # 500; only the scenarios that have WORD
    python benchmarks/clustered_pooling.py speed               # needs R: mice, pan, geepack, broom.mixed

Yes/no outcomes and times are tied within a cluster by a normal copula, so their marginal effects are known.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from common import RSCRIPT, timed
from scipy.special import expit, ndtr

import suture

DRAWS = 10
EFFECTS = {"z": 0.7, "x": 0.5}  # z varies only between clusters, and x within them.
SIX, UNEQUAL = [100] * 6, [20, 30, 50, 80, 140, 280]

MICE = """
suppressMessages({library(mice); library(lme4); library(geepack); library(broom.mixed)})
given <- commandArgs(TRUE)
table <- read.csv(given[1])
predictors <- make.predictorMatrix(table)
method <- make.method(table)
predictors[, "patient"] <- 0
if (given[4] == "multilevel") {
  predictors[, "patient"] <- -2
  method[method != ""] <- "2l.pan"
  if (given[3] == "gee") {  # 2l.bin would take mice minutes.
    method["y"] <- "pmm"
    predictors["y", "patient"] <- 0
  }
}
fit <- function(d) if (given[3] == "mixed") lmer(as.formula(given[2]), d) else
  geeglm(y ~ arm * visit + a + b + c, binomial, d, id = patient, corstr = "exchangeable")
cat(sum(system.time(pool(lapply(complete(
  mice(table, 20, method, maxit = 10, predictorMatrix = predictors, printFlag = FALSE), "all"), fit)))[1:2]))
"""


def centres(rng, sizes, outcome, base=-0.8, correlation=0.1, gaps=False):
    centre = np.arange(len(sizes)).repeat(sizes)
    z, x = (rng.permutation(len(sizes)) % 2)[centre], rng.normal(size=len(centre))
    noise = correlation**0.5 * rng.normal(size=len(sizes))[centre]
    noise += (1 - correlation) ** 0.5 * rng.normal(size=len(centre))
    score, table = EFFECTS["z"] * z + EFFECTS["x"] * x, pd.DataFrame({"centre": centre, "z": z, "x": x})
    if outcome == "number":
        table["y"] = score + noise
    elif outcome == "yes/no":
        table["y"] = (ndtr(noise) < expit(base + score)).astype(int)
    else:
        death = -np.log(ndtr(noise)) * 8 / np.exp(score)
        table["time"] = (np.ceil(death) if outcome == "years" else death).clip(0, 6)
        table["y"] = (death < 6).astype(int)
    if gaps:
        table["x"] = table["x"].mask(rng.random(len(x)) < expit(table["y"] - table["y"].mean() - 1))
    return table


def trial(rng, is_binary=False, slope=0.0, patients=150):
    """Four visits. After each, those who are doing badly are the likelier to leave."""
    patient, visit = np.divmod(np.arange(4 * patients), 4)
    arm, noise = patient % 2, (rng.normal(size=patients)[patient] + rng.normal(size=len(visit))) / 2**0.5
    score = arm * visit * 0.4 + visit * slope * rng.normal(size=patients)[patient]
    y = (ndtr(noise) < expit(score - 0.5)) * 1.0 if is_binary else score + noise
    leaves = rng.random((patients, 4)) < expit(-1.8 - (y - y.mean()) / y.std()).reshape(-1, 4)
    has_left = (leaves.cumsum(axis=1) - leaves > 0).ravel()
    return pd.DataFrame({"patient": patient, "arm": arm, "visit": visit, "y": np.where(has_left, np.nan, y)})


def intervals(rng, patients=300):
    """A row a year, with a dose that changes and a baseline for each sex. 30% of patients lack x."""
    patient, start = np.divmod(np.arange(5 * patients), 5)
    x, sex, z = rng.normal(size=patients)[patient], patient % 2, rng.integers(2, size=len(start))
    wait = rng.exponential(8 / np.exp(EFFECTS["x"] * x + EFFECTS["z"] * z + sex * (start - 2) / 2))
    dies = (wait < 1).reshape(-1, 5)
    is_blank = rng.random(patients) < expit(dies.any(axis=1) - 1.5)
    table = pd.DataFrame(
        {"patient": patient, "sex": sex, "z": z, "x": np.where(is_blank[patient], np.nan, x)}
    )
    table = table.assign(start=start, stop=start + wait.clip(1e-6, 1), y=dies.ravel() * 1)
    return table[(dies.cumsum(axis=1) == dies).ravel()]


def worse_when_missing(rng, patients=300):
    """Unrecorded outcomes in arm 1 are 1 lower than like patients', so the effect is 1 - 0.3."""
    z, x, is_blank = np.arange(patients) % 2, rng.normal(size=patients), rng.random(patients) < 0.3
    y = z + EFFECTS["x"] * x + rng.normal(size=patients)
    return pd.DataFrame({"z": z, "x": x, "y": np.where(is_blank, np.nan, y)})


def by_formula(formula, draws=DRAWS, **options):
    return lambda table, seed: suture.pool_formula(table, formula, draws=draws, random_state=seed, **options)


def by_statsmodels(fit):
    return lambda table, seed: suture.pool(
        map(fit, suture.MultipleImputer(5, random_state=seed).impute(table))
    )


def gee(table):
    options = {"family": sm.families.Binomial(), "cov_struct": sm.cov_struct.Exchangeable()}
    return smf.gee("y ~ z + x", "centre", table, **options).fit()


ROBUST, COX = by_formula("y ~ z + x", groups="centre"), by_formula("Surv(time, y) ~ z + x", groups="centre")
RANDOM, VISITS = by_formula("y ~ z + x + (1 | centre)"), by_formula("y ~ arm * visit + (1 | patient)", 5)
NUMBER, YES_NO, TIME = (partial(centres, outcome=outcome) for outcome in ("number", "yes/no", "time"))
SCENARIOS = {
    "Logistic, 6 centres": (partial(YES_NO, sizes=SIX), ROBUST),
    "Cox, 6 centres": (partial(TIME, sizes=SIX), COX),
    "Cox, 30 centres, yearly ties": (partial(centres, sizes=[20] * 30, outcome="years"), COX),
    "Mixed, 6 centres": (partial(NUMBER, sizes=SIX), RANDOM),
    "GEE, 20 centres": (partial(YES_NO, sizes=[30] * 20), RANDOM),
    "Mixed, 20 centres, gaps in x": (partial(NUMBER, sizes=[15] * 20, gaps=True), RANDOM),
    "GEE, 20 centres, gaps in x": (partial(YES_NO, sizes=[30] * 20, gaps=True), RANDOM),
    "Mixed, dropout (gaps in y)": (trial, VISITS),
    "Random slope, dropout (gaps in y)": (
        partial(trial, slope=0.4),
        by_formula("y ~ arm * visit + (1 + visit | patient)", 5),
    ),
    "GEE, dropout (gaps in y)": (partial(trial, is_binary=True), VISITS),
    "Cox, intervals and strata, gaps in x": (
        intervals,
        by_formula("Surv(start, stop, y) ~ z + x + strata(sex)"),
    ),
    "The true delta in one arm, gaps in y": (
        worse_when_missing,
        by_formula("y ~ z + x", delta={"y": suture.Delta(-1, "z = 1")}),
    ),
    "`pool` of MixedLM, 20 centres, gaps in x": (
        partial(NUMBER, sizes=[15] * 20, gaps=True),
        by_statsmodels(lambda table: smf.mixedlm("y ~ z + x", table, groups="centre").fit()),
    ),
    "`pool` of GEE, 20 centres, gaps in x": (
        partial(YES_NO, sizes=[30] * 20, gaps=True),
        by_statsmodels(gee),
    ),
    "Strained: logistic, 6 centres of 20 to 280": (partial(YES_NO, sizes=UNEQUAL), ROBUST),
    "Strained: Cox, 6 centres of 20 to 280": (partial(TIME, sizes=UNEQUAL), COX),
    "Strained: mixed, 6 centres of 20 to 280": (partial(NUMBER, sizes=UNEQUAL), RANDOM),
    "Strained: GEE, 6 centres of 20 to 280": (partial(YES_NO, sizes=UNEQUAL), RANDOM),
    "Strained: mixed, 6 centres that do not differ": (partial(NUMBER, sizes=SIX, correlation=0), RANDOM),
    "Strained: logistic, 6 centres, gaps in x": (partial(YES_NO, sizes=SIX, gaps=True), ROBUST),
    "Strained: GEE, 20 centres, 5% with the outcome": (partial(YES_NO, sizes=[30] * 20, base=-3.5), RANDOM),
}


def coverage(studies, word=""):
    print(
        f"| {studies} studies | Refused | Term | Bias (Monte Carlo error) | Coverage | Median df "
        "|\n|---|--:|---|--:|--:|--:|"
    )
    for name, (simulate, analyse) in SCENARIOS.items():
        if word not in name:
            continue
        tables = []
        for seed in range(studies):
            try:
                tables.append(analyse(simulate(np.random.default_rng(seed)), studies + seed).table())
            except suture.SutureError:
                continue
        for term, truth in ({"arm:visit": 0.4} if "dropout" in name else EFFECTS).items():
            found = pd.DataFrame([table.loc[term] for table in tables])
            error, covered = found["estimate"] / truth - 1, (found["low"] < truth) & (truth < found["high"])
            cells = (
                f"{error.mean():+.1%} ({error.sem():.1%}) | {covered.mean():.1%} | {found['df'].median():.1f}"
            )
            print(f"| {name} | {studies - len(tables)} | {term} | {cells} |", flush=True)


def speed():
    """One core's seconds for 20 imputations of 10 sweeps, and their fits. Imports are not timed."""
    print("| Model | Rows | suture | mice, multilevel | mice, ignoring patients |\n|---|--:|--:|--:|--:|")
    for random, is_binary in (
        ("(1 | patient)", False),
        ("(1 + visit | patient)", False),
        ("(1 | patient)", True),
    ):
        rng, formula = np.random.default_rng(0), f"y ~ arm * visit + a + b + c + {random}"
        table = trial(rng, is_binary, 0.4, patients=300)
        for name in "abc":
            table[name] = pd.Series(rng.normal(size=len(table))).mask(rng.random(len(table)) < 0.2)
        suture.pool_formula(table, formula, draws=2)
        found, ours = timed(suture.pool_formula, table, formula, draws=20, n_jobs=1)
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "mice.R")).write_text(MICE)
            table.to_csv(given := Path(folder, "table.csv"), index=False)
            command = [RSCRIPT, script, given, formula, found.family]
            theirs = [float(subprocess.check_output([*command, kind])) for kind in ("multilevel", "flat")]
        cells = " | ".join(f"{seconds:.1f} s ({seconds / ours.cpu:.1f}×)" for seconds in theirs)
        effect = "slope" if "visit" in random else "intercept"
        print(f"| {found.family}, {effect} | {len(table):,} | {ours.cpu:.2f} s | {cells} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["speed"]:
        speed()
    else:
        coverage(int(sys.argv[1]) if sys.argv[1:] else 500, *sys.argv[2:])
