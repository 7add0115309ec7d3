"""`suture compare` with all imputers on Pima, as a whole command: python benchmarks/compare.py"""

import os
import subprocess
import sys
import tempfile
import time

from common import DATA

PIMA = DATA / "pima.csv"


def timed(folder, *flags):
    start, before = time.perf_counter(), os.times()
    command = [sys.executable, "-m", "suture", "compare", PIMA, "-o", folder, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def main():
    runs = {"All imputers": ["--drop", "diabetes"], "Default pipelines": ["--target", "diabetes"]}
    print("| On Pima | Seconds | CPU seconds |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, flags in runs.items():
            timed(folder, *flags, "--folds", "2")  # Compiles the kernels.
            print("| {} | {:.1f} | {:.1f} |".format(name, *timed(folder, *flags)))


if __name__ == "__main__":
    main()
