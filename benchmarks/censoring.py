"""Scoring and fitting under censoring: python benchmarks/censoring.py [coverage|bias|fitting] [STUDIES]

coverage  How often a fixed model's 95 % intervals hold the figure that complete follow-up would give.
bias      Its figures less those of the same rows with complete follow-up, and who is left out.
fitting   The mean predicted risk under 40 % censoring, beside the truth.
"""

import sys
from typing import NamedTuple

import numpy as np

import suture
from suture.tables.matrix.schema import Schema
from suture.validation.held_out import HeldOut

HORIZON, SIZES, POPULATION = 5, (300, 2_000), 1_000_000
METRICS = [
    *("auc", "brier", "harrell_c", "uno_c"),
    *("calibration_slope", "calibration_intercept", "observed_expected"),
]
# Each gives the times of loss, from the predictors (severity, drug, entry, noise) and unit exponentials.
LOSSES = {
    "Light": lambda x, draws: draws / 0.03,
    "Heavy": lambda x, draws: draws / 0.25,
    "Hazard ratio 1.5 a SD": lambda x, draws: draws / (0.12 * 1.5 ** x[:, 0]),
    "Hazard ratio 2.7 a SD": lambda x, draws: draws / (0.1 * 2.7 ** x[:, 0]),
    "Crossing paces": lambda x, draws: np.where(x[:, 1], 7 * draws**3, 5.5 * draws**0.25),
    "Closing date": lambda x, draws: np.minimum(12 - x[:, 2], draws / 0.03),
    "Competing events": lambda x, draws: draws / 0.12,
    "Yearly ties": lambda x, draws: draws / 0.12,
}


class Study(NamedTuple):
    """The true model's risks, scored under censoring and with complete follow-up."""

    values: np.ndarray
    censored: HeldOut
    complete: HeldOut

    @classmethod
    def draw(cls, case, rows, seed):
        rng = np.random.default_rng([rows, seed])
        x = rng.normal(size=(rows, 4))
        x[:, 1], x[:, 2] = rng.integers(2, size=rows), rng.uniform(0, 10, rows)
        hazard = 0.07 * np.exp(0.8 * x[:, 0] + 0.5 * x[:, 1])
        total = hazard + 0.08 * (case == "Competing events")
        end, cause = rng.exponential(1 / total), np.where(rng.random(rows) < hazard / total, 1, 2)
        loss = LOSSES[case](x, rng.exponential(size=rows))
        if case == "Yearly ties":
            end, loss = np.ceil(end), np.ceil(loss)
        risk = hazard / total * -np.expm1(-HORIZON * total)

        def scored(status, time):
            competing = 2 if case == "Competing events" else None
            outcome = suture.Outcome.of(status, event=1, competing=competing, time=time, horizon=HORIZON)
            given = outcome.given(x, Schema.of_numbers(["severity", "drug", "entry", "noise"], x))
            return HeldOut.once(given, np.column_stack([1 - risk, risk]))

        return cls(x, scored(cause * (end <= loss), np.minimum(end, loss)), scored(cause, end))

    @property
    def scorable(self):
        return self.censored.outcome.kind.scorable(self.censored.outcome)


def coverage(studies=1_000, cases=LOSSES):
    """Harrell's C depends on the censoring, so its truth is that of a censored population.

    Where some rows cannot be followed, the truth is that of the population's rows that can.
    """
    print(f"| Censoring | Rows | Lost early | {' | '.join(METRICS)} |\n|{'---|' * (len(METRICS) + 3)}")
    for case in cases:
        everybody = Study.draw(case, POPULATION, 0)
        rest = everybody.complete.take(everybody.scorable)
        truth = [
            (everybody.censored if name == "harrell_c" else rest).estimate(name).value for name in METRICS
        ]
        lost = 1 - everybody.censored.outcome.known.mean()
        for rows in SIZES:
            held = []
            for seed in range(studies):
                intervals = map(Study.draw(case, rows, seed).censored.interval, METRICS)
                held.append([one.low <= true <= one.high for one, true in zip(intervals, truth, strict=True)])
            shares = " | ".join(f"{share:.1%}" for share in np.mean(held, axis=0))
            print(f"| {case} | {rows:,} | {lost:.0%} | {shares} |", flush=True)


def bias(studies=200):
    print(
        "| Censoring | Rows | Found | Some left out | AUC | Slope | Observed/expected |\n" + "|---" * 7 + "|"
    )
    for case in LOSSES:
        for rows in SIZES:
            found = []
            for seed in range(studies):
                study = Study.draw(case, rows, seed)
                ours, true = study.censored, study.complete.take(study.scorable)
                names = ("auc", "calibration_slope", "observed_expected")
                errors = [ours.estimate(name).value - true.estimate(name).value for name in names]
                found.append(
                    [bool(ours.outcome.follow_up.censoring.dependence), not study.scorable.all(), *errors]
                )
            print(
                "| {} | {:,} | {:.0%} | {:.0%} | {:+.3f} | {:+.3f} | {:+.3f} |".format(
                    case, rows, *np.mean(found, 0)
                )
            )


def mean_risk_errors(seed, rows, new):
    table = suture.simulate_clinic(rows, seed=seed, censored=0.4).table
    X = table.drop(columns=["died", "years"])
    outcome = suture.Outcome.of(table["died"], time=table["years"], horizon=3)
    ways = {
        "With follow-up (`--time`, `--horizon`)": (X, outcome),
        "Censored rows left out": (X[outcome.known], outcome.labels[outcome.known]),
        "Follow-up ignored (ever died)": (X, table["died"]),
    }
    models = {name: suture.Classifier(random_state=0).fit(*given) for name, given in ways.items()}
    return {
        name: model.predict_proba(new.table)[:, 1].mean() - new.risk.mean() for name, model in models.items()
    }


def fitting(studies=30, rows=2_000):
    new = suture.simulate_clinic(5_000, seed=studies)
    errors = [mean_risk_errors(seed, rows, new) for seed in range(studies)]
    print(
        f"| Fitted on {rows:,} rows | Mean risk less the true {new.risk.mean():.3f} | "
        f"SD over {studies} studies |\n|---|---|---|"
    )
    for name in errors[0]:
        found = [study[name] for study in errors]
        print(f"| {name} | {np.mean(found):+.4f} | {np.std(found, ddof=1):.4f} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, bias, fitting)}
    for name in sys.argv[1:2] or parts:
        parts[name](*map(int, sys.argv[2:]))
        print()
