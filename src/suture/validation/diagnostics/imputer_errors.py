"""Imputation error of the model's own imputer, and of some quick imputers for comparison."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.labels import Labels
from suture.estimators.chain import Filling
from suture.estimators.fill_errors import WIDE, Effort, estimate_fill_errors, fill_hidden_cells
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.sampling.folds import sample_rows
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column
from suture.validation.fit_result import FitResult

QUICK, QUICK_IF_NARROW = ("mean", "normal", "knn", "kmeans"), ("svd",)
MOST_ROWS, MOST_TESTED_COLUMNS = 2_000, 40
_RANKING_EFFORT = Effort(rows=400, cells=2_000, columns=MOST_TESTED_COLUMNS)


@dataclass(frozen=True)
class FilledColumn:
    """A column's ``values`` with their gaps, the same ``filled``, and each row's patient."""

    column: Column
    values: Vector
    filled: Vector
    groups: Indices

    @property
    def known(self) -> Vector:
        return self.values[~np.isnan(self.values)]

    @property
    def known_in(self) -> Indices:
        return self.groups[~np.isnan(self.values)]

    @property
    def layers(self) -> list[tuple[Vector, Indices]]:
        """The known values and then the fills, each with their patients."""
        gaps = np.isnan(self.values)
        return [(self.known, self.known_in), (self.filled[gaps], self.groups[gaps])]


@dataclass(frozen=True)
class Fills:
    """``values`` is a bounded sample of the rows, and ``filled`` the same after the ``imputer`` in use.

    ``accuracy`` has that imputer's errors as `suture impute` states them, in the emptiest columns.
    ``ranking`` orders imputers by their error relative to mean or mode filling, if enough cells are known.
    ``groups`` numbers each sampled row's patient, and ``whole`` has every row.
    """

    imputer: str
    values: Matrix
    filled: Matrix
    groups: Indices
    accuracy: pd.DataFrame
    ranking: pd.DataFrame
    whole: Training
    labels: Labels


def study_fills(result: FitResult) -> Fills | None:
    """Measure and rank the imputers' errors. None for a table without gaps."""
    name, method = _imputer_in_use(result)
    table = _training(result, method)
    if not np.isnan(table.values).any():
        return None
    sample = table.take(sample_rows(len(table), MOST_ROWS, table.rng()))
    filled = _saved_filling(result, method, sample).transform(sample.values)
    accuracy = estimate_fill_errors(method, table, Effort(columns=MOST_TESTED_COLUMNS))
    ranking = _ranking({name: method}, sample)
    return Fills(name, sample.values, filled, sample.groups, accuracy, ranking, table, result.card.labels)


def _ranking(in_use: dict[str, ImputerMethod], table: Training) -> pd.DataFrame:
    names = QUICK + QUICK_IF_NARROW * (len(table.schema) <= WIDE)
    methods = {name: IMPUTERS.build(name) for name in names} | in_use
    cells, fills = fill_hidden_cells(list(methods.values()), table, _RANKING_EFFORT)
    errors = [cells.relative_error(each).interval(table.groups) for each in fills]
    ranking = pd.DataFrame(errors, pd.Index(methods, name="imputer"), ["error", "low", "high"])
    return ranking.dropna().sort_values("error").reset_index()


def _imputer_in_use(result: FitResult) -> tuple[str, ImputerMethod]:
    """The imputer that was named or chosen; else the normal model, on which the other methods draw."""
    name = result.model.chosen_["imputer"]
    method = result.model.plan().imputers[name]
    return ("normal", IMPUTERS.build("normal")) if method is None else (name, method)


def _training(result: FitResult, method: ImputerMethod) -> Training:
    """The rows as `suture impute` would see them, unless the method needs their outcome."""
    splits, schema = result.evaluation.trial, result.model.model_.inputs.schema
    values = encode(result.predictors, schema, warn=False)
    if method.uses_outcome:
        return Training.of_outcome(values, schema, result.seed, splits.outcome, splits.groups).classified()
    return Training.of(values, schema, result.seed, groups=splits.groups)


def _saved_filling(result: FitResult, method: ImputerMethod, table: Training) -> Filling:
    """The model's own imputer if it fills these very columns, and else the same method fitted on them."""
    state = result.model.model_
    for step in state.chain.steps:
        if isinstance(step, Filling) and step.schema == table.schema:
            return step
    return Filling(table.schema, state.normal if method == IMPUTERS.build("normal") else method.fit(table))
