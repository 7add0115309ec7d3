"""The fills' stated error beside their true error on the simulated clinic.

python benchmarks/fill_estimates.py
"""

import numpy as np

import suture


def errors(rows, seed):
    clinic = suture.simulate_clinic(rows, seed=seed)
    imputer = suture.Imputer(random_state=0).fit(clinic.table)
    filled, found = imputer.transform(clinic.table), []
    for name, stated in imputer.estimate_errors(clinic.table).iterrows():
        gaps = clinic.table[name].isna()
        fills, truth = filled[name][gaps], clinic.complete[name][gaps]
        wrong = (
            (fills != truth).mean() if stated["kind"] == "category" else ((fills - truth) ** 2).mean() ** 0.5
        )
        found.append((name, stated["error"], wrong))
    return found


def main():
    studies = [errors(1_000, seed) for seed in range(10)]
    print("| Column | Stated error | True error |\n|---|---|---|")
    for column in zip(*studies, strict=True):
        stated, true = np.mean([row[1:] for row in column], axis=0)
        print(f"| {column[0][0]} | {stated:.4g} | {true:.4g} |")


if __name__ == "__main__":
    main()
