"""Paramasivam, Thiagarajan and Savarimuthu 2009: fill from the donors that pass a lambda-cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.parallel import parallel_map
from suture.tasks.reproduce.studies.public_tables import public_sample
from suture.tasks.reproduce.studies.range_errors import one_gap, range_errors
from suture.tasks.reproduce.studies.reproduction import (
    PUBLISHED,
    REPRODUCED,
    UNKNOWN,
    UNSEEN,
    Finding,
    Plot,
    tabulate,
)
from suture.tasks.reproduce.studies.samples import Sample, StudySetup
from suture.tasks.reproduce.studies.verdicts import NEXT_STEP

PAPER = (
    "Paramasivam, Thiagarajan and Savarimuthu 2009. A semi-supervised clustering by λ-cut for imputation of "
    "missing data in type II diabetes databases. Indian Journal of Medical Informatics 4(1)."
)

_REPEATS = 20
_BASELINES = ": baselines"
_CUTS = (0.6, 0.7, 0.8, 0.9, 1.0)
_LOW_RATES, _ALL_RATES = range(5, 40, 5), range(5, 85, 5)
_PUBLISHED = {"best λ": 0.6, "lowest error": 0.107036, "highest error": 0.110099}
_IN_PUBLISHED_ORDER = ("em:ridge=false", "knn:k=10", "lambda-cut", "lsimpute", "mean", "norm")

Gaps = Callable[[int, int, np.random.Generator], Mask]


def any_pattern(rows: int, columns: int, rng: np.random.Generator) -> Mask:
    """A random pattern of gaps for each row. All are equally likely, except that no row loses none or all."""
    patterns = np.zeros((rows, columns), dtype=bool)
    while (again := patterns.all(axis=1) | ~patterns.any(axis=1)).any():
        patterns[again] = rng.random(patterns[again].shape) < 0.5
    return patterns


@dataclass(frozen=True)
class Reading:
    """The experiments under one way of giving a row ``gaps``."""

    name: str
    sample: Sample
    gaps: Gaps

    def errors(self, imputers: Sequence[str], rates: range, side: str = REPRODUCED) -> pd.DataFrame:
        """A row for each rate and repeat, and a column an imputer. All imputers meet the same gaps."""
        training = self.sample.training
        (rows, columns), fifths = training.values.shape, training.inner_splits(5)

        def score(job: tuple[int, int]) -> list[float]:
            rate, repeat = job
            rng, split = training.rng(rate, repeat), None
            incomplete = rng.permutation(rows) < rows * rate / 100
            if side == UNSEEN:
                split = fifths[repeat % len(fifths)]
                incomplete[split[1]] = True
            hidden = self.gaps(rows, columns, rng) & incomplete[:, None]
            errors = range_errors(imputers, self.sample, hidden, split)
            return [float(each.mean()) if len(each) else UNKNOWN for each in errors]

        jobs = list(product(rates, range(_REPEATS)))
        index = pd.MultiIndex.from_tuples(jobs, names=["rows with gaps (%)", "repeat"])
        return pd.DataFrame(parallel_map(score, jobs, "Hiding and filling"), index, list(imputers))

    def experiments(self, published: bool) -> tuple[list[Finding], dict[str, dict[str, float]]]:
        """The paper's three experiments, and their main figures."""
        tuning = _by_rate(self.errors([f"lambda-cut:cut={cut}" for cut in _CUTS], _LOW_RATES))
        best = int(tuning.mean().argmin())
        winner, tuning.columns = tuning.columns[best], [f"λ = {cut}" for cut in _CUTS]
        sweep = pd.DataFrame(
            {side: _by_rate(self.errors([winner], _ALL_RATES, side))[winner] for side in (REPRODUCED, UNSEEN)}
        )
        findings = [
            self._curves("choosing λ", tuning),
            self._curves(f"λ = {_CUTS[best]} at every rate", sweep),
            *self._baselines(winner, published),
        ]
        return findings, {
            "best λ": {REPRODUCED: _CUTS[best]},
            "its lead over the next": {REPRODUCED: np.ptp(tuning.mean().nsmallest(2))},
            "lowest error": dict(sweep.min()),
            "highest error": dict(sweep.max()),
        }

    def _baselines(self, winner: str, published: bool) -> list[Finding]:
        imputers = [winner if name == "lambda-cut" else name for name in _IN_PUBLISHED_ORDER]
        errors, unseen = (
            self.errors(imputers, _LOW_RATES, side).rename(columns=lambda spec: spec.partition(":")[0])
            for side in (REPRODUCED, UNSEEN)
        )
        ranks = errors.mean().rank(method="min")
        rows = {
            name: {
                ("rank", PUBLISHED): place if published else UNKNOWN,
                ("rank", REPRODUCED): ranks[name],
                ("error", REPRODUCED): errors[name].mean(),
                ("error", UNSEEN): unseen[name].mean(),
                ("deviation", REPRODUCED): errors[name].groupby(level=0).std().mean(),
            }
            for place, name in enumerate(errors.columns, start=1)
        }
        note = "The deviation is the error's, between repeats. The paper found the lambda-cut's the smallest."
        ranking = Finding(self.name + _BASELINES, note, tabulate(rows, "imputer"), 4)
        return [self._curves("baselines by rate", _by_rate(errors)), ranking]

    def _curves(self, title: str, errors: pd.DataFrame) -> Finding:
        return Finding(f"{self.name}: {title}", "", errors, 4, (Plot("lines", errors, "Error by rate"),))


def run(setup: StudySetup) -> tuple[list[str], list[Finding]]:
    sample, published = setup.own or public_sample("Pima", setup), setup.own is None
    findings, summary = [], {}
    for name, gaps in {"One gap a row": one_gap, "Any pattern": any_pattern}.items():
        experiments, figures = Reading(name, sample, gaps).experiments(published)
        findings += experiments
        for figure, sides in figures.items():
            summary[name, figure] = {PUBLISHED: _PUBLISHED.get(figure) if published else UNKNOWN} | sides
    notes = [
        sample.describe() + " As in the paper, its zeros are real values." * published,
        "An error is a fill's distance from the hidden value, as a share of the column's range, averaged "
        f"over {_REPEATS} repeats. A rate counts rows. The paper does not say how many cells a row loses, so "
        "both readings are run: one cell, or any pattern of them.",
        "No label is used, so the paper's protocol is fair. Unseen rows are a fifth, held out in turn.",
    ]
    note = "Errors are over the rates from 5% to 80%. The lower λ wins a tie."
    verdict = (*(_judge(one) for one in findings if one.title.endswith(_BASELINES)), NEXT_STEP)
    return notes, [
        Finding("The lambda-cut", note, tabulate(summary, "gaps", "figure"), 4, verdict=verdict),
        *findings,
    ]


def _judge(baselines: Finding) -> str:
    """The errors have no intervals, so this states them and claims no difference."""
    errors = baselines.table["error", UNSEEN]
    rival = errors.drop("lambda-cut").idxmin()
    return (
        f"{baselines.title.removesuffix(_BASELINES)}: in unseen rows the lambda-cut is out by "
        f"{errors['lambda-cut']:.1%} of a column's range. Its best rival, {rival}, is out by "
        f"{errors[rival]:.1%}, and the mean by {errors['mean']:.1%}."
    )


def _by_rate(errors: pd.DataFrame) -> pd.DataFrame:
    return errors.groupby(level=0).mean()
