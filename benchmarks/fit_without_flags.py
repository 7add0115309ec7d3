"""`suture fit` on each public table, told only the target: python benchmarks/fit_without_flags.py

Columns that are only suspected still predict, so a table with such leaks shows too high an AUC.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import DATA, known_tables


def outcome(facts):
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["fit", DATA / facts["file"], "--target", facts["target"], "-o", folder, "--jobs", "1"]
        done = subprocess.run([sys.executable, "-m", "suture", *arguments], capture_output=True, text=True)
        if done.returncode:
            return done.stderr.strip().splitlines()[-1]
        results = json.loads(Path(folder, "results.json").read_text(encoding="utf-8"))
        return f"Runs; AUC {results['figures']['auc']['value']:.3f}"


def main():
    print("| Table | Result |\n|---|---|")
    tables = known_tables()
    for name, facts in sorted(tables.items(), key=lambda item: (DATA / item[1]["file"]).stat().st_size):
        print(f"| {name} | {outcome(facts)} |", flush=True)


if __name__ == "__main__":
    main()
