"""Predictors on tables of visits, against a known truth: python benchmarks/visits_in_predictors.py

Each study's stated accuracy is set beside the same model's on 3,000 new patients. The first table is for a
landmark at which the trend matters, and the second for gaps that are filled from earlier visits.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA

import suture

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cohorts_in_time import flare_visits, marker_visits

NEW, QUICK = 3_000, {"repeats": 1, "jobs": 1}
SCENARIOS = {
    "lasting marker": {},
    "fleeting marker": {"persistence": 0.2},
    "marker of middling persistence": {"persistence": 0.7},
    "tested when ill": {"tested_when_ill": True},
}


def landmark_study(seed, model):
    table, new = marker_visits(400, seed), marker_visits(NEW, 10_000 + seed)
    options = {"time": "months", "landmark": 12, "horizon": 24, "model": model, **QUICK}
    result = suture.fit(table, "died", **options)
    stated, found = result.evaluation.figures, suture.validate(result.model, new, jobs=1).figures["value"]
    row = {"slope on new": found["calibration_slope"], "O/E on new": found["observed_expected"]}
    for name in ("auc", "brier"):
        is_covered = stated.loc[name, "low"] <= found[name] <= stated.loc[name, "high"]
        row |= {f"{name} stated": stated.loc[name, "value"], f"{name} on new": found[name]}
        row[f"{name} covered"] = is_covered
    if seed < 10:
        plain = suture.fit(table, "died", drop="marker_change_per_month", **options)
        row["auc stated, no trend"] = plain.evaluation.figures.loc["auc", "value"]
    return row


def history_study(seed, model, **scenario):
    table, new = flare_visits(300, seed, **scenario), flare_visits(NEW, 10_000 + seed, **scenario)
    ours, plain = (suture.fit(table, "flare", visit=visit, model=model, **QUICK) for visit in (None, "none"))
    alone = (ours.evaluation.alone or ours.evaluation.scored).figures()
    row = {"stated": ours.evaluation.figures.loc["auc", "value"], "stated alone": alone.loc["auc", "value"]}
    keyless = new.assign(patient_id=np.arange(len(new)))
    for name, result, rows in (("with", ours, new), ("alone", ours, keyless), ("without", plain, new)):
        found = suture.validate(result.model, rows, jobs=1).figures["value"]
        row |= {f"auc {name}": found["auc"], f"slope {name}": found["calibration_slope"]}
        row[f"intercept {name}"] = found["calibration_intercept"]
    return row


def periodontal(model):
    """Deep pockets at a visit, from the other indices, of which 40% are hidden at random."""
    table, rng = pd.read_csv(DATA / "opt_visits.csv"), np.random.default_rng(0)
    indices = ["gingival_index", "bleeding_percent", "attachment_loss", "calculus_index", "plaque_index"]
    table["deep"] = (
        table["pocket_depth"].gt(3).map({True: "yes", False: "no"}).where(table["pocket_depth"].notna())
    )
    table[indices] = table[indices].mask(rng.random((len(table), len(indices))) < 0.4)
    table = table[["patient_id", "visit", "arm", "age", "bmi", "tobacco", *indices, "deep"]]
    ours, plain = (suture.fit(table, "deep", visit=visit, model=model, **QUICK) for visit in (None, "none"))
    scored = {
        "with": ours.evaluation.scored,
        "alone": ours.evaluation.alone,
        "without": plain.evaluation.scored,
    }
    names = ["auc", "brier", "calibration_slope", "calibration_intercept"]
    return pd.DataFrame({name: one.figures(names)["value"] for name, one in scored.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--landmark-studies", type=int, default=500)
    parser.add_argument("--history-studies", type=int, default=10)
    parser.add_argument("--model", default="default")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.landmark_studies:
        studies = pd.DataFrame([landmark_study(seed, given.model) for seed in range(given.landmark_studies)])
        print(f"```\n{studies.mean().round(3).to_string()}\n```", flush=True)
    if given.history_studies:
        seeds = range(given.history_studies)
        means = {
            name: pd.DataFrame([history_study(seed, given.model, **scenario) for seed in seeds]).mean()
            for name, scenario in SCENARIOS.items()
        }
        print(f"```\n{pd.DataFrame(means).round(3).to_string()}\n```", flush=True)
        print(f"```\n{periodontal(given.model).round(3).to_string()}\n```")


if __name__ == "__main__":
    main()
