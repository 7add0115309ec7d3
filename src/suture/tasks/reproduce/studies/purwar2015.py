"""Purwar and Singh 2015: choose an imputer by cluster error, drop mis-clustered rows, train a perceptron."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.parallel import parallel_map
from suture.estimators.chain import FittedChain
from suture.methods.contracts import Training
from suture.methods.literature.classifiers.bayes import NaiveBayes
from suture.outcomes import Outcome
from suture.tables.matrix.schema import Schema
from suture.tasks.reproduce.studies import hpm_mi
from suture.tasks.reproduce.studies.hpm_mi import Completion
from suture.tasks.reproduce.studies.protocols import Grid, chain, on_unseen, risks_of
from suture.tasks.reproduce.studies.public_tables import public_sample
from suture.tasks.reproduce.studies.range_errors import one_gap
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
    "Purwar and Singh 2015. Hybrid prediction model with missing value imputation for medical data. "
    "Expert Systems with Applications 42, 5621–5631."
)

# In the order of hpm_mi.METHODS.
_CLUSTER_ERRORS = {
    "Pima": (25.78, 31.77, 26.56, 27.99, 31.64, 32.42, 44.79, 31.51, 27.73, 27.60, 30.72),
    "Wisconsin": (4.00, 4.00, 4.00, 4.00, 4.00, 4.15, 4.29, 4.00, 4.00, UNKNOWN, 3.95),
    "Hepatitis": (29.68, 30.32, 30.32, 29.68, 29.68, 49.03, 30.97, 29.68, 29.68, UNKNOWN, UNKNOWN),
    "2D 20%": (8, 16, 14, 16, 12.5, 16.5, 15.5, 8, 16, 16.5, 11.38),
    "2D 40%": (10, 22.5, 17, 18.5, 22.5, 27.5, 26, 10.5, 18.5, 24.5, 16.68),
    "2D 60%": (8.5, 19.5, 21.5, 16.5, 29.5, 36, 31, 9.5, 16.5, 34, 24.77),
    "2D 80%": (8, 19, 16.5, 15, 12.5, 41, 31, 5, 15, 29, 18.60),
}
_CHOSEN = {"Pima": "concept-mean", "Wisconsin": hpm_mi.CASE_DELETION, "Hepatitis": "concept-mean"}
_FIGURES = ("accuracy", "sensitivity", "specificity", "kappa", "AUC")
_SCORES = {  # The mis-clustered rows, then _FIGURES.
    "Pima": (198, 99.82, 100, 99.74, 0.996, 1),
    "Wisconsin": (27, 99.39, 99.31, 99.54, 0.986, 1),
    "Hepatitis": (46, 99.08, 100, 96.55, 0.978, 0.99),
    "2D 20%": (UNKNOWN, 100, 100, 100, 1, 1),
    "2D 40%": (UNKNOWN, 100, 100, 100, 1, 1),
    "2D 60%": (UNKNOWN, 99.45, 100, 98.86, 0.98, 1),
    "2D 80%": (UNKNOWN, 100, 100, 100, 1, 1),
}
_TRAINING_SHARES = range(10, 100, 10)
_WDBC_BY_SHARE = {
    25: (99.58, 98.82, 99.19, 99.35, 99.24, 98.59, 98.74, 98.11, 96.23),
    50: (99.37, 98.82, 99.19, 99.37, 99.24, 98.58, 98.11, 98.11, 96.23),
    75: (99.16, 99.06, 99.19, 99.06, 98.86, 99.53, 99.37, 100, 100),
}
_FILLED_BAYES = "naive-bayes, best fills"
_WDBC_BY_MODEL = {
    "hpm-mi": {25: 99.43, 50: 99.24, 75: 99.06},
    "naive-bayes": {25: 93.14, 50: 92.97, 75: 93.14},
    _FILLED_BAYES: {25: 93.14, 50: 93.49, 75: 94.02},
    "bayes-net": {25: 94.55, 50: 94.37, 75: 94.20},
    "j48": {25: 94.72, 50: 93.32, 75: 93.32},
}


@dataclass(frozen=True)
class _Run:
    """The pipeline on one table. ``known`` names the paper's figures for it, if it has any.

    Where the paper says which imputer it chose, that is ``chosen``: some of its rivals were defective there
    and are corrected here. For unseen patients, each fold makes its own choice.
    """

    sample: Sample
    known: str
    candidates: dict[str, Completion]
    chosen: Completion
    reproduced: Matrix
    unseen: Matrix

    @classmethod
    def of(cls, sample: Sample, setup: StudySetup) -> "_Run":
        candidates = hpm_mi.completions(sample.training)
        known, folds = "" if setup.own else sample.name, sample.training.inner_splits(setup.folds)
        chosen = candidates[_CHOSEN[known]] if known in _CHOSEN else hpm_mi.best(candidates)
        risks = chosen.risks_of_survivors(setup.folds), hpm_mi.risks_of_unseen(sample.training, folds)
        return cls(sample, known, candidates, chosen, *risks)

    def judge(self) -> str:
        published = _SCORES[self.known][1] if self.known in _SCORES else None
        return judge_accuracy("HPM-MI", self.sample, published, self.reproduced, self.unseen)

    def describe_choice(self, folds: int) -> str:
        used, lowest = f"{self.sample.name} uses {self.chosen.method}", hpm_mi.best(self.candidates)
        if lowest.error >= self.chosen.error:
            return f"{used}."
        accuracy = self.sample.accuracy(lowest.risks_of_survivors(folds))
        return (
            f"{used}, as the paper did; here {lowest.method} mis-clusters fewer rows, "
            f"{lowest.misclustered.sum()}, and scores {accuracy:.2f}%."
        )


def run(setup: StudySetup) -> tuple[list[str], list[Finding]]:
    if setup.own:
        real, swept, generated = [setup.own], setup.own, []
    else:
        real = [pima(setup), public_sample("Wisconsin", setup), public_sample("Hepatitis", setup)]
        swept = public_sample("WDBC", setup)
        generated = [_with_gaps(_plane(setup.seed), rate) for rate in (20, 40, 60, 80)]
    gapped = {rate: _with_gaps(swept, rate) for rate in _WDBC_BY_SHARE}
    samples = [*gapped.values(), *real, *generated]
    done = parallel_map(lambda sample: _Run.of(sample, setup), samples, "Running HPM-MI")
    by_rate, runs = dict(zip(gapped, done, strict=False)), done[len(gapped) :]
    main, planes = runs[: len(real)], runs[len(real) :]
    verdict = (*(one.judge() for one in main), NEXT_STEP)
    findings = [
        replace(_scores("HPM-MI", main, setup.folds), verdict=verdict),
        _cluster_errors("Cluster error", main),
    ]
    if planes:
        findings.append(_cluster_errors("Cluster error on the 2D set", planes))
        findings.append(_scores("The 2D set", planes, setup.folds))
    findings += [_by_share(by_rate, setup), _by_model(by_rate, setup), _leaks_closed(main, setup.folds)]
    return [sample.describe() for sample in real] + _notes(setup, real, swept), findings


def _notes(setup: StudySetup, real: list[Sample], swept: Sample) -> list[str]:
    rates = f"In {swept.name}, a rate of r% blanks one cell in each of r% of the rows."
    if setup.own:
        return [rates]
    complete = not np.isnan(real[1].training.values).any()
    return [
        *["This copy of Wisconsin lacks the 16 incomplete rows, so all its imputers agree."] * complete,
        "As in the paper, Pima's zeros are gaps in its first six columns, although zero pregnancies is real.",
        f"{rates} So it does in the 2D set, which is generated here: the paper's own is unpublished.",
    ]


def pima(setup: StudySetup) -> Sample:
    sample = public_sample("Pima", setup)
    values = sample.training.values
    values = np.where((values == 0) & (np.arange(values.shape[1]) < 6), np.nan, values)
    schema = Schema.of_numbers(sample.training.schema.names, values)
    return replace(sample, training=replace(sample.training, values=values, schema=schema))


def _plane(seed: int) -> Sample:
    """200 points in two round clouds, three deviations apart."""
    rng = np.random.default_rng(seed)
    yes = rng.permutation(200) < 97
    points = pd.DataFrame(rng.normal(size=(200, 2)) + yes[:, None] * 3 / np.sqrt(2), columns=["x", "y"])
    return Sample.of("2D", points, Outcome.of(np.where(yes, "yes", "no")), seed)


def _with_gaps(sample: Sample, rate: int) -> Sample:
    rng, (rows, columns) = sample.training.rng(rate), sample.training.values.shape
    cells = one_gap(rows, columns, rng)
    cells[rng.permutation(rows) >= rows * rate / 100] = False
    return replace(sample.amputed(cells), name=f"{sample.name} {rate}%")


def _cluster_errors(title: str, runs: list[_Run]) -> Finding:
    rows = {}
    for one in runs:
        published = dict(zip(hpm_mi.METHODS, _CLUSTER_ERRORS.get(one.known, ()), strict=False))
        for method, completion in one.candidates.items():
            rows[one.sample.name, method] = {PUBLISHED: published.get(method), REPRODUCED: completion.error}
    table = tabulate(rows, "table", "imputer")
    note = "Rows that k-means puts with another class, in per cent. The paper ran KEEL's imputers."
    chart = Plot("bars", table[REPRODUCED].unstack(0, sort=False), "Reproduced cluster error (%)")
    return Finding(title, note, table, charts=(chart,))


def _scores(title: str, runs: list[_Run], folds: int) -> Finding:
    rows = {}
    for one in runs:
        published = dict(zip(("mis-clustered", *_FIGURES), _SCORES.get(one.known, ()), strict=False))
        reproduced = {
            "mis-clustered": one.chosen.misclustered.sum(),
            "rows scored": one.chosen.survivors.sum(),
        }
        reproduced |= one.sample.figures(one.reproduced, *_FIGURES, "Brier")
        unseen = {"rows scored": len(one.unseen)} | one.sample.figures(one.unseen, *_FIGURES, "Brier")
        for name, value in reproduced.items():
            sides = {PUBLISHED: published.get(name), REPRODUCED: value, UNSEEN: unseen.get(name)}
            rows[one.sample.name, name] = sides
    table = tabulate(rows, "table", "figure")
    note = " ".join(
        ["The paper scores only the rows that it keeps.", *(r.describe_choice(folds) for r in runs)]
    )
    return Finding(title, note, table, charts=(Plot("bars", table.xs("accuracy", level=1), "Accuracy (%)"),))


def _leaks_closed(runs: list[_Run], folds: int) -> Finding:
    """The paper's two leaks, closed one after the other."""
    rows = {}
    for one in runs:
        training, filled = one.sample.training, one.chosen.filled
        splits = training.inner_splits(folds)
        cleaned = risks_of(lambda rows: Completion.by("mean", rows).model(), filled, splits)
        plain = {"mlp": chain("mlp", "mean"), "logistic": chain("logistic")}
        rivals = on_unseen(plain, training, folds)
        steps = {
            "the paper's protocol": one.reproduced,
            "deleted rows scored too": cleaned,
            "and filled without their label": one.unseen,
            "plain perceptron, mean fills": rivals["mlp"],
            "logistic regression": rivals["logistic"],
        }
        for step, risks in steps.items():
            rows[one.sample.name, step] = one.sample.figures(risks, "accuracy", "AUC", "Brier")
    table = tabulate(rows, "table", "scoring")
    chart = Plot("bars", table["accuracy"].unstack(0, sort=False), "Accuracy (%) as each leak is closed")
    note = "The third line is what new patients would get. The last two are baselines on the same folds."
    return Finding("Where the accuracy goes", note, table, charts=(chart,))


