"""Bektaş, Ibrikçi and Özcan 2018: how fills by k-means, a perceptron or a map change four classifiers."""

from dataclasses import replace
from itertools import product

import numpy as np

from suture.base.arrays import Mask, Matrix
from suture.base.parallel import parallel_map
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import Training
from suture.tasks.reproduce.studies.protocols import Grid, chain, on_unseen, risks_of
from suture.tasks.reproduce.studies.range_errors import range_errors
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
from suture.tasks.reproduce.studies.verdicts import NEXT_STEP, judge_accuracy
from suture.tasks.reproduce.studies.weka_folds import weka_splits

PAPER = (
    "Bektaş, Ibrikçi and Özcan 2018. The impact of imputation procedures with machine learning methods on "
    "the performance of classifiers. Biomedical Research 29(13)."
)

_DELETION = "case-deletion"
_IMPUTERS = ("mean", "incremental-kmeans", "mlp", "som")
_MODELS = ("lmt", "mlp", "random-forest", "svm")
_MAP_SIDES = (4, 8, 12, 16, 20)
_INCOMPLETE = 182 / 459
_REPEATS = 5
_PUBLISHED = {
    (_DELETION, "lmt"): {"accuracy": 76.17, "sensitivity": 51},
    ("mean", "mlp"): {"accuracy": 87.58},
    ("incremental-kmeans", "svm"): {"accuracy": 83.66},
    ("mlp", "mlp"): {"accuracy": 87.58, "sensitivity": 90},
    ("som", "mlp"): {"accuracy": 88.23, "precision": 88.1, "F": 87.9},
}

Risks = dict[tuple[str, str], Matrix]


def run(setup: StudySetup) -> tuple[list[str], list[Finding]]:
    whole, notes = setup.stand_in(459)
    sample = whole
    if not np.isnan(whole.training.values).any():
        sample = whole.amputed(_gaps_like_the_papers(whole.training, 0))
        notes.append("The table has no gaps, so 40% of its rows were given some, as in the paper's data.")
    chains = {(imputer, model): chain(model, imputer) for imputer, model in product(_IMPUTERS, _MODELS)}
    grid = Grid.run(chains, sample.training, setup.folds)
    reproduced, unseen = _complete_cases(sample.training, setup.folds)
    sides = {REPRODUCED: {**reproduced, **grid.reproduced}, UNSEEN: {**unseen, **grid.unseen}}
    return notes, [*_accuracies(sample, sides), _other_figures(sample, sides), _fill_errors(whole)]


def _complete_cases(training: Training, folds: int) -> tuple[Risks, Risks]:
    """The paper scores complete rows alone. An unseen patient with gaps gets means and modes."""
    complete = np.isnan(training.values).sum(axis=1) == 0
    reproduced = {(_DELETION, model): np.full((len(training), training.classes), np.nan) for model in _MODELS}
    if np.bincount(training.labels[complete], minlength=training.classes).min() < 2:
        return reproduced, reproduced
    rows = training.take(complete)
    for (_, model), risks in reproduced.items():
        risks[complete] = risks_of(CLASSIFIERS.build(model).fit, rows, weka_splits(rows.labels, folds))
    chains = {key: replace(chain(key[1], "mean"), cleaner=CLEANERS.build(_DELETION)) for key in reproduced}
    return reproduced, on_unseen(chains, training, folds)


def _accuracies(sample: Sample, sides: dict[str, Risks]) -> list[Finding]:
    rows = {
        key: {PUBLISHED: _PUBLISHED.get(key, {}).get("accuracy")}
        | {side: sample.accuracy(risks[key]) for side, risks in sides.items()}
        | {"AUC": sample.figures(sides[UNSEEN][key], "AUC")["AUC"]}
        for key in sides[REPRODUCED]
    }
    table = tabulate(rows, "imputer", "model")
    averages = table[list(sides)].groupby(level=0, sort=False).mean()
    note = (
        "In per cent; the AUC is on unseen patients. The paper scores case deletion on complete rows alone, "
        f"which are other patients. Always naming the commonest class scores {sample.majority:.2f}."
    )
    heat = tuple(Plot("heat", table[side].unstack(sort=False), f"Accuracy (%), {side}") for side in sides)
    bars = Plot("bars", averages, "Accuracy (%), averaged over the classifiers")
    best = max(_PUBLISHED, key=lambda key: _PUBLISHED[key]["accuracy"])
    risks = (sides[side][best] for side in (REPRODUCED, UNSEEN))
    verdict = judge_accuracy(f"the paper's best ({' + '.join(best)})", sample, None, *risks)
    return [
        Finding("Accuracy", note, table, charts=heat, verdict=(verdict, NEXT_STEP)),
        Finding(
            "Accuracy by imputer", "In per cent, averaged over the classifiers.", averages, charts=(bars,)
        ),
    ]


def _other_figures(sample: Sample, sides: dict[str, Risks]) -> Finding:
    rows = {
        (" + ".join(key), name): {PUBLISHED: published.get(name)}
        | {side: sample.figures(risks[key], name)[name] for side, risks in sides.items()}
        for key, published in _PUBLISHED.items()
        for name in ("sensitivity", "specificity", "precision", "F")
    }
    return Finding(
        "The pipelines that the paper quotes", "In per cent.", tabulate(rows, "pipeline", "figure")
    )


def _fill_errors(sample: Sample) -> Finding:
    masks = [_gaps_like_the_papers(sample.training, repeat) for repeat in range(_REPEATS)]

    def error(imputer: str) -> dict[str, float]:
        errors = np.concatenate([range_errors([imputer], sample, hidden)[0] for hidden in masks])
        return {REPRODUCED: float(np.sqrt((errors**2).mean())) if len(errors) else UNKNOWN}

    imputers = [*_IMPUTERS[:-1], *(f"som:side={side}" for side in _MAP_SIDES)]
    table = tabulate(
        dict(zip(imputers, parallel_map(error, imputers, "Hiding and filling"), strict=True)), "imputer"
    )
    note = "Root mean square on hidden cells, as a share of the column's range, with each size of map."
    return Finding(
        "Error of the fills", note, table, 4, (Plot("bars", table, "Normalised error of the fills"),)
    )


def _gaps_like_the_papers(training: Training, repeat: int) -> Mask:
    """Two rows in five lose from one cell to a third of their cells, all of them numbers if there are any."""
    rng, (rows, columns) = training.rng(1, repeat), training.values.shape
    eligible = ~training.schema.is_category | training.schema.is_category.all()
    counts = (1 + rng.permutation(rows) % max(1, columns // 3)) * (rng.random(rows) < _INCOMPLETE)
    places = np.argsort(np.argsort(rng.random((rows, columns)) - eligible, axis=1), axis=1)
    return eligible & (places < counts[:, None])
