"""How long `suture.predict` takes with a loaded model: python benchmarks/advice_speed.py

The tables are simulated clinics with their own gaps. Each time includes reading the DataFrame.
"""

import warnings

import numpy as np
from common import timed

import suture

BATCH = 100_000


def seconds(model, table, **options):
    """On the clock, and of CPU."""
    return np.array(timed(suture.predict, model, table, **options)[1])


def main():
    warnings.simplefilter("ignore", suture.SutureWarning)
    print("| Predictors | Job | Clock | CPU |\n|---|---|---|---|")
    for markers in (0, 35):
        training = suture.simulate_clinic(2_000, markers=markers).table
        model = suture.Classifier(random_state=0).fit(training.drop(columns="died"), training["died"])
        table = suture.simulate_clinic(BATCH, seed=1, markers=markers).table.drop(columns="died")
        width = table.shape[1] - 1
        tests = suture.predict(model, table.head(1_000)).risks["next_test"]
        hardest = np.flatnonzero(tests != "none needed")[:40]
        clock, cpu = 1000 * np.median(
            [seconds(model, table.iloc[[row]], explain=True) for row in hardest], axis=0
        )
        print(f"| {width} | One patient who needs a test, with reasons | {clock:.0f} ms | {cpu:.0f} ms |")
        for job, options in (("risks only", {"risk_only": True}), ("with advice", {})):
            clock, cpu = seconds(model, table, **options)
            print(f"| {width} | {BATCH:,} rows, {job} | {clock:.1f} s | {cpu:.1f} s |", flush=True)
    known = (
        suture.simulate_clinic(2_000, seed=1).table.drop(columns="died").dropna(subset="ejection_fraction")
    )
    model = suture.Regressor(random_state=0).fit(
        known.drop(columns="ejection_fraction"), known["ejection_fraction"]
    )
    clock, cpu = seconds(model, suture.simulate_clinic(BATCH, seed=2).table)
    print(f"| 14 | {BATCH:,} rows of a number, with advice | {clock:.1f} s | {cpu:.1f} s |")


if __name__ == "__main__":
    main()
