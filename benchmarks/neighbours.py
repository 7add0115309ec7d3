"""k-NN filling beside scikit-learn's KNNImputer, on one core: python benchmarks/neighbours.py"""

import numpy as np
from common import timed
from sklearn.impute import KNNImputer
from threadpoolctl import threadpool_limits

import suture

ROWS, COLUMNS, BLANK = 20_000, 30, 0.1


def main():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(ROWS, 6)) @ rng.normal(size=(6, COLUMNS)) + rng.normal(size=(ROWS, COLUMNS))
    gaps = rng.random(table.shape) < BLANK
    table[gaps] = np.nan
    table = (table - np.nanmin(table, axis=0)) / (np.nanmax(table, axis=0) - np.nanmin(table, axis=0))
    imputer = suture.Imputer("knn:k=10", n_jobs=1, random_state=0)
    imputer.fit_transform(table[:100])  # Compiles the kernels.
    with threadpool_limits(1):
        ours, (_, our_time) = timed(imputer.fit_transform, table)
        theirs, (_, their_time) = timed(KNNImputer(n_neighbors=10).fit_transform, table)
    print("| Table | suture, CPU s | KNNImputer, CPU s | Ratio | Fills that agree |\n|---|---|---|---|---|")
    print(
        f"| {ROWS:,} x {COLUMNS}, {BLANK:.0%} blank | {our_time:.2f} | {their_time:.1f} "
        f"| {their_time / our_time:.1f} | {np.isclose(ours, theirs)[gaps].mean():.3%} |"
    )


if __name__ == "__main__":
    main()
