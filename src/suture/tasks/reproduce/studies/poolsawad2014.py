"""Poolsawad, Moore, Kambhampati and Cleland 2014: every imputer with every selector and every classifier."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.errors import SutureError
from suture.base.settings import Setting
from suture.methods.contracts import Training
from suture.methods.literature.selectors.filters import MissingShare
from suture.outcomes import Outcome
from suture.outcomes.multiclass import Multiclass
from suture.tasks.reproduce.studies.columns import before_and_after, column_tree
from suture.tasks.reproduce.studies.protocols import Grid, chain, filled_by
from suture.tasks.reproduce.studies.reproduction import REPRODUCED, UNSEEN, Finding, Plot, tabulate
from suture.tasks.reproduce.studies.samples import Sample, StudySetup
from suture.tasks.reproduce.studies.verdicts import NEXT_STEP, judge_accuracy

PAPER = (
    "Poolsawad, Moore, Kambhampati and Cleland 2014. Issues in the mining of heart failure datasets. "
    "International Journal of Automation and Computing 11(2), 162–179."
)

_IMPUTERS = ("mean", "em", "knn", "mlp")
_SELECTORS = ("t-test", "entropy", "nlga")
_BAND_MODELS = ("mlp", "j48", "rbf", "kmeans")
_MODELS = (*_BAND_MODELS, "svm", "random-forest")
_MAIN = "Outcome"
_PUBLISHED_BEST = ("mlp", "nlga", "j48")
_BAND_ENDS = (6, 12, 18, 24, 36)
_BAND_NAMES = ("0-6", "6-12", "12-18", "18-24", "24-36", "over 36")

Key = tuple[str, str, str]


def run(setup: StudySetup) -> tuple[list[str], list[Finding]]:
    whole, notes = setup.stand_in(1051, markers=47, censored=0.03)
    kept = MissingShare().fit(whole.training)
    training = replace(whole.training, values=kept.transform(whole.training.values), schema=kept.schema)
    sample, count = replace(whole, training=training), min(20, (len(kept.schema) + 1) // 2)
    notes.append(
        f"{len(kept.schema)} columns pass the cut at 20% missing, which reads no label and is made once. "
        f"Each selector keeps {count}. The paper's grids of precision and recall were not available."
    )
    banded = _in_bands(sample)
    findings = _grid(_MAIN, sample, _MODELS, count, setup.folds)
    if banded is None:
        time, unit = Setting("time"), Setting("time_unit")
        notes.append(f"Survival bands are left out: they need an event, and {time} with {unit}.")
    else:
        findings += _grid("Survival bands", banded, _BAND_MODELS, count, setup.folds)
    filled = {name: filled_by(name, training) for name in _IMPUTERS}
    return notes, [*findings, *before_and_after(training, filled), *column_tree(filled["mlp"])]


def survival_bands(months: Vector, died: Mask) -> Indices:
    """Each row's band: that of its death, or the last if followed beyond 36 months. Else it is -1, unknown.

    A death at the very end of a band belongs to that band.
    """
    bands = np.searchsorted(_BAND_ENDS, months)
    return np.where(~np.isnan(months) & (died | (bands == len(_BAND_ENDS))), bands, -1)


def _in_bands(sample: Sample) -> Sample | None:
    if sample.months is None or sample.outcome.event is None:
        return None
    bands = survival_bands(sample.months, sample.outcome.labels == sample.outcome.event)
    present, labels = np.unique(bands[bands >= 0], return_inverse=True)
    if len(present) < 2:
        raise SutureError(
            f"The follow-up times fall in fewer than two survival bands. Check {Setting('time_unit')}."
        )
    names = tuple(f"{_BAND_NAMES[band]} months" for band in present)
    outcome = Outcome(Multiclass("", names, names), labels)
    rows = sample.training.take(bands >= 0)
    return Sample(
        sample.name, Training.of_outcome(rows.values, rows.schema, rows.seed, outcome, rows.groups), outcome
    )


def _grid(title: str, sample: Sample, models: tuple[str, ...], count: int, folds: int) -> list[Finding]:
    keys = product(_IMPUTERS, _SELECTORS, models)
    chains = {key: chain(key[2], key[0], f"{key[1]}:k={count}") for key in keys}
    grid = Grid.run(chains, sample.training, folds)
    table = tabulate({key: grid.side_by_side(sample, key) for key in chains}, "imputer", "selector", "model")
    heat = tuple(
        Plot("heat", table["AUC", side].unstack(sort=False), f"AUC, {side}") for side in (REPRODUCED, UNSEEN)
    )
    counts = ", ".join(f"{rows:,} '{level}'" for level, rows in sample.outcome.counts.items())
    best = f"the paper's best ({' + '.join(_PUBLISHED_BEST)})"
    verdict = judge_accuracy(best, sample, None, *grid.sides(_PUBLISHED_BEST).values())
    return [
        replace(_leaders(title, table, sample), verdict=(verdict, NEXT_STEP) if title == _MAIN else ()),
        Finding(f"{title}: every combination", f"The classes: {counts}.", table, charts=heat),
        _by_class(title, sample, grid),
        _selected(title, grid, models[0]),
    ]


def _selected(title: str, grid: Grid[Key], model: str) -> Finding:
    chosen = {key[:2]: rows.schema.names for key, rows in grid.prepared.items() if key[2] == model}
    names = dict.fromkeys(name for names in chosen.values() for name in names)
    rows = {
        name: {
            selector: sum(name in chosen[imputer, selector] for imputer in _IMPUTERS)
            for selector in _SELECTORS
        }
        for name in names
    }
    table = tabulate(rows, "column")
    order = np.argsort(-table.sum(axis="columns").to_numpy(), kind="stable")
    note = f"After how many of the {len(_IMPUTERS)} imputers each selector keeps a column."
    return Finding(f"{title}: selected columns", note, table.iloc[order], 0)


def _by_class(title: str, sample: Sample, grid: Grid[Key]) -> Finding:
    rows = {
        (" + ".join(key), str(level)): {
            (name, side): sample.figures(risks, figure, label=label)[figure]
            for name, figure in (("precision", "precision"), ("recall", "sensitivity"))
            for side, risks in grid.sides(key).items()
        }
        for key in grid.reproduced
        for label, level in enumerate(sample.outcome.classes)
    }
    table = tabulate(rows, "pipeline", "class")
    charts = tuple(
        Plot("heat", table[name, UNSEEN].unstack(sort=False), f"{name.capitalize()} (%) on unseen patients")
        for name in ("precision", "recall")
    )
    note = "In per cent. A class that is never called has no precision."
    return Finding(f"{title}: precision and recall", note, table, 1, charts)


def _leaders(title: str, table: pd.DataFrame, sample: Sample) -> Finding:
    leaders = {
        "the paper's best": _PUBLISHED_BEST,
        "best accuracy": table["accuracy", REPRODUCED].idxmax(),
        "best AUC": table["AUC", REPRODUCED].idxmax(),
    }
    rows = {(why, " + ".join(key)): dict(table.loc[key]) for why, key in leaders.items()}
    note = (
        f"The best of {len(table)} is flattered by the choice, even on unseen patients. "
        f"Always naming the commonest class scores {sample.majority:.2f}%."
    )
    return Finding(f"{title}: the leaders", note, tabulate(rows, "leader", "pipeline"))
