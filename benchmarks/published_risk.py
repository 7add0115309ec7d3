"""Do the pooled intervals of a published risk cover, when its gaps depend on the outcome?

    python benchmarks/published_risk.py [TABLES [SCENARIO ...]]

The truth is each figure in 400,000 patients without gaps or censoring. Only in "calibrated" is the equation
the true one, so an update that is advised there is a false alarm.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import suture
from suture.validation.held_out import HeldOut, of_both_classes

ROWS, HORIZON, THRESHOLD = 500, 3, 0.25
EQUATION = "expit(-6 + 0.06 * age + 0.7 * log(crp) + 0.5 * male)"
FIGURES = ["auc", "brier", "observed_expected", "calibration_intercept", "calibration_slope", "net_benefit"]
SCENARIOS = ["calibrated", "equation", "column", "curved", "censored", "competing"]


def patients(scenario, rows, rng):
    """A table without gaps, and who had the event. In "competing", a high CRP also hastens censoring."""
    age, male, noise = rng.normal(65, 10, rows), rng.integers(0, 2, rows), rng.normal(size=(2, rows))
    log_crp = 1 + 0.02 * (age - 65) + 0.7 * noise[0]
    published = -6 + 0.06 * age + 0.7 * log_crp + 0.5 * male
    table = pd.DataFrame({"age": age, "crp": np.exp(log_crp), "male": male, "esr": noise.sum(axis=0)})
    true = published if scenario == "calibrated" else -0.4 + 0.7 * published + 0.3 * noise[1]
    true = true + (scenario == "curved") * (0.8 * (log_crp - 1) ** 2 - 0.8 * male * (log_crp - 1) - 0.4)
    table["risk"] = expit(published)
    if scenario not in ("censored", "competing"):
        event = rng.random(rows) < expit(true)
        return table.assign(status=np.where(event, "event", "none")), event
    competes = scenario == "competing"
    times = [
        rng.weibull(1.3, rows) * 3 * np.exp(-true / 1.3),
        rng.exponential(12 * np.exp(-0.04 * (age - 65))) if competes else np.full(rows, np.inf),
        np.minimum(rng.exponential(7 * np.exp(-0.7 * competes * (log_crp - 1))), 6),
    ]
    status = np.array(["event", "died", "censored"])[np.argmin(times, axis=0)]
    return table.assign(status=status, years=np.min(times, axis=0)), times[0] <= np.minimum(times[1], HORIZON)


def study(scenario, tables):
    rng = np.random.default_rng(SCENARIOS.index(scenario))
    everyone, event = patients(scenario, 400_000, rng)
    outcome = suture.Outcome.of(event)
    risks = of_both_classes(everyone["risk"].to_numpy(), outcome)
    truth = HeldOut.once(outcome, risks, threshold=THRESHOLD).figures(FIGURES)["value"]
    options = {"target": "status", "event": "event", "threshold": THRESHOLD, "group": "none", "jobs": 1}
    options |= {"time": "years", "horizon": HORIZON} if "years" in everyone else {}
    options |= {"competing": "died"} if scenario == "competing" else {}
    gappy, risk, absent = ("risk", "risk", "crp") if scenario == "column" else ("crp", EQUATION, "risk")
    found, advised = [], []
    for _ in range(tables):
        table = patients(scenario, ROWS, rng)[0].drop(columns=absent)
        is_blank = rng.random(ROWS) < np.where(table["status"] == "event", 0.1, 0.4)
        table[gappy] = table[gappy].mask(is_blank)
        result = suture.validate(
            table=table, risk=risk, reading=suture.ReadOptions(trust=("crp",) * ("crp" in table)), **options
        )
        found.append(result.scored.figures(FIGURES).to_numpy())
        advised += [result.advised is not None] if scenario == "calibrated" else []
    value, low, high = np.moveaxis(found, -1, 0)
    covered = (low <= truth.to_numpy()) & (truth.to_numpy() <= high)
    summary = pd.DataFrame(
        {"truth": truth, "bias": value.mean(axis=0) - truth, "covered": covered.mean(axis=0)}
    )
    print(f"\n{scenario}: {tables} tables" + f", an update advised in {sum(advised)}" * bool(advised))
    print(summary.round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore", suture.SutureWarning)
    for name in sys.argv[2:] or SCENARIOS:
        study(name, int(sys.argv[1]) if sys.argv[1:] else 120)
