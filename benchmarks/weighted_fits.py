"""Whether a model that is fitted to a weighted sample is calibrated for the population.

python benchmarks/weighted_fits.py

Each sample has about 800 rows, drawn with chances that depend on the outcome. A cell has the medians, over
the samples, of observed over expected and of the calibration slope in 20,000 fresh patients. 1 is ideal.
"""

import sys
import warnings

import numpy as np
from scipy.special import logit

import suture
from suture.metrics import numbers, risks

ROWS, POPULATION, SAMPLES = 800, 20_000, 9
CLASSIFIERS = ["default", "logistic", "mlp", "j48", "lmt", "rbf", "svm", "random-forest", "naive-bayes"]
STAGES = [{"selector": name} for name in ("t-test", "entropy", "nlga", "pca")] + [{"cleaner": "kmeans"}]
MODELS = [
    *(("event", {"estimator": name}) for name in [*CLASSIFIERS, "bayes-net", "kmeans"]),
    *(("event", {"estimator": "logistic", **stage}) for stage in STAGES),
    *(("follow-up", {"estimator": name}) for name in ("default", "cox", "logistic")),
    *(("grade", {"estimator": name}) for name in ("default", "logistic")),
    *(("number", {"estimator": name}) for name in ("default", "ridge")),
]
DESIGNS = ["random", "mild", "case-control", "wild"]


def population(rng):
    """One in twenty has the event by time 1. Its time is also the number, and the grade."""
    X = rng.normal(size=(POPULATION, 6))
    time = rng.exponential(np.exp(3.55 - 0.8 * X[:, 0] - 0.5 * X[:, 1] - 0.4 * (X[:, 2] > 0.5)))
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, time


def chances(design, X, is_case, rng):
    """The wild weights span four orders of magnitude or so."""
    relative = {
        "random": np.ones(len(X)),
        "mild": np.exp(is_case + 0.3 * np.nan_to_num(X[:, 1])),
        "case-control": np.where(is_case, 20.0, 1),
        "wild": np.exp(2 * is_case + 1.3 * rng.normal(size=len(X))),
    }[design]
    return np.minimum(ROWS * relative / relative.sum(), 1)


def study(kind, settings, design, seed, weighs=True):
    rng = np.random.default_rng(seed)
    (X, time), (fresh, fresh_time) = population(rng), population(rng)
    loss = rng.exponential(2, len(X)).clip(max=2) if kind == "follow-up" else np.inf
    chance = chances(design, X, time < np.minimum(loss, 1), rng)
    drawn = rng.random(len(X)) < chance
    y = {
        "event": lambda: suture.Outcome.of(time < 1),
        "follow-up": lambda: suture.Outcome.of(time < loss, time=np.minimum(time, loss), horizon=1),
        "grade": lambda: suture.Outcome.of(np.digitize(-time, [-30, -8, -1]), ordered=True),
        "number": lambda: suture.Outcome.of(10 - np.log(time)),
    }[kind]()
    model = (suture.Regressor if kind == "number" else suture.Classifier)(random_state=seed, **settings)
    model.fit(X[drawn], y[drawn], sample_weight=1 / chance[drawn] if weighs else None)
    ones = np.ones(len(fresh))
    if kind == "number":
        observed, expected = 10 - np.log(fresh_time), model.predict(fresh)
        return observed.mean() / expected.mean(), numbers.calibration_slope(observed, expected, ones).value
    risk, event = model.predict_proba(fresh)[:, -1], fresh_time < 1
    is_flat = logit(risk).std() < 0.1  # A model that found nothing has no slope to speak of.
    return event.mean() / risk.mean(), np.nan if is_flat else risks.calibration_slope(event, risk, ones).value


def main(kinds):
    warnings.simplefilter("ignore")
    print(f"| Outcome | Model | {' | '.join(DESIGNS)} | case-control, unweighted |\n|---|---|{'---:|' * 5}")
    for kind, settings in MODELS:
        if kinds and kind not in kinds:
            continue
        cells = []
        for design, weighs in [*((one, True) for one in DESIGNS), ("case-control", False)]:
            found = [study(kind, settings, design, seed, weighs) for seed in range(SAMPLES if weighs else 3)]
            cells.append("{:.2f}, {:.2f}".format(*np.nanmedian(found, axis=0)))
        print(f"| {kind} | {' + '.join(reversed(settings.values()))} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
