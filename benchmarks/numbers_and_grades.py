"""The intervals of a predicted number, and what a model gains by knowing a scale's order.

Each is measured on public tables by five-fold cross-validation, and on simulated patients.

    python benchmarks/numbers_and_grades.py
"""

import json
import warnings

import numpy as np
import pandas as pd
from common import DATA
from sklearn.model_selection import KFold

import suture

MOST_ROWS = 3_000
LATER = ["death", "slos", "d_time", "charges", "totcst", "totmcst", "avtisst", "hospdead", "dnr", "dnrday"]
FUNCTION = ["no(M2 and SIP pres)", "adl>=4 (>=5 if sur)", "SIP>=30", "Coma or Intub", "<2 mo. follow-up"]
# A file, its scale, the scale's order, and the columns that do not predict.
SCALES = [
    ("strep_tb", "rad_num", True, ["patient_id", "radiologic_6m", "improved"]),
    ("support2", "sfdm2", FUNCTION, [*LATER, "surv2m", "surv6m", "prg2m", "prg6m"]),
    ("hcc_survival", "performance_status", True, []),
    ("gbsg", "grade", True, ["pid"]),
    ("rotterdam", "size", ["<=20", "20-50", ">50"], ["pid"]),
    ("ckd", "specific_gravity", True, []),
    ("wbc", "clump_thickness", True, []),
    ("dermatology", "scaling", True, []),
    ("z_alizadeh_sani", "region_rwma", True, []),
    ("heart_uci", "major_vessels", True, []),
]


def load(file, target, drop, codes=None):
    table = pd.read_csv(DATA / file, keep_default_na=False, na_values=[""], low_memory=False)
    table = table.mask(table.isin({name: [code] for name, code in (codes or {}).items()})).dropna(
        subset=target
    )
    table = table.sample(min(len(table), MOST_ROWS), random_state=0).reset_index(drop=True)
    return table.drop(columns=[target, *drop]), table[target]


def coverage(intervals, y, table):
    """Overall, and in the tenth of the rows, with any ties, that have the most gaps."""
    held, gaps = (intervals[:, 0] <= y) & (y <= intervals[:, 1]), table.isna().sum(axis="columns").to_numpy()
    gappiest = gaps >= max(1, np.quantile(gaps, 0.9))
    return {"all": held.mean(), "most gaps": held[gappiest].mean() if gappiest.any() else np.nan}


def real_intervals():
    found = {}
    for name, task in json.loads((DATA / "outcomes.json").read_text())["numbers"].items():
        table, y = load(task["file"], task["target"], task["drop"], task["missing_codes"])
        intervals = np.empty((len(y), 2))
        for train, test in KFold(5, shuffle=True, random_state=0).split(table):
            model = suture.Regressor(random_state=0).fit(table.iloc[train], y.iloc[train])
            intervals[test] = model.predict_interval(table.iloc[test])
        found[name] = coverage(intervals, y.to_numpy(), table)
    return pd.DataFrame(found).T


def simulated_intervals(studies=100):
    shapes = {
        "normal": lambda y: y,
        "log-normal": lambda y: np.exp(0.7 * y),
        "half zeros": lambda y: y.clip(0),
    }
    found = {}
    for name, shape in shapes.items():
        for rows in (30, 100, 500):
            each = []
            for seed in range(studies):
                rng = np.random.default_rng(seed)
                table = pd.DataFrame(rng.normal(size=(rows + 1_000, 5)))
                y = shape(table.to_numpy() @ [0.8, 0.5, 0.3, 0, 0] + rng.normal(size=len(table)))
                table = table.mask(rng.random(table.shape) < 0.15)
                model = suture.Regressor(trust=True, random_state=0).fit(table[:rows], y[:rows])
                each.append(coverage(model.predict_interval(table[rows:]), y[rows:], table[rows:]))
            found[name, rows] = pd.DataFrame(each).mean()
    return pd.DataFrame(found).T


def gains_from_order():
    """The ranked probability score with and without the order, on the same folds."""
    found = {}
    for file, target, order, drop in SCALES:
        table, y = load(f"{file}.csv", target, drop)
        outcome = suture.Outcome.of(y, ordered=order)
        reached, scores = outcome.labels[:, None] >= np.arange(1, len(outcome.classes)), {}
        for name, given in {"ordered": outcome, "unordered": suture.Outcome.of(outcome.labels)}.items():
            errors = []
            for repeat in range(max(1, min(5, 1_500 // len(table)))):
                for train, test in KFold(5, shuffle=True, random_state=repeat).split(table):
                    model = suture.Classifier(random_state=0).fit(table.iloc[train], given[train])
                    risks = pd.DataFrame(model.predict_proba(table.iloc[test]), columns=model.classes_)
                    higher = 1 - risks[list(given.classes)].to_numpy().cumsum(axis=1)[:, :-1]
                    errors.append((higher - reached[test]) ** 2)
            scores[name] = np.vstack(errors).mean()
        found[f"{file} {target}"] = scores | {"ratio": scores["ordered"] / scores["unordered"]}
    return pd.DataFrame(found).T


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("Coverage of 90% intervals", real_intervals().round(3), simulated_intervals().round(3), sep="\n\n")
    gains = gains_from_order()
    print("\nRanked probability score", gains.round(4), f"Mean ratio {gains['ratio'].mean():.3f}", sep="\n\n")
