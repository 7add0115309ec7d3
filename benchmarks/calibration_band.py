"""How often the calibration band holds the true calibration curve, by the true risk at the point.

python benchmarks/calibration_band.py [SAMPLES]
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from suture import Outcome
from suture.validation.diagnostics.curves import calibration_curve
from suture.validation.held_out import HeldOut

EDGES = [0, 0.001, 0.01, 0.05, 0.2, 0.8, 1]
NODES, MASSES = np.polynomial.hermite_e.hermegauss(30)
DESIGNS = {
    "200 rows": {"rows": 200, "mean": -1},
    "2,000 rows": {},
    "Rare outcome": {"mean": -6},
    "Nearly separated": {"rows": 500, "spread": 4},
    "Too extreme, 20,000 rows": {"rows": 20_000, "slope": 0.6},
    "Too cautious, 20,000 rows": {"rows": 20_000, "slope": 1.5},
    "Uneven weights": {"sample": "uneven"},
    "Low risks undersampled": {"sample": "by risk"},
    "Case-control": {"sample": "case-control", "mean": -5},
    "Censored": {"censored": True},
    "200 patients, 10 visits": {"visits": 10, "effect": 1.5},
    "8 centres": {"centres": 8, "effect": 0.5},
    "5 repeats": {"rows": 400, "repeats": 5},
}


def study(
    rng,
    rows=2_000,
    mean=-3.5,
    spread=1.6,
    slope=1,
    sample="",
    censored=False,
    visits=1,
    centres=0,
    effect=0,
    repeats=1,
):
    """One sample's curve, and the true one at its points."""
    pool = rows * (20 if sample else 1)
    groups = np.arange(pool) % (centres or pool // visits)
    own = rng.normal(size=pool)
    score = mean + spread * (own if visits == 1 else 0.8 * rng.normal(size=pool)[groups] + 0.6 * own)
    risk = expit(slope * score + effect * rng.normal(size=pool)[groups])
    time = rng.exponential(size=pool) / -np.log1p(-risk.clip(max=1 - 1e-12))
    if sample:
        odds = {"uneven": np.exp(rng.normal(size=pool)), "by risk": risk**0.5}.get(
            sample, 1 + 19 * (time < 1)
        )
        chance = (odds * rows / odds.sum()).clip(max=1)
        kept = rng.random(pool) < chance
        score, groups = score[kept], np.arange(kept.sum())
        outcome = Outcome.of(time[kept] < 1, weights=1 / chance[kept])
    elif censored:
        loss = rng.exponential(1, pool).clip(max=1.5)
        outcome = Outcome.of(time < loss, time=np.minimum(time, loss), horizon=1)
    else:
        outcome = Outcome.of(time < 1)
    noise = 0.5 * (repeats > 1)  # Each repeat's models err in their own way.
    stated = expit(score + noise * rng.normal(size=(repeats, len(score))))
    risks, folds = np.stack([1 - stated, stated], axis=-1), np.zeros(stated.shape, int)
    curve = calibration_curve(HeldOut(outcome, groups, folds, risks, 0.5, bool(centres)), 1)
    shrinkage = spread**2 / (spread**2 + noise**2)
    centre = slope * (mean + shrinkage * (logit(curve["predicted"].to_numpy()) - mean))
    unseen = (effect**2 + shrinkage * noise**2) ** 0.5
    return curve.assign(truth=expit(centre[:, None] + unseen * NODES) @ MASSES / MASSES.sum())


def main(samples=300):
    print("| Design | Under 0.1% | To 1% | To 5% | To 20% | To 80% | Above |\n" + "|---" * 7 + "|")
    for name, design in DESIGNS.items():
        rng = np.random.default_rng(0)
        points = pd.concat([study(rng, **design) for _ in range(samples)], ignore_index=True)
        held = points["truth"].between(points["low"], points["high"])
        bands = held.groupby(pd.cut(points["truth"], EDGES), observed=False)
        cells = (
            f"{share:.1%}" * (size >= samples / 3)
            for share, size in bands.agg(["mean", "size"]).values.tolist()
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
