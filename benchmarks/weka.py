"""The classifiers beside Weka on the same folds, and the perceptron's speed: python benchmarks/weka.py

It needs Java, and Weka's jar at $WEKA_JAR or where Debian puts it. With --record, it also writes Weka's
accuracies and folds to tests/methods/weka.json, for the tests.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from common import DATA, timed

PROJECT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(PROJECT / "tests"))

from weka_tables import RECORD, TABLES, accuracy, load  # noqa: E402

from suture.methods.classifiers import CLASSIFIERS  # noqa: E402
from suture.methods.imputers import IMPUTERS  # noqa: E402

PEERS = {
    "mlp": "functions.MultilayerPerceptron",
    "j48": "trees.J48",
    "lmt": "trees.LMT",
    "rbf": "functions.RBFNetwork",
    "svm": "functions.SMO",
    "random-forest": "trees.RandomForest",
    "naive-bayes": "bayes.NaiveBayes",
    "bayes-net": "bayes.BayesNet",
}


def weka(classifier, values, levels, labels, *options):
    """What Weka prints for a table."""
    kinds = [f"{{{','.join(map(str, range(n)))}}}" if n else "numeric" for n in (*levels, labels.max() + 1)]
    lines = ["@relation table", *(f"@attribute c{at} {kind}" for at, kind in enumerate(kinds)), "@data"]
    lines += [",".join(f"{cell:.10g}" for cell in row) for row in np.column_stack([values, labels])]
    java = ["java", "-cp", os.environ.get("WEKA_JAR", "/usr/share/java/weka.jar")]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.arff")
        path.write_text("\n".join(lines).replace("nan", "?"))
        command = [*java, f"weka.classifiers.{classifier}", "-t", path, *options]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def weka_accuracy(name, table):
    printed = weka(PEERS[name], table.values, table.schema.level_counts, table.labels, "-o", "-v")
    return round(float(re.findall(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", printed)[-1]), 2)


def weka_fold_checksum(table):
    """Of each row's fold. Weka lists the test rows fold by fold, and counts from 1 in each."""
    printed = weka("rules.ZeroR", np.arange(len(table))[:, None], [0], table.labels, "-p", "1")
    places, rows = np.array(re.findall(r"^\s*(\d+) .*\((\d+)\)", printed, re.MULTILINE), dtype=int).T
    return zlib.crc32(bytes((np.cumsum(places == 1) - 1)[np.argsort(rows)].tolist()))


def print_accuracies(tables, theirs):
    print(f"| Accuracy %, suture / Weka | {' | '.join(tables)} | Mean difference |")
    print("|---" * (len(tables) + 2) + "|")
    for name, recorded in theirs.items():
        pairs = np.array([(accuracy(name, table), recorded[title]) for title, table in tables.items()])
        cells = " | ".join(f"{ours:.1f} / {weka:.1f}" for ours, weka in pairs)
        print(f"| {name} | {cells} | {(pairs @ [1, -1]).mean():+.2f} |", flush=True)


def print_speeds(tables):
    print("\n| Perceptron, one fit | suture, s | Weka, s | Ratio |\n|---|---|---|---|")
    for title, table in tables.items():
        table.values[:] = table.schema.complete(
            table.values, IMPUTERS.build("mean").fit(table).fill(table.values)
        )
        printed = weka(PEERS["mlp"], table.values, table.schema.level_counts, table.labels, "-no-cv")
        theirs = float(re.search(r"build model: ([\d.]+)", printed)[1])
        ours = timed(CLASSIFIERS.build("mlp").fit, table)[1].clock
        print(f"| {title} | {ours:.3f} | {theirs:.2f} | {theirs / ours:.1f} |")


def main():
    tables = {title: load(DATA, title) for title in TABLES}
    theirs = {name: {title: weka_accuracy(name, table) for title, table in tables.items()} for name in PEERS}
    if "--record" in sys.argv:
        folds = {title: weka_fold_checksum(table) for title, table in tables.items()}
        RECORD.write_text(json.dumps({"accuracy": theirs, "folds": folds}, indent=1) + "\n")
    print_accuracies(tables, theirs)
    print_speeds(tables)


if __name__ == "__main__":
    main()
