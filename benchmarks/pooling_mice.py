"""Pooled estimates and CPU time beside R's mice, on three real tables in ../shared/data.

    python benchmarks/pooling_mice.py

mice runs through $RSCRIPT or the PATH. Both get the same columns, draws, sweeps and one core. A gap between
two estimates is given in Monte Carlo errors of their difference, and in standard errors of the estimate.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, RSCRIPT, known_tables, timed

from suture.mice.chained.chain import SWEEPS
from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.formula import pool_formula

DRAWS = 40
FORMULAS = {
    "pima": "diabetes ~ pregnancies + glucose + blood_pressure + skin_thickness + insulin + bmi + age",
    "heart_uci": "disease ~ age + sex + resting_bp + cholesterol + fasting_blood_sugar + max_heart_rate"
    " + exercise_angina + oldpeak + st_slope",
    "support2": "meanbp ~ age + sex + income + hrt + resp + temp + alb + ph + sod",
}
CATEGORIES = ["sex", "fasting_blood_sugar", "exercise_angina", "st_slope", "income"]

MICE = """
suppressMessages(library(mice))
given <- commandArgs(TRUE)
table <- read.csv(given[1], na.strings = "", stringsAsFactors = TRUE)
cpu <- function(work) sum(system.time(work)[1:2])
counts <- as.integer(given[4:5])
imputing <- cpu(imputed <- mice(table, counts[1], maxit = counts[2], printFlag = FALSE, seed = 0))
family <- if (length(unique(table[[1]])) == 2) binomial() else gaussian()
fit <- function(filled) glm(as.formula(given[3]), family, filled)
pooling <- cpu(pooled <- pool(lapply(complete(imputed, "all"), fit))$pooled)
write.csv(cbind(pooled, imputing, pooling), given[2])
"""


def load(name, formula):
    table = pd.read_csv(DATA / f"{name}.csv")
    for column, code in known_tables()[name].get("missing_codes", {}).items():
        table[column] = table[column].mask(table[column] == code)
    table = table[formula.replace("~", "+").replace(" ", "").split("+")]
    for column in table.columns.intersection(CATEGORIES):  # Levels that both sort in the same order.
        codes = pd.Series(pd.factorize(table[column], sort=True)[0])
        table[column] = ("level" + codes.astype(str)).mask(codes < 0)
    return table.dropna(subset=table.columns[0])


def by_mice(table, formula):
    with tempfile.TemporaryDirectory() as folder:
        script, given, found = (Path(folder, name) for name in ("mice.R", "table.csv", "found.csv"))
        script.write_text(MICE)
        table.to_csv(given, index=False)
        subprocess.run([RSCRIPT, script, given, found, formula, str(DRAWS), str(SWEEPS)], check=True)
        return pd.read_csv(found)


def compare(name, formula, table, mice):
    options = {"draws": DRAWS, "random_state": 0, "n_jobs": 1, "trust": True}
    pool_formula(table, formula, draws=2, trust=True)  # Imports are not timed, for mice either.
    _, imputing = timed(lambda: MultipleImputer(formula=formula, **options).impute(table))
    found, in_all = timed(lambda: pool_formula(table, formula, **options).table())
    gap = np.abs(found["estimate"].to_numpy() - mice["estimate"])
    chance = gap / np.sqrt(found["monte_carlo_error"].to_numpy() ** 2 + mice["b"] / DRAWS)
    errors = found["std_error"].to_numpy() / np.sqrt(mice["t"])
    theirs = mice["imputing"][0], mice["imputing"][0] + mice["pooling"][0]
    times = [
        f"{us:.2f} s / {them:.1f} s ({them / us:.0f}×)"
        for us, them in zip((imputing.cpu, in_all.cpu), theirs, strict=True)
    ]
    return (
        f"| {name} | {len(table):,} | {table.isna().any(axis=1).mean():.0%} "
        f"| {(chance < 2).sum()} of {len(gap)} | {chance.max():.1f} | {(gap / np.sqrt(mice['t'])).max():.2f} "
        f"| {errors.min():.2f} to {errors.max():.2f} | {' | '.join(times)} |"
    )


def main():
    if not RSCRIPT:
        raise SystemExit("This needs Rscript with mice, on the PATH or in $RSCRIPT.")
    print(
        "| Table | Rows | Incomplete | Within 2 Monte Carlo errors | Largest gap, Monte Carlo errors "
        "| Largest gap, standard errors | Ratio of standard errors | Imputing: suture / mice "
        f"| With pooling |\n|---|{'---:|' * 8}"
    )
    for name, formula in FORMULAS.items():
        table = load(name, formula)
        print(compare(name, formula, table, by_mice(table, formula)), flush=True)


if __name__ == "__main__":
    main()
