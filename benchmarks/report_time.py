"""How much the report adds to the time of `suture fit`. Run: python benchmarks/report_time.py

Each run is a fresh process, so imports count. The report's time covers its analyses, its figures, the page
and all its files. The best of three runs is kept.
"""

import gc
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = [(150, 15), (1_000, 30), (1_000, 200), (10_000, 30)]
RUNS = 3


def measure(table: str, folder: str) -> None:
    """Print the wall and CPU seconds of fitting, and then of the report."""
    gc.set_threshold(50_000)  # As the command does.
    start = time.perf_counter(), time.process_time()
    from suture.reporting.report_files import writing_report
    from suture.reports import report
    from suture.tasks.fit.results_json import results_json
    from suture.tasks.fit.run import fit

    result = fit(table, "died")
    results_json(result)
    result.model.save(Path(folder, "model.suture"))
    fitted = time.perf_counter(), time.process_time()
    with writing_report(report(result), Path(folder), []):
        pass
    end = time.perf_counter(), time.process_time()
    print(json.dumps([[b - a, c - b] for a, b, c in zip(start, fitted, end, strict=True)]))


def main() -> None:
    from suture import simulate_clinic

    print("| Table | Fit (s) | Report (s) | Added | Added CPU time |\n|---|---|---|---|---|")
    for rows, columns in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder, "clinic.csv")
            simulate_clinic(rows, markers=columns - 15).table.to_csv(table, index=False)
            command = [sys.executable, __file__, str(table), folder]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(RUNS)]
        (fit, report), (fit_cpu, report_cpu) = min(runs, key=lambda run: sum(run[0]))
        shares = f"{report / fit:.0%} | {report_cpu / fit_cpu:.0%}"
        print(f"| {rows:,} × {columns} | {fit:.1f} | {report:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    measure(*sys.argv[1:]) if sys.argv[1:] else main()
