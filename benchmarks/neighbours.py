"""k-NN filling beside scikit-learn's KNNImputer, on one core: python benchmarks/neighbours.py

`knn` samples its donors from a table of over 10,000 rows. With `rows` raised it does KNNImputer's work.
"""

import numpy as np
from common import timed
from sklearn.impute import KNNImputer
from threadpoolctl import threadpool_limits

import suture

ROWS, COLUMNS, BLANK = 20_000, 30, 0.1


def main():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(ROWS, 6)) @ rng.normal(size=(6, COLUMNS)) + rng.normal(size=(ROWS, COLUMNS))
    gaps = rng.random(truth.shape) < BLANK
    seen = np.ma.masked_array(truth, gaps)
    truth = (truth - seen.min(axis=0).data) / seen.ptp(axis=0).data
    table = np.where(gaps, np.nan, truth)

    def error(filled):
        return np.sqrt(((filled - truth)[gaps] ** 2).mean())

    with threadpool_limits(1):
        theirs, (_, their_time) = timed(KNNImputer(n_neighbors=10).fit_transform, table)
    print(f"| {ROWS:,} x {COLUMNS}, {BLANK:.0%} blank | CPU s | Speed | Error | Fills that agree |")
    print(f"|---|---|---|---|---|\n| KNNImputer | {their_time:.1f} | 1 | {error(theirs):.4f} | |")
    for method in (f"knn:rows={ROWS}", "knn"):
        imputer = suture.Imputer(method, n_jobs=1, random_state=0)
        imputer.fit_transform(table[:100])  # Compiles the kernels.
        ours, (_, our_time) = timed(imputer.fit_transform, table)
        print(
            f"| `{method}` | {our_time:.2f} | {their_time / our_time:.1f} | {error(ours):.4f} "
            f"| {np.isclose(ours, theirs)[gaps].mean():.3%} |"
        )


if __name__ == "__main__":
    main()
