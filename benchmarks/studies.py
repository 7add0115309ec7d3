"""The time that each study takes, and the first paper's main figures: python benchmarks/studies.py

Name some studies to run only those. The public tables come from ../shared/data, or else the studies extra.
"""

import sys
import time
from pathlib import Path

from suture.reporting.study import text_table
from suture.studies import STUDIES
from suture.workflows.reproduce import reproduce

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def print_markdown(headers, rows):
    for cells in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(cells).replace("\n", ", ") + " |")
    print()


def main():
    reproduce("julie2011", folds=2)  # Compiles most of the kernels.
    times = []
    for study in sys.argv[1:] or STUDIES:
        start, start_cpu = time.perf_counter(), time.process_time()
        result = reproduce(study, data=DATA if DATA.is_dir() else None)
        times.append([study, f"{time.perf_counter() - start:.1f}", f"{time.process_time() - start_cpu:.1f}"])
        if study in ("purwar2015", "paramasivam2009"):
            print_markdown(*text_table(next(iter(result.findings.values())))[:2])
    print_markdown(["Study", "Seconds", "CPU seconds"], times)


if __name__ == "__main__":
    main()
