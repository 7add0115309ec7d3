"""A Cox equation's intervals, its test of proportional hazards and its risks, where the truth is known.

    python benchmarks/cox_equation.py [STUDIES]

Each study has 400 patients and 5 imputations. The log hazard ratio of `x` is 1, and its gaps depend on `z`
and on the outcome. The default 1,000 studies a design take about three minutes.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, log_ndtr

import suture

ROWS, HORIZON = 400, 1.0
TRUTH = np.array([1.0, 0.5, -0.5])
FORMULA = "Surv(time, status) ~ x + z + treated"
DESIGNS = {
    "No gaps": {},
    "40% of x missing": {"gaps": True},
    "The same, and x lowers a competing hazard": {"gaps": True, "competing": True},
    "Ten tied times": {"ties": True},
    "Two eyes a patient": {"paired": True},
    "Treatment stops working": {"wanes": True},
    "The same, 40% of x missing": {"wanes": True, "gaps": True},
}


def simulate(
    seed, rows=ROWS, *, gaps=False, competing=False, ties=False, paired=False, wanes=False, lost=0.5
):
    """A table, and each row's hazard of the event. ``lost`` is the hazard of censoring."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    table = pd.DataFrame(
        {"x": 0.5 * z + 0.87 * rng.normal(size=rows), "z": z, "treated": rng.integers(2, size=rows)}
    )
    table = table.iloc[np.arange(rows) // (1 + paired)]
    hazard = 0.5 * np.exp(table.to_numpy() @ TRUTH)
    event = -log_ndtr(0.8 * rng.normal(size=rows)[table.index] + 0.6 * rng.normal(size=rows)) / hazard
    if wanes:  # After time 0.7 the ratio goes from 0.61 to 1.65.
        event = np.where((event > 0.7) & (table["treated"] == 1), 0.7 + (event - 0.7) / np.e, event)
    other = rng.exponential(2 * np.exp(0.7 * table["x"])) if competing else np.full(rows, np.inf)
    ends = np.array([rng.exponential(1 / lost, rows), event, other])
    table["time"], table["status"] = ends.min(axis=0), ends.argmin(axis=0)
    if ties:
        table["status"] *= table["time"] < 2
        table["time"] = np.ceil(table["time"].clip(upper=2) * 5) / 5
    if gaps:
        table["x"] = table["x"].mask(rng.random(rows) < expit(-0.9 + 0.5 * z + (table["status"] == 1)))
    return table, hazard


def fitted(table, **options):
    competing = [2] * int(table["status"].max() == 2)
    y = suture.Outcome.of(table["status"], event=1, competing=competing, time=table["time"], horizon=HORIZON)
    model = suture.Survival(estimator=suture.Equation(FORMULA, draws=5, **options), n_jobs=1, random_state=0)
    return model.fit(table[["x", "z", "treated"]], y, table.index.to_numpy())


def inference(studies):
    print("| Design | Estimate for x | Coverage: x, z, treated | Test rejects: x, z, treated, all |")
    print("|---|---:|---:|---:|")
    for name, design in DESIGNS.items():
        found = [
            fitted(simulate(seed, **design)[0]).model_.chain.predictor.effects for seed in range(studies)
        ]
        estimate, low, high = np.array([one.estimates[0] for one in found]).T
        covered = ((low.T <= TRUTH) & (high.T >= TRUTH)).mean(axis=0)
        rejected = np.mean([one.proportionality[0][:, 2] < 0.05 for one in found], axis=0)
        shares = [", ".join(f"{share:.1%}" for share in each) for each in (covered, rejected)]
        print(
            f"| {name} | {estimate[0].mean():.3f} | {'' if 'wanes' in design else shares[0]} | {shares[1]} |",
            flush=True,
        )


def precision(studies):
    new, hazard = simulate(studies, 2_000)
    tables = [simulate(seed, lost=0.85)[0] for seed in range(studies)]
    censored = np.mean([table["status"] == 0 for table in tables])
    print(f"\nRoot mean squared error of the risks, with {censored:.0%} censored\n")
    for name, shrink in (("The equation", True), ("Plain Cox regression", False)):
        risks = np.array([fitted(table, shrink=shrink, ratios=False).predict(new) for table in tables])
        print(f"- {name}: {np.sqrt(np.mean((risks + np.expm1(-HORIZON * hazard)) ** 2)):.4f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000
    inference(count)
    precision(count)
