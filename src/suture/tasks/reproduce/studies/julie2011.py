"""Julie and Kannan 2011: closest-fit filling and principal components before a perceptron."""

import time

import numpy as np

from suture.estimators.chain import Chain
from suture.estimators.recipes import RECIPES
from suture.methods.contracts import Training
from suture.methods.literature.selectors.components import PrincipalComponents
from suture.tasks.reproduce.studies.protocols import Grid, chain, filled_by
from suture.tasks.reproduce.studies.reproduction import (
    PUBLISHED,
    REPRODUCED,
    UNKNOWN,
    Finding,
    Plot,
    tabulate,
)
from suture.tasks.reproduce.studies.samples import Sample, StudySetup
from suture.tasks.reproduce.studies.verdicts import NEXT_STEP, judge_accuracy

PAPER = (
    "Julie and Kannan 2011. Attribute reduction and missing value imputing with ANN: prediction of learning "
    "disabilities. Neural Computing and Applications."
)

_CHILDREN = 513
_PIPELINE = "pipeline"
_PUBLISHED = {  # Children called rightly, the AUC, and the seconds to build.
    "j48": (500, 0.968, 0.08),
    "naive-bayes": (426, 0.977, 0.06),
    "svm": (502, 0.980, 3.92),
    "mlp": (502, 0.980, 18.03),
    _PIPELINE: (505, 0.973, 9.86),
}
_BY_CLASS = {  # For the positive class, then the other.
    "sensitivity": (98.4, 98.0),
    "specificity": (97.5, 98.4),
    "precision": (98.4, 97.5),
    "F": (98.4, 97.7),
    "AUC": (0.973, 0.969),
}
_MERITS = (0.6846, 0.5412, 0.4136, 0.3337, 0.2683, 0.2116, 0.1657)
_READINGS = {
    _PIPELINE: {},
    "closest fit within the class": {"imputer": "concept-closest-fit"},
    "95% of the variance": {"selector": "pca"},
    "projected back": {"selector": "pca:k=7,back=true"},
}


def run(setup: StudySetup) -> tuple[list[str], list[Finding]]:
    sample, notes = setup.stand_in(_CHILDREN)
    chains = {"j48": chain("j48"), "naive-bayes": chain("naive-bayes")}
    chains |= {model: chain(model, "mean") for model in ("svm", "mlp")}
    for name, changes in _READINGS.items():
        stages = {**RECIPES["pca-mlp"].parameters, **changes}
        chains[name] = chain(stages["estimator"], stages["imputer"], stages["selector"])
    grid = Grid.run(chains, sample.training, setup.folds)
    return notes, [
        _classifiers(sample, grid, chains),
        _by_class(sample, grid),
        _readings(sample, grid),
        _components(sample.training),
    ]


def _classifiers(sample: Sample, grid: Grid[str], chains: dict[str, Chain]) -> Finding:
    rows = {}
    for model, (right, auc, seconds) in _PUBLISHED.items():
        published = {"accuracy": 100 * right / _CHILDREN, "wrong": _CHILDREN - right, "AUC": auc}
        found = {}
        for side, risks in grid.sides(model).items():
            figures = sample.figures(risks, "accuracy", "AUC")
            found[side] = figures | {"wrong": round(len(risks) * (1 - figures["accuracy"] / 100))}
        for name, value in published.items():
            rows[model, name] = {PUBLISHED: value} | {side: found[side][name] for side in found}
        rows[model, "seconds"] = {
            PUBLISHED: seconds,
            REPRODUCED: _seconds_to_fit(chains[model], sample.training),
        }
    table = tabulate(rows, "model", "figure")
    chart = Plot("bars", table.xs("accuracy", level=1), "Accuracy (%)")
    verdict = judge_accuracy("the paper's pipeline", sample, None, *grid.sides(_PIPELINE).values()), NEXT_STEP
    return Finding(
        "Classifiers", "Seconds are the time to build, and vary.", table, charts=(chart,), verdict=verdict
    )


def _seconds_to_fit(pipeline: Chain, training: Training) -> float:
    start = time.perf_counter()
    pipeline.fit(training)
    return time.perf_counter() - start


def _by_class(sample: Sample, grid: Grid[str]) -> Finding:
    rows, event = {}, sample.outcome.event
    for label, level in enumerate(sample.outcome.classes):
        for name, published in _BY_CLASS.items():
            rows[str(level), name] = {PUBLISHED: UNKNOWN if event is None else published[label != event]} | {
                side: sample.figures(risks, name, label=label)[name]
                for side, risks in grid.sides(_PIPELINE).items()
            }
    return Finding("The pipeline by class", "Shares are in per cent.", tabulate(rows, "class", "figure"))


def _readings(sample: Sample, grid: Grid[str]) -> Finding:
    rows = {reading: grid.side_by_side(sample, reading) for reading in _READINGS}
    note = "The paper leaves these choices open. Closest fit within the class reads the label."
    return Finding("Other readings of the pipeline", note, tabulate(rows, "reading"))


def _components(training: Training) -> Finding:
    filled = filled_by("closest-fit", training)
    left = 1 - np.cumsum(PrincipalComponents(k=len(_MERITS)).fit(filled).explained)
    rows = {
        number: {PUBLISHED: merit, REPRODUCED: max(found, 0)}
        for number, (merit, found) in enumerate(zip(_MERITS, left, strict=False), start=1)
    }
    table = tabulate(rows, "component")
    note = "The share of the variance that is left after each. The paper prints these as ranks of attributes."
    return Finding("Principal components", note, table, 4, (Plot("lines", table, "Variance left"),))
