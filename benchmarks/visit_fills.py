"""Fills on tables of visits, their stated errors, and a large file: python benchmarks/visit_fills.py [VISITS]

A fifth of the known cells are hidden, or the later visits of two patients in five. Errors are root mean
squares relative to mean filling, in the numbers that change between visits. The large file has a million
visits unless another count is given, sorted by date; 0 leaves it out.
"""

import io
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, RSCRIPT
from streaming import measured

import suture

KEYS, REPEATS = ["patient_id", "visit"], 3


def simulate(patients, seed=0, visits=5, markers=12):
    """Correlated markers, each with a level, a slope and noise, at irregular times."""
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(markers, markers)) / np.arange(1, markers + 1)
    times = rng.exponential(1, (patients, visits)).cumsum(axis=1)
    level, slope = rng.normal(size=(2, patients, 1, markers))
    values = (level + 0.2 * slope * times[..., None]) @ mixing.T + rng.normal(0, 0.4, (*times.shape, markers))
    table = pd.DataFrame(50 + 5 * values.reshape(-1, markers)).round(1).add_prefix("marker_")
    return table.assign(
        patient_id=np.repeat(np.arange(patients), visits),
        visit=times.ravel().round(3),
        sex=np.repeat(rng.choice(["f", "m"], patients), visits),
        height=np.repeat(rng.normal(170, 9, patients).round(), visits),
    )


def tables():
    yield "opt_visits", pd.read_csv(DATA / "opt_visits.csv")
    wide = pd.read_csv(DATA / "btheb.csv").rename_axis("patient_id").reset_index()
    long = wide.melt(["patient_id", "drug", "length", "treatment"], var_name="visit", value_name="bdi")
    yield "btheb, long", long.assign(visit=long["visit"].str[4].replace("p", "0").astype(int))
    script = "write.csv(survival::pbcseq, row.names = FALSE)"
    text = subprocess.run([RSCRIPT, "-e", script], check=True, capture_output=True, text=True).stdout
    yield "pbcseq", pd.read_csv(io.StringIO(text)).rename(columns={"id": "patient_id", "day": "visit"})
    yield "simulated", simulate(300)


def errors(truth, dropout, rng):
    """Of `impute` as stated and in truth, of `Imputer`, of filling row by row, and of the last value."""
    by_patient = truth.groupby("patient_id")
    numbers = truth.drop(columns=KEYS).select_dtypes("number")
    names = [name for name in numbers if truth[name].nunique() > 9 and by_patient[name].nunique().max() > 1]
    hidden = rng.random(truth.shape) < 0.2
    if dropout:
        last = rng.choice([1, 2, 99, 99, 99], by_patient.ngroups)[by_patient.ngroup()]
        hidden = np.outer(by_patient["visit"].rank() > last, truth.columns.isin(names))
    table = truth.mask(hidden & ~truth.columns.isin(KEYS))
    result = suture.impute(table, reading=suture.ReadOptions(trust="*"), jobs=1)
    imputer = suture.Imputer(trust=True, n_jobs=1, random_state=0)
    fills = [
        result.filled,
        imputer.fit_transform(table),
        imputer.fit_transform(table.drop(columns="patient_id")),
        table.groupby("patient_id")[names].ffill().fillna(table[names].mean()),
        table[names].fillna(table[names].mean()),
    ]
    squares = [((one[names] - truth[names])[table[names].isna()] ** 2).mean() for one in fills]
    squares = [(one / truth[names].var()).mean() for one in (result.errors["error"][names] ** 2, *squares)]
    return np.sqrt(np.array(squares[:-1]) / squares[-1])


def write_large(path, visits):
    table = simulate(visits // 5)
    table = table.mask((np.random.default_rng(1).random(table.shape) < 0.2) & ~table.columns.isin(KEYS))
    table["seen"] = pd.Timestamp("2010-01-01") + pd.to_timedelta((365 * table.pop("visit")).round(), "D")
    table.sort_values("seen").to_csv(path, index=False)


def large(visits):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "in.csv")
        with ProcessPoolExecutor(1) as apart:
            apart.submit(write_large, table, visits).result()
        figures = measured("impute", table, "-o", Path(folder, "out.csv"))
    print("{:,} visits: {:.0f} seconds, {:.0f} of CPU, {:,.0f} MB at the peak.\n".format(visits, *figures))


def main(visits=1_000_000):
    warnings.simplefilter("ignore")
    if int(visits):
        large(int(visits))
    print(
        "| Table | Gaps | Stated | `impute` | Earlier visits | Row alone | Last value |\n" + "|---" * 7 + "|"
    )
    for name, truth in tables():
        for gaps in ("at random", "dropout"):
            runs = [errors(truth, gaps == "dropout", np.random.default_rng(seed)) for seed in range(REPEATS)]
            print(f"| {name} | {gaps} |", *(f"{error:.2f} |" for error in np.mean(runs, axis=0)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
