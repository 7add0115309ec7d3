"""The default fills, risks, curves and numbers beside their peers: python benchmarks/peers.py [PEER ...]

It drives ../shared/yardstick, whose README says how to install the peers. Those that are installed, or
those named, are timed in the same run as suture; the others' errors come from the yardstick's records.
"""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
from common import DATA, RSCRIPT

YARDSTICK = DATA.parent / "yardstick"
# The job, its options, the file of recorded errors, and the peers to time.
CONTESTS = {
    "Fills, hidden at random": ("impute", [], "impute.csv", ["missforest"]),
    "Fills, hidden by other columns": ("impute", ["--mechanism", "mar"], "impute_mar.csv", []),
    "Risks": ("predict", [], "predict.csv", ["catboost", "autogluon"]),
    "Survival curves": ("curves", [], "curves.csv", ["forest"]),
    "Numbers": ("numbers", [], "numbers.csv", ["catboost", "autogluon"]),
}


def measure(job, methods, options):
    with tempfile.TemporaryDirectory() as folder:
        task = {"curves": "nwtco", "numbers": "pima_glucose"}.get(job)
        script, *small = (
            ("outcomes.py", "--tasks", task) if task else ("yardstick.py", "--tables", "hepatitis")
        )
        command = [sys.executable, "-B", YARDSTICK / script, job]
        warm_up = [*command, "suture", *small]
        for arguments in (warm_up, [*command, *methods, *options, "--out", Path(folder, "scores.csv")]):
            subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return pd.read_csv(Path(folder, "scores.csv"))


def show(measured, recorded):
    scores = pd.concat([measured, recorded]).drop_duplicates(["table", "method"])
    errors = scores.pivot(index="table", columns="method", values="error")
    errors.loc["**Mean**"] = errors.mean()
    seconds = measured.pivot(index="table", columns="method", values="seconds")
    seconds.loc["**Mean**"] = seconds.mean()
    table = errors[["suture", *errors.loc["**Mean**"].drop("suture").sort_values().index]].map(
        "{:.3f}".format
    )
    table["suture, s"] = seconds["suture"].map("{:.2f}".format)
    for peer in seconds.columns.drop("suture"):
        table[f"Speed against {peer}"] = (seconds[peer] / seconds["suture"]).map("{:.1f}×".format)
    print(f"| Table | {' | '.join(table.columns)} |\n|---|{'---:|' * table.shape[1]}")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(row)} |")


def main():
    installed = [name for name in ("catboost", "autogluon") if find_spec(name)]
    wanted = sys.argv[1:] or installed + ["missforest"] * bool(RSCRIPT) + ["forest"] * bool(
        find_spec("sksurv")
    )
    for title, (job, options, records, peers) in CONTESTS.items():
        print(f"\n{title}\n", flush=True)
        methods = ["suture", *(peer for peer in peers if peer in wanted)]
        show(measure(job, methods, options), pd.read_csv(YARDSTICK / "recorded" / records))


if __name__ == "__main__":
    main()