def _by_share(runs: dict[int, _Run], setup: StudySetup) -> Finding:
    def score(job: tuple[int, int]) -> dict[str, float]:
        rate, share = job
        one, training = runs[rate], runs[rate].sample.training
        unseen = hpm_mi.risks_of_unseen(training, [hpm_mi.split_at(training, share / 100)])
        return {
            PUBLISHED: UNKNOWN if setup.own else _WDBC_BY_SHARE[rate][_TRAINING_SHARES.index(share)],
            REPRODUCED: one.sample.accuracy(one.chosen.risks_of_survivors(setup.folds, share / 100)),
            UNSEEN: one.sample.accuracy(unseen),
        }

    jobs = [(rate, share) for rate in runs for share in _TRAINING_SHARES]
    scores = parallel_map(score, jobs, "Training shares")
    names = [(runs[rate].sample.name, share) for rate, share in jobs]
    table = tabulate(dict(zip(names, scores, strict=True)), "table", "trained on (%)")
    chart = Plot("lines", table.groupby(level=1).mean(), "Accuracy (%), averaged over the rates")
    return Finding(
        "Train and test ratios", "Accuracy in per cent, from one split each.", table, charts=(chart,)
    )


def _bayes_on_best_fills(training: Training) -> FittedChain:
    """The choice of the fills reads the labels, so it too is made without the rows to be scored."""
    chosen = hpm_mi.best(hpm_mi.completions(training))
    return FittedChain((chosen.filling,), NaiveBayes().fit(chosen.filled))


