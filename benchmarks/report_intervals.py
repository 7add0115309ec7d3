"""How often the 95% intervals in the report of a number or a scale hold the truth, with and without weights.

The predictions are the true ones. Weighted rows are drawn with a chance that rises with their outcome.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

from suture import Outcome
from suture.validation.diagnostics.grades import step_table
from suture.validation.diagnostics.residuals import by_prediction
from suture.validation.diagnostics.strata import by_stratum
from suture.validation.held_out import HeldOut

RUNS, POPULATION, CUTS, Z_90 = 300, 200_000, np.array([-1.0, 0.5, 2.0]), 1.644854


def population(rng, sigma):
    """A number, normal or log-normal, and a grade; each with its true predictions."""
    x, error = rng.normal(size=(2, POPULATION))
    if sigma:
        number = np.exp(0.5 * x + sigma * error)
        outputs = np.exp(np.add.outer(0.5 * x, [sigma**2 / 2, -Z_90 * sigma, Z_90 * sigma]))
    else:
        number, outputs = x + error, np.add.outer(x, [0, -Z_90, Z_90])
    latent = x + logit(ndtr(error))
    grade = np.digitize(latent, CUTS)
    chances = np.diff(expit(CUTS - x[:, None]), prepend=0, append=1)
    return number, outputs, grade, chances, expit(error - 1)


def holds(table, name, truth):
    shown = table[name].notna()
    return ((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"]))[shown].tolist()


def study(rows, sigma, is_weighted, rng):
    number, outputs, grade, chances, drawn = population(rng, sigma)
    reached, found = [(grade >= step).mean() for step in (1, 2, 3)], {}
    r_squared = 1 - ((number - outputs[:, 0]) ** 2).mean() / number.var()
    odds = np.cumsum(drawn if is_weighted else np.ones(POPULATION))
    for _ in range(RUNS):
        at = np.searchsorted(odds, rng.uniform(0, odds[-1], rows))
        weights = 1 / drawn[at] if is_weighted else None
        numbers = HeldOut.once(Outcome.of(number[at], continuous=True, weights=weights), outputs[at])
        grades = HeldOut.once(Outcome.of(grade[at], ordered=True, weights=weights), chances[at])
        bands, halves = by_prediction(numbers), by_stratum(numbers, pd.Categorical(np.arange(rows) % 2))
        each = {
            "Band's mean": holds(bands, "observed", bands["predicted"]),
            "Band's coverage": holds(bands, "coverage", 0.9),
            "Subgroup's mean": holds(halves, "observed_mean", number.mean()),
            "Subgroup's R²": holds(halves, "r_squared", r_squared),
            "Subgroup not flagged": halves["predictions"].isna().tolist(),
            "Step's share": holds(step_table(grades), "observed", reached),
        }
        for name, held in each.items():
            found.setdefault(name, []).extend(held)
    return {name: f"{np.mean(held):.1%}" for name, held in found.items()}


def main():
    rng = np.random.default_rng(0)
    designs = [
        (rows, sigma, weighted) for rows in (200, 2_000) for sigma in (0, 0.8) for weighted in (False, True)
    ]
    for at, (rows, sigma, is_weighted) in enumerate(designs):
        about = {
            "Rows": f"{rows:,}",
            "Outcome": "skewed" if sigma else "normal",
            "Weights": "yes" if is_weighted else "no",
        }
        row = about | study(rows, sigma, is_weighted, rng)
        if not at:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()
