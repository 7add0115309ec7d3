"""Peak memory and time of `impute` and `predict` on a large table: python benchmarks/streaming.py [ROWS]

By default 5 million rows of 30 columns, as one CSV file; it needs 2 GB of scratch disk. After the rows,
`parquet` makes it a folder of Parquet files.
"""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PART_ROWS, MARKERS = 250_000, 13


def prepare(table, model, rows):
    import pyarrow as pa
    from pyarrow import csv, parquet

    import suture

    for start in range(0, rows, PART_ROWS):
        part = suture.simulate_clinic(min(PART_ROWS, rows - start), seed=start, markers=MARKERS).table
        part["patient_id"] = [f"SIM{start + row:08}" for row in range(len(part))]
        part = pa.Table.from_pandas(part)
        if table.suffix == ".csv":
            with table.open("ab") as file:
                csv.write_csv(part, file, csv.WriteOptions(include_header=not start, quoting_style="none"))
        else:
            table.mkdir(exist_ok=True)
            parquet.write_table(part, table / f"{start:09}.parquet")
    training = suture.simulate_clinic(2_000, seed=1, markers=MARKERS).table
    suture.Classifier(random_state=0).fit(training.drop(columns="died"), training["died"]).save(model)


def measured(*arguments):
    """Seconds, CPU seconds and peak megabytes of a command."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "suture", *arguments], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"suture {arguments[0]} failed")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, used.ru_utime + used.ru_stime, peak / 1e6


def main(rows=5_000_000, suffix="csv"):
    with tempfile.TemporaryDirectory() as folder:
        table, model, output = (Path(folder, name) for name in (f"in.{suffix}", "m.suture", f"out.{suffix}"))
        with ProcessPoolExecutor(1) as apart:  # A child's peak starts from its parent's size.
            apart.submit(prepare, table, model, int(rows)).result()
        print(f"| {int(rows):,} x 30, {suffix} | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
        runs = {"impute": ["impute", table], "predict --risk-only": ["predict", model, table, "--risk-only"]}
        for name, arguments in runs.items():
            figures = measured(*arguments, "-o", output)
            print("| `{}` | {:.0f} | {:.0f} | {:,.0f} |".format(name, *figures), flush=True)
            output.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
