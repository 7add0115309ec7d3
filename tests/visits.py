"""Simulated visits, in which the outcome is a coin toss for each patient."""

import uuid

import numpy as np
import pandas as pd


def _names(rng, count):
    syllables = ["ka", "mo", "ri", "tan", "el", "su", "vo", "nil", "da", "per"]
    return ["".join(syllables[int(digit)] for digit in f"{n:04}").title() for n in _some(rng, count, 0, 9999)]


def _some(rng, count, low, high):
    return low + rng.choice(high - low, count, replace=False)


KEYS = {
    "hosp_no": lambda rng, n: _some(rng, n, 1_000, 9_999),
    "HastaNo": lambda rng, n: np.arange(n) + 1,
    "name": lambda rng, n: [f"{first} {last}" for first, last in zip(*[_names(rng, n)] * 2, strict=True)],
    "Soyad": _names,
    "患者番号": lambda rng, n: _some(rng, n, 100, 999),
    "Номер": lambda rng, n: 5_000 + 7 * np.arange(n),
    "dossier": lambda rng, n: [f"D-{number}" for number in _some(rng, n, 1, 5_000)],
    "k": lambda rng, n: [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n)],
    "URN": lambda rng, n: [f"{number:07}" for number in _some(rng, n, 1, 99_999)],
    "x7": lambda rng, n: _some(rng, n, 10**9, 2 * 10**9),
    "personnummer": lambda rng, n: [f"{400101 + 3 * at}-{rng.integers(1000, 9999)}" for at in range(n)],
    "kod": lambda rng, n: _some(rng, n, 1, 2_000).astype(float),
    "site_and_serial": lambda rng, n: 1_000 * (1 + np.arange(n) % 4) + np.arange(n) // 4,
    "numéro": lambda rng, n: 1 + np.arange(n) % 3 + (1 + np.arange(n) // 3) / 100,
    "geboren": lambda rng, n: pd.Timestamp("1940-01-01") + pd.to_timedelta(_some(rng, n, 0, 15_000), "D"),
    "contact": lambda rng, n: [f"{name.lower()}@example.org" for name in _names(rng, n)],
    "Kürzel": lambda rng, n: [chr(65 + at // 26) + chr(65 + at % 26) + "X" for at in _some(rng, n, 0, 676)],
    "ref": lambda rng, n: -_some(rng, n, 100, 5_000),
    "within_site": lambda rng, n: 1 + np.arange(n) % (n // 3),
    "patient_id": lambda rng, n: _some(rng, n, 1, 900),
}
"""Twenty ways to name a patient. One restarts at each site, one has decimals, and one is a date of birth."""


def simulate_visits(key, seed=0, patients=120, visits=5, shuffled=False, constants=True):
    rng = np.random.default_rng(seed)
    owner = np.repeat(np.arange(patients), visits)

    def steady(mean, spread):
        return rng.normal(mean, spread, patients)[owner] + rng.normal(0, spread / 3, len(owner))

    table = {} if key is None else {key: np.asarray(KEYS[key](rng, patients))[owner]}
    if constants:
        table |= {
            "age": rng.normal(62, 11, patients).round().astype(int)[owner],
            "sex": rng.choice(["female", "male"], patients)[owner],
            "height": rng.normal(170, 9, patients).round().astype(int)[owner],
        }
    table |= {
        "sbp": steady(135, 18).round().astype(int),
        "weight": steady(80, 12).round(1),
        "creatinine": np.exp(steady(0, 0.3)).round(2),
        "died": rng.choice(["no", "yes"], patients)[owner],
    }
    frame = pd.DataFrame(table, index=owner)
    return frame.sample(frac=1, random_state=seed) if shuffled else frame
