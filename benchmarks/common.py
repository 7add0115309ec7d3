"""What the benchmarks share: the public tables, R, and a stopwatch. This is not a benchmark itself."""

import json
import os
import shutil
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")


class Seconds(NamedTuple):
    """On the clock, and of this process's CPU, summed over its threads."""

    clock: float
    cpu: float


def known_tables():
    """What is known of each public table, by name: its file, target, missing codes and leaks."""
    return json.loads((DATA / "tables.json").read_text())


def timed(work, *arguments, **options):
    """The result of a call, and the seconds that it took."""
    clock, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments, **options)
    return result, Seconds(time.perf_counter() - clock, time.process_time() - cpu)
