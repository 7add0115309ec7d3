"""Choosing among candidates, and calibrating, on inner folds of the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, get_args

import numpy as np

from suture.base.arrays import Matrix
from suture.base.errors import unknown_name
from suture.base.parallel import parallel_map
from suture.engines.logistic import total_loss
from suture.engines.stacking import Pool, fit_pool
from suture.estimators.chain import Chain, FittedChain, Memo, Selectors, as_scores
from suture.estimators.fill_errors import fill_hidden_cells
from suture.estimators.stages import NONE, as_list, candidates, optional_candidates
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import ClassifierMethod, CleanerMethod, ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.methods.literature.cleaners.misclustered import cluster_error
from suture.methods.selectors import SELECTORS
from suture.sampling.folds import Split

ChooseBy = Literal["hidden-cells", "cluster-error"]

_ENOUGH_OF_A_CLASS = 1_000


@dataclass(frozen=True)
class Plan:
    """The candidates for each stage, by name."""

    imputers: Mapping[str, ImputerMethod | None]
    selectors: Mapping[str, Selectors | None]
    cleaners: Mapping[str, CleanerMethod | None]
    classifiers: Mapping[str, ClassifierMethod]
    choose_by: ChooseBy

    @classmethod
    def of(cls, imputer: Any, selector: Any, cleaner: Any, classifier: Any, choose_by: ChooseBy) -> "Plan":
        """A method that keeps training rows is a candidate only where it is named."""
        if choose_by not in get_args(ChooseBy):
            raise unknown_name("way to choose an imputer called", choose_by, get_args(ChooseBy))
        unnamed = as_list(imputer) in ([None], [NONE])
        return cls(
            {NONE: None} if unnamed else candidates(imputer, IMPUTERS, rows=False),
            optional_candidates(selector, SELECTORS, rows=False),
            optional_candidates(cleaner, CLEANERS),
            candidates(classifier, CLASSIFIERS, rows=False),
            choose_by,
        )

    def fit(self, training: Training) -> tuple[FittedChain, dict[str, str], bool]:
        """The best chain, fitted and calibrated; each stage's choice; and whether it keeps training rows."""
        imputer = choose_imputer(self.imputers, training, self.choose_by)
        names = list(product(self.selectors, self.cleaners, self.classifiers))
        chains = [
            Chain(
                self.classifiers[model],
                self.imputers[imputer],
                self.selectors[selector],
                self.cleaners[cleaner],
            )
            for selector, cleaner, model in names
        ]
        best, calibration = 0, None
        if len(chains) > 1 or chains[0].needs_calibration:
            folds = judging_splits(training)
            trials = [calibrate(risks, training, folds) for risks in _held_out_risks(chains, training, folds)]
            best = int(np.argmin([loss for _, loss in trials]))
            calibration = trials[best][0] if chains[best].needs_calibration else None
        chosen = dict(zip(("imputer", "selector", "cleaner", "model"), (imputer, *names[best]), strict=True))
        return replace(chains[best].fit(training), calibration=calibration), chosen, chains[best].keeps_rows


def choose_imputer(
    imputers: Mapping[str, Any], training: Training, choose_by: ChooseBy = "hidden-cells"
) -> str:
    """The name of the imputer with the least error; the first wins a tie."""
    names = list(imputers)
    if len(names) == 1 or not np.isnan(training.values).any():
        return names[0]

    if choose_by == "hidden-cells":
        cells, fills = fill_hidden_cells(list(imputers.values()), training, label="Choosing an imputer")
        return names[int(np.argmin([cells.relative_error(each).value for each in fills]))]

    def error(name: str) -> float:
        return cluster_error(imputers[name].completed(imputers[name].fit(training), training))

    return names[int(np.argmin(parallel_map(error, names, "Choosing an imputer")))]


def judging_splits(training: Training) -> list[Split]:
    """The inner folds that choose and calibrate: on a long table, enough for many groups a class."""
    folds, labels = training.inner_splits(), training.labels
    rarest = min(len(np.unique(training.groups[labels == label])) for label in np.unique(labels))
    return folds[: max(training.folds_to_tune, -(-len(folds) * _ENOUGH_OF_A_CLASS // rarest))]


def calibrate(risks: Sequence[Matrix], training: Training, folds: Sequence[Split]) -> tuple[Pool, float]:
    """The calibration of each fold's held-out ``risks``, and their summed log loss after it."""
    rows = np.concatenate([test for _, test in folds])
    scores, labels, weights = [as_scores(np.vstack(risks))], training.labels[rows], training.weights[rows]
    pool = fit_pool(scores, labels, training.classes, weights)
    return pool, total_loss(pool.combine(scores), labels, weights)


def _held_out_risks(chains: list[Chain], training: Training, folds: list[Split]) -> list[tuple[Matrix, ...]]:
    """Each chain's risks for each fold's test rows, from a chain fitted without them."""

    def run(split: Split) -> list[Matrix]:
        rows, memo = training.take(split[0]), Memo()
        return [chain.fit(rows, memo).predict(training.values[split[1]]) for chain in chains]

    return list(zip(*parallel_map(run, folds, "Fitting on inner folds"), strict=True))
