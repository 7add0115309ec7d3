"""Simulated tables whose fits in R are pinned in the tests."""

import numpy as np
import pandas as pd
from scipy.special import expit


def trial():
    """60 patients in 6 centres, with 1 to 4 visits each."""
    rng = np.random.default_rng(0)
    patient, visit = np.divmod(np.arange(240), 4)
    centre, arm, x = rng.integers(6, size=60)[patient], patient % 2, rng.normal(size=240)
    level = rng.normal(size=6)[centre] + rng.normal(size=60)[patient]
    score = level + 0.5 * x + visit * (0.3 * arm + 0.5 * rng.normal(size=60)[patient])
    table = pd.DataFrame({"patient": patient, "centre": centre, "arm": arm, "visit": visit, "x": x})
    table = table.assign(y=score + rng.normal(size=240), well=(rng.random(240) < expit(score)).astype(int))
    return table[visit < rng.choice([1, 2, 3, 4, 4, 4], 60)[patient]].reset_index(drop=True)


def cohort():
    """300 patients in 30 centres, with follow-up in whole years."""
    rng = np.random.default_rng(0)
    centre, x = np.arange(300) % 30, rng.normal(size=300)
    z = rng.normal(size=30)[centre]
    death = rng.exponential(4 * np.exp(-0.7 * x - 0.3 * z - 0.5 * rng.normal(size=30)[centre]))
    table = pd.DataFrame({"patient": np.arange(300), "centre": centre, "sex": rng.integers(2, size=300)})
    return table.assign(x=x, z=z, years=np.ceil(death).clip(0, 6), died=(death < 6).astype(int))


def intervals():
    """The cohort with a row for each year, late entry for some, and a dose that changes."""
    table = cohort()
    rows = table.loc[table.index.repeat(table["years"].astype(int))]
    rows = rows.assign(start=rows.groupby("patient").cumcount().to_numpy()).reset_index(drop=True)
    rows = rows.assign(stop=rows["start"] + 1, dose=np.random.default_rng(1).normal(size=len(rows)))
    rows["died"] *= rows["stop"] == rows.pop("years")
    return rows[(rows["start"] > 0) | (rows["patient"] % 4 > 0)].reset_index(drop=True)


def dropout():
    """A trial of 400 in which a third lack the outcome."""
    rng = np.random.default_rng(0)
    arm, baseline = np.arange(400) % 2, rng.normal(size=400)
    y = pd.Series(baseline - 0.5 * arm + rng.normal(size=400)).mask(
        rng.random(400) < expit(baseline / 2 - 0.7)
    )
    return pd.DataFrame({"arm": np.array(["control", "active"])[arm], "baseline": baseline, "y": y})
