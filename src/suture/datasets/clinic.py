"""A simulated heart clinic. No row describes a real person."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from suture.base.arrays import Vector

HORIZON_YEARS = 3.0


@dataclass(frozen=True)
class Clinic:
    """A simulated table and the truth behind it.

    ``table`` is what a researcher would have, and ``complete`` is the same without gaps. ``risk`` is each
    patient's true chance of dying within three years, given the complete record.
    """

    table: pd.DataFrame
    complete: pd.DataFrame
    risk: Vector


def simulate_clinic(rows: int = 600, *, seed: int = 0, markers: int = 0, censored: float = 0.0) -> Clinic:
    """Simulate patients with mixed types, skewed laboratory values and a known risk of death.

    Tests are ordered more often for sicker patients.

    Parameters
    ----------
    rows : int, default=600
    seed : int, default=0
    markers : int, default=0
        How many laboratory columns to add that follow the illness but add nothing to the risk.
    censored : float, default=0.0
        About the share of patients who leave before three years with their fate unknown. Above zero,
        ``years`` holds the follow-up and ``died`` says how it ended.

    Returns
    -------
    Clinic
        The ``table`` with gaps, the ``complete`` table, and each patient's true ``risk``.

    Examples
    --------
    >>> simulate_clinic(100).table.shape
    (100, 17)
    """
    rng = np.random.default_rng(seed)
    illness = rng.normal(size=rows)
    complete = _records(illness, markers, rng)
    risk = _true_risk(complete)
    death = rng.exponential(HORIZON_YEARS / -np.log1p(-risk))
    end = np.full(rows, HORIZON_YEARS)
    if censored:
        end = np.minimum(rng.exponential(_mean_stay(censored, death), rows), 2 * HORIZON_YEARS)
        complete["years"] = np.minimum(death, end).round(4)
    complete["died"] = np.where(death <= end, "yes", "no")
    return Clinic(_with_gaps(complete, illness, rng), complete, risk)


def _records(illness: Vector, markers: int, rng: np.random.Generator) -> pd.DataFrame:
    rows = len(illness)

    def noise(spread: float = 1.0) -> Vector:
        return rng.normal(scale=spread, size=rows)

    def whole(values: Vector, low: int, high: int) -> pd.arrays.IntegerArray:
        return pd.array(values.clip(low, high).round().astype(int), dtype="Int64")

    def chance(log_odds: Vector) -> np.ndarray:
        return rng.random(rows) < expit(log_odds)

    age = 66 + 4 * illness + noise(10)
    male = rng.random(rows) < 0.62
    bmi = np.exp(3.3 + noise(0.16))
    diabetes = chance(-1 + 0.12 * (bmi - 27) + 0.3 * illness)
    kidney = 0.45 * illness + 0.025 * (age - 66) + 0.3 * diabetes + noise(0.7)
    ejection = 42 - 7 * illness - 3 * male + noise(8)
    rhythm = np.array(["sinus", "fibrillation", "paced"])
    columns = {
        "patient_id": [f"SIM{number:06}" for number in range(1, rows + 1)],
        "age": whole(age, 25, 97),
        "sex": np.where(male, "male", "female"),
        "bmi": bmi.round(1),
        "diabetes": np.where(diabetes, "yes", "no"),
        "smoking": rng.choice(["never", "former", "current"], rows, p=[0.45, 0.38, 0.17]),
        "nyha_class": np.array(["I", "II", "III", "IV"])[np.digitize(illness + noise(0.6), [-1, 0.5, 1.7])],
        "rhythm": rhythm[np.digitize(0.4 * illness + 0.03 * (age - 66) + noise(), [0.6, 1.7])],
        "systolic_bp": whole(126 - 7 * illness + 0.6 * (bmi - 27) + noise(15), 75, 220),
        "ejection_fraction": whole(ejection, 10, 75),
        "sodium": whole(139 - 1.6 * illness + noise(2.6), 118, 152),
        "haemoglobin": (13 + 1.1 * male - 0.6 * kidney + noise(1.2)).round(1),
        "creatinine": np.exp(0.15 * male + 0.33 * kidney + noise(0.1)).round(2),
        "urea": np.exp(1.95 + 0.4 * kidney + noise(0.18)).round(1),
        "nt_probnp": whole(
            np.exp(6.9 + 0.5 * illness + 0.35 * kidney - 0.03 * (ejection - 40) + noise(0.5)), 10, 70_000
        ),
        "troponin": np.exp(2.8 + 0.45 * illness + 0.25 * kidney + noise(0.55)).round(1),
    }
    for number in range(1, markers + 1):
        source = (illness, kidney, (bmi - 27) / 4)[number % 3]
        columns[f"marker_{number}"] = np.exp(2 + 0.4 * source + noise(0.4)).round(2)
    return pd.DataFrame(columns)


def _true_risk(records: pd.DataFrame) -> Vector:
    def number(name: str) -> Vector:
        return records[name].to_numpy(dtype=float)

    diabetes = (records["diabetes"] == "yes").to_numpy()
    log_odds = (
        -1.9
        + 0.035 * (number("age") - 66)
        + 0.55 * np.log(number("nt_probnp") / 1000)
        + (0.5 + 0.7 * diabetes) * np.log(number("creatinine"))
        + 0.3 * np.log(number("troponin") / 16)
        + 0.05 * np.maximum(35 - number("ejection_fraction"), 0)
        + 0.12 * np.maximum(136 - number("sodium"), 0)
        + 0.45 * records["nyha_class"].isin(["III", "IV"]).to_numpy()
        + 0.3 * (records["smoking"] == "current").to_numpy()
        + 0.25 * diabetes
    )
    return expit(log_odds)


def _mean_stay(censored: float, death: Vector) -> float:
    """The mean time to leaving at which the share ``censored`` leaves before both death and the horizon."""
    stays = np.geomspace(0.1, 1000, 200)
    exposed = np.minimum(death[:5000], HORIZON_YEARS)
    shares = 1 - np.exp(-exposed / stays[:, None]).mean(axis=1)
    return float(stays[np.abs(shares - censored).argmin()])


def _with_gaps(complete: pd.DataFrame, illness: Vector, rng: np.random.Generator) -> pd.DataFrame:
    table = complete.copy()
    markers = [name for name in table if name.startswith("marker_")]
    # Each panel is ordered as a whole, with these log odds for a patient of average illness.
    panels = [
        (["sodium", "creatinine", "urea"], 2.2),
        (["haemoglobin"], 1.8),
        (["ejection_fraction"], 1.3),
        (["nt_probnp"], 0.7),
        (["troponin"], 0.0),
        *(([name], 1.5) for name in markers),
    ]
    for names, log_odds in panels:
        skipped = rng.random(len(table)) > expit(log_odds + 0.7 * illness)
        for name in names:
            table[name] = table[name].mask(skipped)
    for name, unrecorded in {"bmi": 0.12, "smoking": 0.15, "nyha_class": 0.06, "systolic_bp": 0.04}.items():
        table[name] = table[name].mask(rng.random(len(table)) < unrecorded)
    return table
