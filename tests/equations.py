"""A simulated study with an outcome of every kind, and an equation fitted to each."""

import numpy as np
import pandas as pd
from scipy.special import expit

from suture import Classifier, Equation, Outcome, Regressor, Survival

GRADES = ["none", "mild", "moderate", "severe"]
TERMS = "cr(age, knots=[45, 60, 75]) + log(marker) * sex + stage"


def study(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    age, marker = rng.normal(60, 10, rows).round(1), rng.lognormal(3, 1, rows).round(2)
    male, stage = rng.integers(2, size=rows), rng.integers(3, size=rows)
    score = ((age - 55) / 15) ** 2 + (0.3 + 0.4 * male) * (np.log(marker) - 3) + 0.4 * stage - 1
    ends = rng.uniform(1, 12, rows), 8 * rng.exponential(size=rows) / np.exp(score)
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "sex": np.array(["female", "male"])[male],
            "stage": np.array(["I", "II", "III"])[stage],
            "number": (120 + 10 * score + rng.normal(0, 10, rows)).round(1),
            "died": (rng.random(rows) < expit(score)) * 1,
            "grade": np.array(GRADES)[np.searchsorted([-1, 0.3, 1.5], score + rng.logistic(size=rows))],
            "years": np.min(ends, axis=0).round(4) + 0.001,
            "status": np.argmin(ends, axis=0),
            "weight": rng.choice([1, 2, 6], rows),
        }
    )


def fitted(table, target, terms=TERMS, weights=None, groups=None, estimator=None, **options):
    """The model of ``target``, by a formula unless another ``estimator`` is named."""
    formula = Equation(f"{target} ~ {terms}", **{"draws": 3} | options)
    learner, settings = {
        "number": (Regressor, {"continuous": True}),
        "grade": (Classifier, {"ordered": GRADES}),
        "status": (
            Survival,
            {"event": 1, "competing": [*{2} & {*table["status"]}], "time": table["years"], "horizon": [2, 5]},
        ),
    }.get(target, (Classifier, {}))
    model = learner(estimator=estimator or formula, trust=True, random_state=0)
    return model.fit(
        table[formula.predictors], Outcome.of(table[target], weights=weights, **settings), groups
    )


def equation(model):
    return model.model_.chain.predictor
