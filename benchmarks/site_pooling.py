"""How often the pooled interval holds the mean over all sites, and the range holds a new site's true figure.

python benchmarks/site_pooling.py [SAMPLES]

Sites have 100 to 1,000 rows. Their true intercepts and slopes differ by none, some or much.
"""

import sys
from itertools import product

import numpy as np
from scipy.special import expit, ndtri

from suture.metrics import numbers, risks
from suture.metrics.meta_analysis import pool_sites
from suture.validation.diagnostics.sites import LINKS

SITES, NAMES = 2_000, ["auc", "observed_expected", "calibration_slope", "r_squared"]
SCORES = -1.6 + 1.2 * ndtri((np.arange(1_000) + 0.5) / 1_000)
SPREADS = {"none": 0, "some": 0.5, "much": 1.5}


def site(spread, rng):
    """A site's true figures, and those of one sample from it with their intervals."""
    shift, slope = rng.normal([0, 1], [0.3 * spread, 0.12 * spread])
    line = SCORES.mean() + shift + slope * (SCORES - SCORES.mean())
    risk = expit(line)
    auc = risk @ (np.cumsum(1 - risk) - (1 - risk) / 2) / risk.sum() / (1 - risk).sum()
    explained = 1 - (np.mean((line - SCORES) ** 2) + 4) / (line.var() + 4)
    rows = rng.integers(len(SCORES), size=int(10 ** rng.uniform(2, 3)))
    event, stated, ones = rng.random(len(rows)) < risk[rows], expit(SCORES[rows]), np.ones(len(rows))
    found = [
        risks.auc(event, stated, ones),
        risks.observed_expected(event, stated, ones, ones),
        risks.calibration_slope(event, stated, ones),
        numbers.r_squared(rng.normal(line[rows], 2), SCORES[rows], ones),
    ]
    intervals = np.array([one.interval() for one in found])
    intervals[:3] *= 1 if event.sum() >= 5 else np.nan  # As a report withholds them.
    return [auc, risk.mean() / expit(SCORES).mean(), slope, explained], intervals


def main(samples=1_000):
    print(f"| Differences | Sites | {' | '.join(f'{name}: mean, range' for name in NAMES)} |\n{'|---' * 6}|")
    rng, drawn = np.random.default_rng(0), {}
    for (word, spread), count in product(SPREADS.items(), (3, 5, 15)):
        if word not in drawn:
            drawn[word] = [*map(np.array, zip(*(site(spread, rng) for _ in range(SITES)), strict=True))]
        (truths, intervals), cells = drawn[word], []
        for at, link in enumerate(map(LINKS.get, NAMES)):
            true, mean = truths[:, at], link.back(link.forth(truths[:, at]).mean())
            each = (pool_sites(intervals[rng.choice(SITES, count, False), at], link) for _ in range(samples))
            held = [
                (
                    one.low <= mean <= one.high,
                    np.mean((one.new_site_low <= true) & (true <= one.new_site_high)),
                )
                for one in each
                if one
            ]
            cells.append(", ".join(f"{share:.1%}" for share in np.mean(held, axis=0)))
        print(f"| {word} | {count} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
