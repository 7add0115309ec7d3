"""How often the AUC's interval holds the final model's AUC on fresh patients.

python benchmarks/auc_coverage.py
"""

import numpy as np
from sklearn.metrics import roc_auc_score

import suture

STUDIES = {150: 200, 1_000: 100}


def study(rows, seed, fresh):
    X = suture.simulate_clinic(rows, seed=seed).table
    y, model = X.pop("died"), suture.Classifier(random_state=0)
    stated = suture.evaluate(model, X, y, baseline=False).scored.interval("auc")
    true = roc_auc_score(fresh["died"], model.fit(X, y).predict_proba(fresh)[:, 1])
    return stated.low <= true <= stated.high, stated.value - true, stated.high - stated.low


def main():
    fresh = suture.simulate_clinic(10_000, seed=10**6).table
    print("| Rows | Studies | Covered | Stated less true AUC | Interval's width |\n|---|---|---|---|---|")
    for rows, count in STUDIES.items():
        covered, bias, width = np.mean([study(rows, seed, fresh) for seed in range(count)], axis=0)
        print(f"| {rows:,} | {count} | {covered:.1%} | {bias:+.3f} | {width:.3f} |", flush=True)


if __name__ == "__main__":
    main()
