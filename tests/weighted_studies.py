"""A simulated survey whose fits in R are pinned in the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit

GRADES = ["none", "mild", "moderate", "severe"]


def survey():
    """400 people in 40 sampling units, with an outcome of each kind."""
    rng = np.random.default_rng(0)
    unit, x, arm = np.arange(400) % 40, rng.normal(size=400), rng.integers(2, size=400)
    score, years = 0.6 * x + 0.5 * arm + 0.5 * rng.normal(size=40)[unit], rng.uniform(0.5, 3, 400).round(2)
    death = rng.exponential(4 * np.exp(-score))
    return pd.DataFrame({"unit": unit, "x": x, "arm": arm, "years": years}).assign(
        w=np.exp(0.4 * score + 0.4 * rng.normal(size=400)).round(2),
        y=score + rng.normal(size=400),
        ill=(rng.random(400) < expit(score)).astype(int),
        grade=np.digitize(score + rng.logistic(size=400), [-1, 0.5, 2]),
        falls=rng.poisson(years * np.exp(score - 1) * rng.gamma(2, 0.5, 400)),
        time=np.ceil(death).clip(0, 6),
        died=(death < 6).astype(int),
    )
