"""Linear, logistic and ordinal equations where the truth is known: their intervals and calibration.

    python benchmarks/equations.py [STUDIES [FAMILY ...]]

Each study has 300 patients and 5 imputations. `x` has a slope of 1 and `z` a curve, beside four columns of
noise. The gaps of `x` depend on `z` and the outcome. The default 300 studies a design take two minutes.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import suture

ROWS, NEW_ROWS = 300, 1000
FORMULA = "y ~ x + poly(z, 2) + n0 + n1 + n2 + n3"
DESIGNS = {
    "No gaps": {},
    "35% of x missing": {"gaps": True},
    "The same, sampled by outcome and weighted": {"gaps": True, "weighted": True},
}


def curve(z):
    return 0.5 * z + 0.3 * z**2


def simulate(rng, family, rows, *, gaps=False, weighted=False):
    """A table, its outcome, the true score and any weights. A linear model's errors are skewed."""
    size = rows * (1 + 4 * weighted)
    table = pd.DataFrame(rng.normal(size=(size, 6)), columns=["x", "z", "n0", "n1", "n2", "n3"])
    table["x"] = 0.5 * table["z"] + 0.87 * table["x"]
    score = (table["x"] + curve(table["z"])).to_numpy()
    latent = score + (rng.gamma(4, size=size) - 4 if family == "linear" else rng.logistic(size=size))
    y = {"linear": latent, "logistic": latent > 1.5, "ordinal": np.searchsorted([-1, 0.3, 1.5], latent)}[
        family
    ]
    if gaps:
        table["x"] = table["x"].mask(rng.random(size) < expit(-1 + 0.5 * table["z"] + (latent > 1.5)))
    weights = np.where(latent > 1.5, 1.0, 4.0)
    kept = np.flatnonzero(rng.random(size) < 1 / weights)[:rows] if weighted else np.arange(rows)
    return table.iloc[kept], y[kept], score[kept], weights[kept] if weighted else None


def study(seed, family, design):
    rng = np.random.default_rng(seed)
    table, y, _, weights = simulate(rng, family, ROWS, **design)
    kind = {"linear": {"continuous": True}, "ordinal": {"ordered": True}}.get(family, {})
    learner = suture.Regressor if family == "linear" else suture.Classifier
    model = learner(estimator=suture.Equation(FORMULA, draws=5), trust=True, n_jobs=1, random_state=seed)
    fitted = model.fit(table, suture.Outcome.of(y, weights=weights, **kind)).model_.chain.predictor
    effects, [spline] = fitted.effects, fitted.effects.curves
    slope, band = effects.estimates[0, 0], spline.estimates[0, -10]
    covered = [
        low <= truth <= high
        for (_, low, high), truth in ((slope, 1), (band, curve(spline.values[-10]) - curve(spline.reference)))
    ]
    # The slope of the true score on the fitted one, in patients without gaps.
    whole, _, score, _ = simulate(rng, family, NEW_ROWS)
    calibration = np.polyfit(fitted.additive().totals(whole.to_numpy())[:, 0], score, 1)[0]
    rejects, inside = np.nan, np.nan
    if family == "ordinal":
        rejects = effects.proportionality[0][-1, 2] < 0.05
    if family == "linear":
        new, observed, _, _ = simulate(rng, family, NEW_ROWS, gaps=design.get("gaps", False))
        low, high = model.predict_interval(new).T
        inside = np.mean((low <= observed) & (observed <= high))
    return slope[0], *covered, calibration * fitted.shrinkage, calibration, inside, rejects


def main(studies, families):
    print(
        "| Model | Design | Slope of x | Its coverage | The band's | Calibration slope: before the factor "
        "| After | 90% interval | Test rejects |"
    )
    print("|---|---|" + "---:|" * 7)
    for family in families:
        for name, design in DESIGNS.items():
            means = np.mean([study(seed, family, design) for seed in range(studies)], axis=0)
            forms = (".3f", ".1%", ".1%", ".3f", ".3f", ".1%", ".1%")
            cells = (
                "" if np.isnan(mean) else format(mean, form) for mean, form in zip(means, forms, strict=True)
            )
            print(f"| {family} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", suture.SutureWarning)
    main(int(sys.argv[1]) if sys.argv[1:] else 300, sys.argv[2:] or ["linear", "logistic", "ordinal"])
