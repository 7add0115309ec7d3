"""Choosing among candidates, and calibrating, on inner folds of the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal, get_args

import numpy as np

from suture.base.arrays import Matrix
from suture.base.errors import SutureError, listed, unknown_name
from suture.base.parallel import parallel_map
from suture.engines.stacking import Stacker, fit_stacker
from suture.estimators.chain import Chain, FittedChain, Selectors, as_scores
from suture.estimators.fill_errors import Amputer, fill_hidden_cells
from suture.estimators.fold_fits import held_out_risks
from suture.estimators.number_chains import fit_number_chain
from suture.estimators.stages import NONE, as_list, candidates, optional_candidates
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import CLASS_KINDS, ClassifierMethod, CleanerMethod, ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.methods.literature.cleaners.misclustered import cluster_error
from suture.methods.selectors import SELECTORS
from suture.outcomes import OutcomeKind
from suture.sampling.folds import Split

ChooseBy = Literal["hidden-cells", "cluster-error"]

STAGES = ["imputer", "selector", "cleaner", "model"]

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
    def of(
        cls,
        imputer: Any,
        selector: Any,
        cleaner: Any,
        classifier: Any,
        choose_by: ChooseBy,
        kind: OutcomeKind | None = None,
    ) -> "Plan":
        """A method that keeps training rows is a candidate only where it is named."""
        if choose_by not in get_args(ChooseBy):
            raise unknown_name("way to choose an imputer called", choose_by, get_args(ChooseBy))
        unnamed = as_list(imputer) in ([None], [NONE])
        return cls(
            {NONE: None} if unnamed else candidates(imputer, IMPUTERS, rows=False, kind=kind),
            optional_candidates(selector, SELECTORS, rows=False, kind=kind),
            optional_candidates(cleaner, CLEANERS, kind=kind),
            candidates(classifier, CLASSIFIERS, rows=False, kind=kind),
            choose_by,
        )

    def check_kind(self, kind: OutcomeKind) -> None:
        if self.choose_by == "cluster-error" and not kind.has_classes:
            raise SutureError(
                "The cluster error counts rows in the wrong class, so it cannot serve a number."
            )
        for stage in (self.imputers, self.selectors, self.cleaners, self.classifiers):
            for name, methods in stage.items():
                for method in methods if isinstance(methods, tuple) else (methods,):
                    if method is not None and not method.takes(kind):
                        raise SutureError(
                            f"'{name}' does not take a {kind.name} outcome, only "
                            f"{listed(method.kinds or CLASS_KINDS)}. Choose another method."
                        )

    @property
    def knowing_only_classes(self) -> list[str]:
        """The candidate models that learn one horizon, and no curve."""
        return [name for name, method in self.classifiers.items() if not method.takes_follow_up]

    def chains(self) -> dict[tuple[str, ...], Chain]:
        """Every combination of candidates, by the names of its imputer, selector, cleaner and classifier."""
        return {
            (i, s, c, m): Chain(self.classifiers[m], self.imputers[i], self.selectors[s], self.cleaners[c])
            for i, s, c, m in product(self.imputers, self.selectors, self.cleaners, self.classifiers)
        }

    def fit(self, training: Training) -> tuple[FittedChain, dict[str, str], bool]:
        """The best chain, fitted and calibrated; each stage's choice; and whether it keeps training rows."""
        chains = self.chains()
        if len(chains) > 1 or next(iter(chains.values())).needs_classes:
            training = training.weighed()
        if len(self.imputers) > 1:
            imputer = choose_imputer(self.imputers, training.classified(), self.choose_by)
            chains = replace(self, imputers={imputer: self.imputers[imputer]}).chains()
        if training.numbers is not None:
            fitted, best = fit_number_chain(chains, training, judging_splits(training))
            return fitted, dict(zip(STAGES, best, strict=True)), chains[best].keeps_rows
        best, calibration = next(iter(chains)), None
        if len(chains) > 1 or (chains[best].needs_calibration and not chains[best].gives_curves(training)):
            folds = judging_splits(training)
            risks = held_out_risks(chains, training, folds, "Fitting on inner folds")
            calibrations, losses = zip(
                *(calibrate(risks[names], training, folds) for names in chains), strict=True
            )
            place = int(np.argmin(losses))
            best, calibration = list(chains)[place], calibrations[place]
        chain = chains[best]
        fitted = chain.fit(training)
        if chain.needs_calibration:
            fitted = (
                calibrate_curves(chain, fitted, training)
                if fitted.curves
                else replace(fitted, calibration=calibration)
            )
        exposes = training.has_rare_grade and not chain.classifier.pools_rare_grades
        return fitted, dict(zip(STAGES, best, strict=True)), chain.keeps_rows or exposes


def choose_imputer(
    imputers: Mapping[str, Any],
    training: Training,
    choose_by: ChooseBy = "hidden-cells",
    amputer: Amputer | None = None,
) -> str:
    """The name of the imputer with the least error; the first wins a tie."""
    names = list(imputers)
    if len(names) == 1 or not np.isnan(training.values).any():
        return names[0]

    if choose_by == "hidden-cells":
        cells, fills = fill_hidden_cells(
            list(imputers.values()), training, label="Choosing an imputer", amputer=amputer
        )
        return names[int(np.argmin([cells.relative_error(each).value for each in fills]))]

    def error(name: str) -> float:
        return cluster_error(imputers[name].completed(imputers[name].fit(training), training))

    return names[int(np.argmin(parallel_map(error, names, "Choosing an imputer")))]


def judging_splits(training: Training) -> list[Split]:
    """The inner folds for choosing and calibrating.

    A long table uses only as many as it takes to hold out about 1,000 groups of its rarest class.
    """
    folds, labels = training.inner_splits(), training.labels
    rarest = min(len(np.unique(training.groups[labels == label])) for label in np.unique(labels))
    return folds[: max(training.folds_to_tune, -(-len(folds) * _ENOUGH_OF_A_CLASS // rarest))]


def calibrate(risks: Sequence[Matrix], training: Training, folds: Sequence[Split]) -> tuple[Stacker, float]:
    """The calibration of each fold's held-out ``risks``, and their summed loss after it."""
    rows = np.concatenate([test for _, test in folds])
    scores, labels, weights = (
        [as_scores(np.vstack(risks))],
        training.labels[rows],
        training.class_weights[rows],
    )
    stacker = fit_stacker(scores, labels, training.loss, weights)
    return stacker, training.loss.value(stacker.combine(scores), labels, weights)


def calibrate_curves(chain: Chain, fitted: FittedChain, training: Training) -> FittedChain:
    """Fit the slopes and the baseline hazard again, to the hazard ratios of held-out rows."""

    def held_out(split: Split) -> np.ndarray:
        own = chain.fit(training.take(split[0]))
        assert own.curves is not None
        return own.curves.log_ratios(own.prepared(training.values[split[1]]))

    folds = judging_splits(training)
    log_ratios = np.concatenate(parallel_map(held_out, folds, "Fitting on inner folds"))
    rows = training.take(np.concatenate([test for _, test in folds]))
    assert fitted.curves is not None and rows.follow_up is not None
    return replace(fitted, predictor=fitted.curves.recalibrated(log_ratios, rows.follow_up, rows.weights))
