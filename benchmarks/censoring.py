"""Mean predicted risk under 40 % censoring, beside the truth: python benchmarks/censoring.py"""

import numpy as np

import suture

STUDIES, ROWS = 30, 2_000


def biases(seed, new):
    table = suture.simulate_clinic(ROWS, seed=seed, censored=0.4).table
    X = table.drop(columns=["died", "years"])
    outcome = suture.Outcome.of(table["died"], time=table["years"], horizon=3)
    ways = {
        "Weighted (`--time`, `--horizon`)": (X, outcome),
        "Censored rows left out": (X[outcome.known], outcome.labels[outcome.known]),
        "Follow-up ignored (ever died)": (X, table["died"]),
    }
    models = {name: suture.Classifier(random_state=0).fit(*given) for name, given in ways.items()}
    return {
        name: model.predict_proba(new.table)[:, 1].mean() - new.risk.mean() for name, model in models.items()
    }


def main():
    new = suture.simulate_clinic(5_000, seed=STUDIES)
    studies = [biases(seed, new) for seed in range(STUDIES)]
    print(
        f"| Fitted on {ROWS:,} rows | Mean risk less the true {new.risk.mean():.3f} | "
        f"SD over {STUDIES} studies |\n|---|---|---|"
    )
    for name in studies[0]:
        found = [study[name] for study in studies]
        print(f"| {name} | {np.mean(found):+.4f} | {np.std(found, ddof=1):.4f} |")


if __name__ == "__main__":
    main()
