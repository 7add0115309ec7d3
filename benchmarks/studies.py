"""The time that each study takes, and the first paper's main figures: python benchmarks/studies.py

Name some studies to run only those. The public tables come from ../shared/data, or else the studies extra.
"""

import sys

from common import DATA, timed

from suture.tasks.reproduce.page import text_table
from suture.tasks.reproduce.run import reproduce
from suture.tasks.reproduce.studies import STUDIES


def print_markdown(headers, rows):
    for cells in (headers, ["---"] * len(headers), *rows):
        print("| " + " | ".join(cells).replace("\n", ", ") + " |")
    print()


def main():
    reproduce("julie2011", folds=2)  # Compiles most of the kernels.
    times = []
    for study in sys.argv[1:] or STUDIES:
        result, seconds = timed(reproduce, study, data=DATA if DATA.is_dir() else None)
        times.append([study, f"{seconds.clock:.1f}", f"{seconds.cpu:.1f}"])
        if study in ("purwar2015", "paramasivam2009"):
            table = text_table(next(iter(result.findings.values())))
            print_markdown(table.headers, table.rows)
    print_markdown(["Study", "Seconds", "CPU seconds"], times)


if __name__ == "__main__":
    main()
