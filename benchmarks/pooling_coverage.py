"""How often 95 % intervals cover the true coefficient, in simulated studies with gaps.

    python benchmarks/pooling_coverage.py [STUDIES]

The gaps depend on age and on the outcome. R's mice runs through $RSCRIPT or the PATH, and is left out
without one. With the default 2,000 studies a model, suture takes about half an hour, and so does mice.
"""

import subprocess
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import RSCRIPT
from scipy.special import expit

from suture.estimators.imputer import Imputer
from suture.mice.imputer import MultipleImputer
from suture.mice.pooling.formula import pool_formula

ROWS, DRAWS = 400, 5  # Five is mice's default, and few draws are the harder test of the degrees of freedom.
PLAIN = {"age": 0.4, "marker": 0.5, "smoker": 0.5, "stage[II]": 0.4, "stage[III]": 0.8}
CURVED = {"age": 0.4, "log(marker)": 0.5, "smoker": 0.5, "I(log(marker)^2)": 0.5, "log(marker):smoker": 0.8}
PLAIN_TERMS = "age + marker + smoker + stage"
CURVED_TERMS = "age + log(marker) * smoker + I(log(marker)^2)"

MICE = """
suppressMessages(library(mice))
given <- commandArgs(TRUE)
studies <- read.csv(given[1], na.strings = "", stringsAsFactors = TRUE)
studies$smoker <- factor(studies$smoker)
family <- if (given[3] == "logistic") binomial() else gaussian()
set.seed(0)
rows <- lapply(split(studies[-1], studies$study), function(study) {
  imputed <- mice(study, m = as.integer(given[4]), printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), function(d) glm(y ~ age + marker + smoker + stage, family, d))
  estimates <- sapply(fits, coef)
  variances <- sapply(fits, function(fit) diag(vcov(fit)))
  t(sapply(2:6, function(k) with(
    pool.scalar(estimates[k, ], variances[k, ], n = nrow(study), k = 6),
    qbar + c(0, -1, 1) * qt(0.975, df) * sqrt(t)
  )))
})
write.table(do.call(rbind, rows), given[2], row.names = FALSE, col.names = FALSE)
"""


@dataclass(frozen=True)
class Scenario:
    family: str
    is_curved: bool

    @property
    def truth(self):
        return CURVED if self.is_curved else PLAIN

    @property
    def formula(self):
        outcome = "Surv(time, y)" if self.family == "cox" else "y"
        return f"{outcome} ~ {CURVED_TERMS if self.is_curved else PLAIN_TERMS}"

    def simulate(self, seed, rows=ROWS):
        rng = np.random.default_rng(seed)
        age = rng.normal(size=rows)
        log_marker = 0.2 * age + 0.5 * rng.normal(size=rows)
        smoker = (rng.random(rows) < expit(-0.6 - 0.3 * age)).astype(float)
        stage = np.digitize(0.5 * age + log_marker + rng.logistic(size=rows), [-0.3, 1.2])
        terms = [age, np.exp(log_marker), smoker, stage == 1, stage == 2]
        if self.is_curved:
            terms = [age, log_marker, smoker, log_marker**2, log_marker * smoker]
        score = np.dot(list(self.truth.values()), terms) - 1
        study = pd.DataFrame({"age": age, "marker": np.exp(log_marker), "smoker": smoker})
        study["stage"] = np.array(["I", "II", "III"])[stage]
        if self.family == "cox":
            death, end = rng.exponential(np.exp(-score)), rng.exponential(2, rows)
            study["time"], study["y"] = np.minimum(death, end), (death <= end).astype(int)
        elif self.family == "logistic":
            study["y"] = (rng.random(rows) < expit(score)).astype(int)
        else:
            study["y"] = score + rng.normal(size=rows)
        outcome = (study["y"] - study["y"].mean()) / study["y"].std()
        for name, log_odds in {"marker": -1.1, "stage": -1.5, "smoker": -2.0}.items():
            study[name] = study[name].mask(rng.random(rows) < expit(log_odds + 0.7 * outcome + 0.5 * age))
        return study


def by_suture(scenario, study, seed):
    """Each method's estimate, low and high (columns) for each coefficient."""

    def found(table, prefix="", **options):
        rows = pool_formula(table, scenario.formula, **options).table().loc[list(scenario.truth)]
        return rows.reindex(columns=[prefix + name for name in ("estimate", "low", "high")]).to_numpy()

    methods = {
        "suture": found(study, draws=DRAWS, random_state=seed),
        "complete cases": found(study.dropna()),
    }
    if scenario.is_curved:
        methods["imputed without the formula"] = found(
            MultipleImputer(DRAWS, random_state=seed).impute(study).long()
        )
    else:
        filled = Imputer("normal", random_state=seed).fit_transform(
            study.drop(columns=["y", "time"], errors="ignore")
        )
        methods["single filling"] = found(study.assign(**filled))
    return methods


def by_mice(scenario, studies):
    with tempfile.TemporaryDirectory() as folder:
        script, given, found = (Path(folder, name) for name in ("mice.R", "studies.csv", "found.txt"))
        script.write_text(MICE)
        pd.concat(dict(enumerate(studies)), names=["study", None]).droplevel(1).to_csv(given)
        subprocess.run([RSCRIPT, script, given, found, scenario.family, str(DRAWS)], check=True)
        return np.loadtxt(found).reshape(len(studies), -1, 3)


def row(scenario, method, results):
    truth = np.array(list(scenario.truth.values()))
    estimate, low, high = np.moveaxis(np.array(results), -1, 0)
    covered = 100 * ((low <= truth) & (truth <= high)).mean(axis=0)
    bias = 100 * (estimate.mean(axis=0) / truth - 1)
    cells = [f"{share:.1f} % ({off:+.0f} %)" for share, off in zip(covered, bias, strict=True)]
    return f"| {scenario.family} | {method} | {' | '.join(cells)} | {(high - low).mean():.2f} |"


def main(count):
    warnings.simplefilter("ignore")
    for is_curved, truth in ((False, PLAIN), (True, CURVED)):
        print(f"\nCoverage (and bias) in {count:,} studies of {ROWS} rows, {DRAWS} imputations each\n")
        print(f"| Model | Method | {' | '.join(truth)} | Mean width |\n|---|---|{'---:|' * (len(truth) + 1)}")
        for scenario in (Scenario(family, is_curved) for family in ("linear", "logistic", "cox")):
            studies = [scenario.simulate(seed) for seed in range(count)]
            found = [by_suture(scenario, study, count + seed) for seed, study in enumerate(studies)]
            for method in found[0]:
                print(row(scenario, method, [study[method] for study in found]), flush=True)
            if RSCRIPT and not is_curved and scenario.family != "cox":
                print(row(scenario, "mice", by_mice(scenario, studies)), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000)