def _by_model(runs: dict[int, _Run], setup: StudySetup) -> Finding:
    rows = {}
    for rate, one in runs.items():
        training = one.sample.training
        chains = {name: chain(name) for name in ("naive-bayes", "bayes-net", "j48")}
        grid = Grid.run(chains, training, setup.folds)
        reproduced = {"hpm-mi": one.reproduced, **grid.reproduced}
        unseen = {"hpm-mi": one.unseen, **grid.unseen}
        reproduced[_FILLED_BAYES] = risks_of(
            NaiveBayes().fit, one.chosen.filled, weka_splits(training.labels, setup.folds)
        )
        unseen[_FILLED_BAYES] = risks_of(_bayes_on_best_fills, training, training.inner_splits(setup.folds))
        for model, published in _WDBC_BY_MODEL.items():
            rows[one.sample.name, model] = {
                PUBLISHED: UNKNOWN if setup.own else published[rate],
                REPRODUCED: one.sample.accuracy(reproduced[model]),
                UNSEEN: one.sample.accuracy(unseen[model]),
            }
    table = tabulate(rows, "table", "model")
    chart = Plot("bars", table.groupby(level=1, sort=False).mean(), "Accuracy (%), averaged over the rates")
    note = "Accuracy in per cent. The baselines are given the gaps, and are scored on every row."
    return Finding("Baselines", note, table, charts=(chart,))
