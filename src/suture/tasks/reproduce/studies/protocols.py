"""The two ways to score a pipeline: as the papers did, and on patients that no part of it has seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import parallel_map
from suture.estimators.chain import Chain, Memo
from suture.estimators.fold_fits import held_out_risks
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.contracts import Predictor, Training
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.sampling.folds import Split
from suture.tasks.reproduce.studies.reproduction import REPRODUCED, UNSEEN
from suture.tasks.reproduce.studies.samples import Sample
from suture.tasks.reproduce.studies.weka_folds import weka_splits

Key = TypeVar("Key")


def chain(model: str, imputer: str | None = None, selector: str | None = None) -> Chain:
    return Chain(
        CLASSIFIERS.build(model),
        None if imputer is None else IMPUTERS.build(imputer),
        None if selector is None else SELECTORS.build(selector),
    )


def filled_by(imputer: str, training: Training) -> Training:
    method = IMPUTERS.build(imputer)
    return method.completed(method.fit(training), training)


def _by_row(parts: Sequence[Matrix], training: Training, splits: Sequence[Split]) -> Matrix:
    """The splits' risks, each in its own row of the table; NaN for a row that was never tested."""
    risks = np.full((len(training), training.classes), np.nan)
    risks[np.concatenate([test for _, test in splits])] = np.vstack(parts)
    return risks


def risks_of(fit: Callable[[Training], Predictor], training: Training, splits: Sequence[Split]) -> Matrix:
    """Each row's risks from the model that ``fit`` makes of the other rows of its split."""
    return _by_row(held_out_risks({0: fit}, training, splits)[0], training, splits)


@dataclass(frozen=True)
class Grid(Generic[Key]):
    """Uncalibrated risks for each of some chains, scored both ways.

    ``reproduced`` prepares the whole table and then cross-validates the classifier on Weka's folds, on the
    ``prepared`` rows. ``unseen`` fits every stage inside grouped folds.
    """

    prepared: Mapping[Key, Training]
    reproduced: Mapping[Key, Matrix]
    unseen: Mapping[Key, Matrix]

    @classmethod
    def run(cls, chains: Mapping[Key, Chain], training: Training, folds: int) -> "Grid[Key]":
        """No chain may have a cleaner."""
        memo, splits = Memo(), weka_splits(training.labels, folds)
        prepared = {key: each.prepare(training, memo)[1] for key, each in chains.items()}
        reproduced = parallel_map(
            lambda key: risks_of(chains[key].classifier.fit, prepared[key], splits),
            chains,
            "The paper's protocol",
        )
        return cls(prepared, dict(zip(chains, reproduced, strict=True)), on_unseen(chains, training, folds))

    def sides(self, key: Key) -> dict[str, Matrix]:
        return {REPRODUCED: self.reproduced[key], UNSEEN: self.unseen[key]}

    def side_by_side(self, sample: Sample, key: Key) -> dict[tuple[str, str], float]:
        """One chain's accuracy and AUC, scored both ways."""
        return {
            (name, side): sample.figures(risks, name)[name]
            for name in ("accuracy", "AUC")
            for side, risks in self.sides(key).items()
        }


def on_unseen(chains: Mapping[Key, Chain], training: Training, folds: int) -> dict[Key, Matrix]:
    """Each chain's risks for every row, with all its stages fitted inside grouped folds."""
    splits = training.inner_splits(folds)
    risks = held_out_risks(chains, training, splits, "Unseen patients")
    return {key: _by_row(parts, training, splits) for key, parts in risks.items()}
