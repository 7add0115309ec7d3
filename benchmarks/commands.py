"""Whole commands, each in a fresh process.

python benchmarks/commands.py [start-up] [cores] [sizes] [largest]

It needs Linux or macOS, for a child's peak memory. That counts this process's own, so it holds no long table.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from http.client import HTTPConnection
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA

SUTURE = [sys.executable, "-m", "suture"]
FLOOR = """
import pandas, sklearn.base, numba, numpy
@numba.njit(cache=True)
def total(values):
    return values.sum()
total(numpy.ones(3))
"""
AUTOGLUON = """
import sys, time, pandas
from autogluon.tabular import TabularPredictor
table, start = pandas.read_csv(sys.argv[1]).drop(columns="patient_id"), time.perf_counter()
TabularPredictor("died", eval_metric="log_loss", verbosity=0).fit(table)
print(time.perf_counter() - start)
"""
ONCE_LOADED = """
import sys, timeit, suture
command, table = sys.argv[1:]
arguments = {"fit": ("died", "out"), "impute": ("filled.csv",)}[command]
for jobs in (1, 2) * 3:
    print(timeit.timeit(lambda: getattr(suture, command)(table, *arguments, jobs=jobs), number=1))
"""


def run(*command, **environment):
    """The seconds and the peak gigabytes of a command, which must succeed."""
    start = time.perf_counter()
    child = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, env=os.environ | environment)
    status, peak = wait(child)
    assert status == 0, command
    return time.perf_counter() - start, peak


def wait(child):
    """A child's exit status and peak gigabytes."""
    _, child.returncode, usage = os.wait4(child.pid, 0)
    return child.returncode, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def first_answer(model):
    """The seconds from starting a server to its advice for a patient, and its peak gigabytes."""
    start = time.perf_counter()
    child = subprocess.Popen([*SUTURE, "serve", model, "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        port = int(re.search(r"127\.0\.0\.1:(\d+)", child.stdout.readline())[1])
        connection = HTTPConnection("127.0.0.1", port)
        connection.request(
            "POST", "/api/advice", json.dumps({"age": 70}), {"Content-Type": "application/json"}
        )
        assert "risk" in json.load(connection.getresponse())
        seconds = time.perf_counter() - start
    finally:
        child.terminate()
    return seconds, wait(child)[1]


def best(*command, runs=3):
    return min(run(*command)[0] for _ in range(runs))


def clinic(rows):
    """A file with 30 predictors."""
    path = Path(f"clinic_{rows}.csv")
    simulate = (
        f"import suture; suture.simulate_clinic({rows}, markers=15).table.to_csv('{path}', index=False)"
    )
    run(sys.executable, "-c", simulate)
    return path


def start_up():
    table = clinic(1_000)
    fit = [*SUTURE, "fit", table, "--target", "died", "-o", "out"]
    first = run(*fit, NUMBA_CACHE_DIR=str(Path("empty-cache").resolve()))[0]
    later = best(*fit)
    Path("floor.py").write_text(FLOOR)
    floor, one = best(sys.executable, "floor.py", runs=5), [*SUTURE, "predict", "out/model.suture", clinic(1)]
    print("| Command | Seconds |\n|---|---:|")
    print(f"| `suture --help` | {best(*SUTURE, '--help', runs=5):.2f} |")
    print(f"| Importing pandas, numba and sklearn.base, and calling one cached kernel | {floor:.2f} |")
    print(f"| `predict`, one row | {best(*one, '-o', 'risks.csv', runs=5):.2f} |")
    print(f"| `fit` with its report, 1,000 x 30 | {later:.1f} |")
    print(f"| The same, first run after installing | {first:.1f} |")
    if find_spec("autogluon"):
        rival = [sys.executable, "-c", AUTOGLUON, table]
        seconds = min(float(subprocess.check_output(rival)) for _ in range(3))
        print(f"| One AutoGluon `fit` call on that table, without starting or reading | {seconds:.1f} |")


def cores():
    """A command spends its first second or two on imports, so the same work is also timed once loaded."""
    print("| Job | Rows x 30 | One core, s | Two cores, s | Ratio |\n|---|---:|---:|---:|---:|")
    jobs = {"fit": ["--target", "died", "-o", "out"], "impute": ["-o", "filled.csv"]}
    for rows in (10_000, 100_000):
        table = clinic(rows)
        for command, flags in jobs.items():
            whole = [run(*SUTURE, command, table, *flags, "--jobs", count)[0] for count in (1, 2) * 3]
            loaded = subprocess.check_output([sys.executable, "-c", ONCE_LOADED, command, table]).split()
            for name, seconds in {f"suture {command}": whole, f"suture.{command}": loaded}.items():
                one, two = np.array(seconds, dtype=float).reshape(-1, 2).min(axis=0)
                print(f"| `{name}` | {rows:,} | {one:.1f} | {two:.1f} | {one / two:.2f} |", flush=True)


def cell(seconds, peak):
    return f"{seconds:.1f} s, {peak:.2f} GB"


def sizes():
    """`serve` is timed to its first answer. `reproduce` and `compare --target` sample a long table."""
    tables = {f"{rows:,} x 30": (clinic(rows), "marker_1") for rows in (300, 10_000, 100_000)}
    if DATA.exists():
        wide = pd.read_csv(DATA / "arrhythmia.csv").copy()
        classes = wide.pop("class")
        wide["died"] = np.where(classes == classes.mode()[0], "no", "yes")  # Any arrhythmia, under this name.
        wide.to_csv("wide.csv", index=False)
        tables["452 x 280"] = "wide.csv", "heartrate"
    commands = {
        "profile": "profile TABLE -o profile.html",
        "impute": "impute TABLE -o filled.csv",
        "fit": "fit TABLE --target died -o out",
        "predict --risk-only": "predict out/model.suture TABLE --risk-only -o risks.csv",
        "predict": "predict out/model.suture TABLE -o risks.csv",
        "validate": "validate out/model.suture TABLE -o validated",
        "pool --draws 5": "pool TABLE --formula died~age+TERM --draws 5",
        "compare": "compare TABLE -o imputers",
        "compare --target": "compare TABLE --target died -o pipelines",
        "reproduce julie2011": "reproduce julie2011 TABLE --target died",
    }
    rows = {name: [] for name in (*commands, "serve")}
    for table, term in tables.values():
        for name, command in commands.items():
            words = command.replace("TABLE", str(table)).replace("TERM", term).split()
            is_refused = words[0] == "reproduce" and table == "wide.csv"
            rows[name].append("over 150 columns" if is_refused else cell(*run(*SUTURE, *words)))
        rows["serve"].append(cell(*first_answer("out/model.suture")))
    print(f"| Command | {' | '.join(tables)} |\n|---|{'---:|' * len(tables)}")
    for name, cells in rows.items():
        print(f"| `{name}` | {' | '.join(cells)} |")


def largest():
    seconds, peak = run(*SUTURE, "fit", DATA / "diabetes130.csv.gz", "--target", "readmitted", "-o", "out")
    print(f"`fit` on diabetes130: {seconds:.0f} s, {peak:.2f} GB")


def main():
    parts = {"start-up": start_up, "cores": cores, "sizes": sizes, "largest": largest}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in sys.argv[1:] or parts:
            parts[name]()
            print(flush=True)


if __name__ == "__main__":
    main()
