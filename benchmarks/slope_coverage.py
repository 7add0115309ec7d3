"""How often a cross-validated calibration slope's interval holds the final model's slope on fresh patients.

python benchmarks/slope_coverage.py [SAMPLES] [DESIGN ...]

"Symmetric" is the interval of a given model, with the variance between repeats. "Opposed" is the rank
correlation of the stated slope with the true one. "Band" is the share of the calibration band's points that
hold the final model's curve, where a band is given.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import suture
from suture.metrics.validated_slope import cross_validated_slope
from suture.validation.diagnostics.curves import calibration_curve
from suture.validation.held_out import HeldOut

FRESH, SLOPE = 30_000, "calibration_slope"
DESIGNS = {  # The outcome, the signal, columns, rows, and the method if it is not the penalised regression.
    "weak": ("event", 0.45, 6, 200, None),
    "moderate": ("event", 0.8, 6, 200, None),
    "rare": ("rare", 0.45, 6, 1_200, None),
    "overfitted": ("event", 0.45, 30, 200, LogisticRegression(C=1e6)),
    "default": ("event", 0.8, 6, 200, "default"),
    "normal": ("normal", 1, 3, 100, None),
    "gamma": ("gamma", 1, 3, 100, None),
    "log-normal": ("log-normal", 1, 3, 100, None),
    "grades": ("grades", 1, 3, 100, None),
}


def population(name, signal, columns, rng):
    X, noise = rng.normal(size=(FRESH, columns)), rng.normal(size=FRESH)
    score = signal * (X[:, :2] @ [0.8, 0.6])
    if name in ("event", "rare"):
        return X, suture.Outcome.of(rng.random(FRESH) < expit(score - (3 if name == "rare" else 0.85)))
    if name == "grades":
        return X, suture.Outcome.of(np.digitize(score + rng.logistic(size=FRESH), [-1, 0.5, 2]), ordered=True)
    spread = rng.exponential(size=FRESH) if name == "gamma" else np.exp(noise - 0.5)
    return X, suture.Outcome.of(5 + score + noise if name == "normal" else np.exp(0.6 * score) * spread)


def study(X, outcome, rows, method):
    learner = suture.Classifier if outcome.kind.has_classes else suture.Regressor
    choice = {} if method == "default" else {"estimator": method or outcome.kind.baseline.method}
    is_own = not isinstance(method, LogisticRegression)  # A Classifier would recalibrate it.
    model = learner(**choice, trust=True) if is_own else method
    result = suture.evaluate(model, X[rows], outcome.take(rows), baseline=False, refit=True, n_jobs=1)
    final = HeldOut.once(outcome, (result.final.model_.predict if is_own else result.final.predict_proba)(X))
    truth, plain = final.estimate(SLOPE).value, result.scored.estimate(SLOPE).interval()
    stated = cross_validated_slope(plain)
    found = {"truth": truth, "value": plain.value, "Symmetric": plain.low <= truth <= plain.high}
    found |= {"Given": stated.low < stated.high}
    found |= {"Covered, if given": float(stated.low <= truth <= stated.high) if found["Given"] else np.nan}
    found |= {"Wrong verdict": stated.high < 1 <= truth or stated.low > 1 >= truth, "Band": np.nan}
    if outcome.event is not None and found["Given"]:
        band, curve = calibration_curve(result.scored, 1), calibration_curve(final, 1)
        true = np.interp(band["predicted"], curve["predicted"], curve["observed"], np.nan, np.nan)
        found["Band"] = ((band["low"] <= true) & (true <= band["high"]))[np.isfinite(true)].mean()
    return found


def main(samples=200, *names):
    warnings.simplefilter("ignore")
    shares = ["Symmetric", "Given", "Covered, if given", "Wrong verdict", "Band"]
    print(f"| Design | Rows | Opposed | {' | '.join(shares)} |\n{'|---' * 8}|")
    for name in names or DESIGNS:
        *design, count, method = DESIGNS[name]
        X, outcome = population(*design, rng := np.random.default_rng(7))
        found = pd.DataFrame(
            study(X, outcome, rng.choice(FRESH, count, replace=False), method) for _ in range(int(samples))
        )
        opposed = found["truth"].corr(found["value"], "spearman")
        cells = (f"{share:.1%}" * (share >= 0) for share in found[shares].mean())
        print(f"| {name} | {count:,} | {opposed:.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
