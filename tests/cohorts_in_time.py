"""Simulated patients who are seen again and again, with a known truth."""

import numpy as np
import pandas as pd
from scipy.special import expit


def marker_visits(patients=150, seed=0, gaps=0.1):
    """Visits about every three months. From month 12 on, the hazard goes with the marker's slope."""
    rng = np.random.default_rng(seed)
    age, level, slope = (
        rng.normal(60, 10, patients),
        rng.normal(50, 8, patients),
        rng.normal(0, 0.5, patients),
    )
    early = rng.exponential(120, patients)
    death = np.where(early < 12, early, 12 + rng.exponential(40 * np.exp(-2 * slope - 0.03 * (age - 60))))
    months = np.minimum(death, rng.uniform(6, 90, patients))
    who, month = np.repeat(np.arange(patients), 9), np.tile(3.0 * np.arange(9), patients)
    month = (month - (month > 0) * rng.uniform(0, 1, len(who))).round(1)
    marker = (level[who] + slope[who] * (month - 12) + rng.normal(0, 1, len(who))).round(1)
    table = {
        "patient_id": 1000 + who,
        "month": month,
        "age": age.round()[who],
        "sex": rng.choice(["f", "m"], patients)[who],
        "marker": np.where(rng.random(len(who)) < gaps, np.nan, marker),
        "oedema": rng.choice(["none", "some", "much"], len(who)),
        "months": np.ceil(100 * months)[who] / 100,
        "died": (death == months).astype(int)[who],
    }
    return pd.DataFrame(table)[month < months[who]].reset_index(drop=True)


def flare_visits(patients=150, seed=0, persistence=0.9, gaps=0.5, tested_when_ill=False):
    """Five visits, each with an outcome that goes with today's marker and with sex, which is noted once."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=(patients, 5))
    for visit in range(1, 5):
        marker[:, visit] = persistence * marker[:, visit - 1] + np.sqrt(1 - persistence**2) * marker[:, visit]
    who, visit, marker = np.repeat(np.arange(patients), 5), np.tile(np.arange(1, 6), patients), marker.ravel()
    is_male, pulse = rng.random(patients)[who] < 0.5, rng.normal(size=len(who))
    flare = rng.random(len(who)) < expit(-1.3 + 1.5 * marker + 0.8 * is_male + 0.5 * pulse)
    is_gap = rng.random(len(who)) < (np.where(flare, gaps / 3, gaps * 1.3) if tested_when_ill else gaps)
    table = {
        "patient_id": 1000 + who,
        "visit": visit,
        "sex": np.where(visit == 1, np.where(is_male, "m", "f"), None),
        "marker": np.where(is_gap, np.nan, (50 + 10 * marker).round(1)),
        "pulse": (75 + 10 * pulse).round(),
        "flare": np.where(flare, "yes", "no"),
    }
    return pd.DataFrame(table)
