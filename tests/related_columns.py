"""A simulated table with every kind of exact relation, and a check that filled rows keep them."""

import numpy as np
import pandas as pd

ITEMS, RACES, WARDS = ["q1", "q2", "q3", "q4"], ["white", "black", "asian"], ["icu", "ccu"]
WORDS = {
    "bmi = weight / height² (height in cm)",
    "total = q1 + q2 + q3 + q4",
    "pulse_pressure = sbp − dbp",
    "fahrenheit = 1.8 × celsius + 32",
    "neutrophils + lymphocytes + others = 100",
    "exactly one of white, black and asian is yes",
    "at most one of icu and ccu is yes",
    "obese is cut from bmi: no below 30, yes from 30",
    "age_group is cut from age: young below 50, middle from 50, old from 70",
}


def related_table(rows, seed=0):
    rng = np.random.default_rng(seed)
    ill, height = rng.normal(size=rows), rng.normal(170, 9, rows).round()
    table = pd.DataFrame({"age": (60 + 5 * ill + rng.normal(0, 13, rows)).round(), "height": height})
    table["weight"] = (27.5 * np.exp(rng.normal(0.05 * ill, 0.15)) * (height / 100) ** 2).round(1)
    table["bmi"] = (table.weight / (height / 100) ** 2).round(1)
    table["obese"] = np.where(table.bmi >= 30, "yes", "no")
    table["age_group"] = _age_groups(table.age)
    table[ITEMS] = (1.3 + 0.5 * ill[:, None] + rng.normal(0, 0.8, (rows, 4))).round().clip(0, 3)
    table["total"] = table[ITEMS].sum(axis=1)
    table["sbp"] = rng.normal(130 - 5 * ill, 16).round()
    table["dbp"] = rng.normal(25 + 0.4 * table.sbp, 7).round()
    table["pulse_pressure"] = table.sbp - table.dbp
    celsius = rng.normal(37.2 + 0.3 * ill, 0.7)
    table["celsius"], table["fahrenheit"] = celsius.round(1), (1.8 * celsius + 32).round(1)
    table[["neutrophils", "lymphocytes", "others"]] = (100 * rng.dirichlet([12, 6, 3], rows)).round(1)
    table[RACES] = np.eye(3)[(rng.gumbel(size=(rows, 3)) + np.outer(ill, [0, 0.7, -0.7])).argmax(axis=1)]
    table[WARDS] = np.eye(3)[rng.integers(0, 3, rows), :2]
    table["marker"] = ill + rng.normal(0, 0.5, rows)
    return table


def with_gaps(table, rate=0.2, seed=0):
    """Cells are blank at random, and in a tenth of the rows all the races are."""
    rng = np.random.default_rng(seed)
    holed = table.mask(rng.random(table.shape) < rate)
    holed.loc[rng.random(len(table)) < 0.1, RACES] = np.nan
    return holed


def broken(t):
    """How many rows break each relation by more than rounding explains, where any does."""
    misses = {
        "bmi": (t.bmi - t.weight / (t.height / 100) ** 2).abs() > 0.051 + t.bmi / t.height * 1.1,
        "obese": (t.obese == "yes") != (t.bmi >= 30),
        "age_group": t.age_group != _age_groups(t.age),
        "total": (t.total != t[ITEMS].sum(axis=1)) | ~t[ITEMS].isin(range(4)).all(axis=1),
        "pulse_pressure": t.pulse_pressure != t.sbp - t.dbp,
        "fahrenheit": (t.fahrenheit - 1.8 * t.celsius - 32).abs() > 0.141,
        "others": (t.neutrophils + t.lymphocytes + t.others - 100).abs() > 0.151,
        "races": t[RACES].sum(axis=1) != 1,
        "wards": t[WARDS].sum(axis=1) > 1,
        "gaps": t.isna().any(axis=1),
    }
    return {name: int(rows.sum()) for name, rows in misses.items() if rows.any()}


def _age_groups(ages):
    return np.array(["young", "middle", "old"])[np.digitize(ages, [50, 70])]
