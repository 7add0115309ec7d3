"""The patients that a study runs on."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.errors import SutureError, listed
from suture.base.settings import Setting
from suture.datasets.clinic import simulate_clinic
from suture.methods.contracts import Training
from suture.outcomes import Outcome, describe_counts
from suture.sampling.groups import link_rows
from suture.tables.matrix.encoding import encode, infer_schema
from suture.validation.held_out import HeldOut

MOST_ROWS, _MOST_COLUMNS = 2_000, 150
_LEAST_ROWS, _LEAST_IN_CLASS = 40, 5

_PER_CENT = {"accuracy": "accuracy", "sensitivity": "sensitivity", "specificity": "specificity"}
_PER_CENT |= {"precision": "precision", "F": "f_measure"}
_PLAIN = {"kappa": "kappa", "AUC": "auc", "Brier": "brier"}


@dataclass(frozen=True)
class Sample:
    """Rows whose outcome is known. ``months`` is their follow-up, where that is known."""

    name: str
    training: Training
    outcome: Outcome
    months: Vector | None = None

    @classmethod
    def of(
        cls,
        name: str,
        frame: pd.DataFrame,
        outcome: Outcome,
        seed: int,
        groups: Any = None,
        months: Any = None,
    ) -> "Sample":
        schema = infer_schema(frame, frame.columns)[0]
        _check_size(name, len(schema), outcome)
        values = encode(frame, schema, warn=False)
        training = Training.of_outcome(values, schema, seed, outcome, link_rows(values, groups))
        return cls(name, training, outcome, months)

    def amputed(self, cells: Mask) -> "Sample":
        values = np.where(cells, np.nan, self.training.values)
        return replace(self, training=replace(self.training, values=values))

    def figures(self, risks: Matrix, *names: str, label: int | None = None) -> dict[str, float]:
        """Metrics over all the rows that have risks. Accuracy and its like are in per cent.

        They are for the event, or for the class ``label``, or else averaged over the classes.
        """
        held_out = ~np.isnan(risks[:, 0])
        if not held_out.any():
            return dict.fromkeys(names, np.nan)
        result = HeldOut.once(self.outcome.take(held_out), risks[held_out])
        return {
            name: result.estimate((_PER_CENT | _PLAIN)[name], label).value * (100 if name in _PER_CENT else 1)
            for name in names
        }

    def accuracy(self, risks: Matrix) -> float:
        return self.figures(risks, "accuracy")["accuracy"]

    @property
    def majority(self) -> float:
        """The accuracy of always naming the commonest class."""
        return 100 * max(self.outcome.counts.values()) / len(self.training)

    def describe(self) -> str:
        values, outcome = self.training.values, self.outcome
        classes = ", ".join(f"{count:,} '{name}'" for name, count in outcome.counts.items())
        event = "" if outcome.event is None else f" The positive class is '{outcome.event_name}'."
        return (
            f"{self.name}: {len(values):,} rows ({classes}), {values.shape[1]} columns "
            f"and {np.isnan(values).sum():,} gaps.{event}"
        )


@dataclass(frozen=True)
class StudySetup:
    """What a study is run with: the user's ``own`` table, or else a ``folder`` of the public tables."""

    own: Sample | None = None
    folder: Path | None = None
    folds: int = 10
    seed: int = 0

    def stand_in(self, rows: int, markers: int = 0, censored: float = 0.0) -> tuple[Sample, list[str]]:
        """For a paper whose data are private: the user's table or the simulated clinic, and notes on it."""
        sample = self.own
        if sample is None:
            table = simulate_clinic(rows, seed=self.seed, markers=markers, censored=censored).table
            months = 12 * table.pop("years").to_numpy() if censored else None
            outcome = Outcome.of(table.pop("died"))
            sample = Sample.of("The simulated clinic", table, outcome, self.seed, months=months)
        stands_in = "your table" if self.own else "the simulated clinic"
        return sample, [
            f"The paper's data are private, so this ran on {stands_in}. "
            "The published figures are of other patients, and are not expected to match.",
            sample.describe(),
        ]


def _check_size(name: str, columns: int, outcome: Outcome) -> None:
    """Refuse a table that the protocols cannot split, or that would take them hours."""
    if not 2 <= columns <= _MOST_COLUMNS:
        raise SutureError(
            f"A study takes 2 to {_MOST_COLUMNS} predictors, and {name} has {columns:,}. "
            f"Choose them with {Setting('use')} or {Setting('drop')}."
        )
    if len(outcome) < _LEAST_ROWS or len(outcome.classes) < 2:
        raise SutureError(
            f"A study needs {_LEAST_ROWS} rows and two classes, "
            f"and {name} has {describe_counts(outcome.counts)}."
        )
    if small := [level for level, count in outcome.counts.items() if count < _LEAST_IN_CLASS]:
        raise SutureError(
            f"A study needs {_LEAST_IN_CLASS} rows of each class, and {name} has fewer of {listed(small)}. "
            f"Join classes with {Setting('event')}, or leave their rows out with {Setting('where')}."
        )
