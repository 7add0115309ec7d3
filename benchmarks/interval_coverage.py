"""How often the intervals of `evaluate` hold the final model's figures on patients that it never saw.

python benchmarks/interval_coverage.py

Each study is a random sample of a population, and the rest of that, up to 30,000 rows, gives the truth.
"""

import numpy as np
import pandas as pd
from common import DATA, known_tables
from sklearn.metrics import brier_score_loss, roc_auc_score

import suture

STUDIES = [("simulated", 150, 300), ("simulated", 1_000, 200), ("flchain", 100, 200), ("support2", 300, 200)]


def population(name):
    if name == "simulated":
        table = suture.simulate_clinic(200_000).table
        return table.drop(columns=["patient_id", "died"]), table["died"].eq("yes").to_numpy()
    known = known_tables()[name]
    table = pd.read_csv(DATA / known["file"]).dropna(subset=known["target"])
    outcome = table.pop(known["target"])
    unused = known["identifiers"] + known["leaks"] + known["unusable"]
    return table.drop(columns=unused), outcome.ne(outcome.mode()[0]).to_numpy()


def study(X, y, rows, rng):
    order = rng.permutation(len(y))
    own, fresh = order[:rows], order[rows : rows + 30_000]
    result = suture.evaluate(suture.Classifier(), X.iloc[own], y[own], event=True, baseline=False, refit=True)
    risks = result.final.predict_proba(X.iloc[fresh])[:, 1]
    auc, brier = result.scored.interval("auc"), result.scored.interval("brier")
    true_auc, true_brier = roc_auc_score(y[fresh], risks), brier_score_loss(y[fresh], risks)
    covered = auc.low <= true_auc <= auc.high, brier.low <= true_brier <= brier.high
    return *covered, auc.value - true_auc, auc.high - auc.low


def main():
    print(
        "| Population | Rows | Studies | AUC covered | Brier covered | Stated less true AUC | AUC's width |"
    )
    print("|---|---:|---:|---:|---:|---:|---:|")
    for name, rows, count in STUDIES:
        if name == "simulated" or DATA.exists():
            (X, y), rng = population(name), np.random.default_rng(1)
            auc, brier, bias, width = np.mean([study(X, y, rows, rng) for _ in range(count)], axis=0)
            print(
                f"| {name} | {rows:,} | {count} | {auc:.1%} | {brier:.1%} | {bias:+.3f} | {width:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
