"""How well the gaps are filled: by the model's own imputer, and by the quick ones beside it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.analysis.compare.fill_scores import HiddenCells
from suture.analysis.fit_result import FitResult
from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.estimators.chain import Filling
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers import IMPUTERS
from suture.sampling.folds import sample_rows
from suture.sampling.hiding import hide_like_gaps
from suture.tables.encoding import encode

QUICK, QUICK_IF_NARROW = ("mean", "normal", "knn", "kmeans"), ("svd",)
MOST_ROWS, MOST_COLUMNS = 2_000, 40
_TESTED_ROWS, _MOST_FOLDS, _HIDDEN_CELLS, _WIDE = 400, 3, 4_000, 100


@dataclass(frozen=True)
class Fills:
    """``values`` is a bounded sample of the rows, and ``filled`` the same after the ``imputer`` in use.

    ``accuracy`` has that imputer's error in each of the emptiest columns, and ``league`` each imputer's error
    as a share of mean or mode filling's. Both are empty where too few cells are known to test on.
    """

    imputer: str
    values: Matrix
    filled: Matrix
    accuracy: pd.DataFrame
    league: pd.DataFrame


def study_fills(result: FitResult) -> Fills | None:
    """None for a table without gaps."""
    name, method = _imputer_in_use(result)
    table = _training(result, method)
    if not np.isnan(table.values).any():
        return None
    filled = _saved_filling(result, method, table).transform(table.values)
    quick = QUICK + QUICK_IF_NARROW * (len(table.schema) <= _WIDE)
    methods = {each: IMPUTERS.build(each) for each in quick} | {name: method}
    cells, guesses = _fill_hidden_cells(table, methods)
    if cells is None:
        return Fills(name, table.values, filled, pd.DataFrame(), pd.DataFrame())
    accuracy = pd.DataFrame(cells.by_column(guesses[name], guesses["mean"]))
    league = pd.DataFrame(
        [(each, *cells.error(guesses[each], guesses["mean"]).interval(table.groups)) for each in methods],
        columns=["imputer", "error", "low", "high"],
    )
    accuracy = accuracy[["column", "kind", "cells", "error", "mean_fill_error"]]
    return Fills(
        name, table.values, filled, accuracy, league.sort_values("error", ignore_index=True).dropna()
    )


def _imputer_in_use(result: FitResult) -> tuple[str, ImputerMethod]:
    """The imputer that was named or chosen; else the normal model, on which the other methods draw."""
    name = result.model.chosen_["imputer"]
    method = result.model.plan().imputers[name]
    return ("normal", IMPUTERS.build("normal")) if method is None else (name, method)


def _training(result: FitResult, method: ImputerMethod) -> Training:
    """A sample of the rows. Censored ones are left out only for a method that needs the outcome."""
    trial, schema = result.evaluation.trial, result.model.model_.inputs.schema
    usable = np.flatnonzero(trial.outcome.known | (not method.uses_outcome))
    rows = usable[sample_rows(len(usable), MOST_ROWS, np.random.default_rng(result.seed))]
    values = encode(result.predictors.iloc[rows], schema, warn=False)
    labels = np.maximum(trial.outcome.labels[rows], 0)
    return Training.of(values, schema, result.seed, labels, trial.groups[rows])


def _saved_filling(result: FitResult, method: ImputerMethod, table: Training) -> Filling:
    state = result.model.model_
    for step in state.chain.steps:
        if isinstance(step, Filling) and step.schema == table.schema:
            return step
    return Filling(table.schema, state.normal if method == IMPUTERS.build("normal") else method.fit(table))


def _fill_hidden_cells(
    table: Training, methods: dict[str, ImputerMethod]
) -> tuple[HiddenCells | None, dict[str, Vector]]:
    """Fit each method on part of the rows, and fill known cells hidden in the others: one batch a fold."""
    missing = np.isnan(table.values)
    emptiest = np.argsort(-missing.sum(axis=0), kind="stable")[: min(missing.any(axis=0).sum(), MOST_COLUMNS)]
    folds = table.inner_splits()
    wanted = _TESTED_ROWS if len(table.schema) <= _WIDE else _TESTED_ROWS / 4  # Each fit is dear when wide.
    folds = folds[: min(int(np.ceil(len(folds) * wanted / len(table))), _MOST_FOLDS)]
    rows, asked, guesses = [], [], {name: list[Vector]() for name in methods}
    for train, test in folds:
        tested, hidden, scored = _holes(table, test, emptiest, _HIDDEN_CELLS // len(folds) // len(emptiest))
        if len(tested):
            holed, training = np.where(hidden, np.nan, table.values[tested]), table.take(train)
            for name, method in methods.items():
                guesses[name].append(Filling(table.schema, method.fit(training)).transform(holed)[scored])
            rows.append(tested)
            asked.append(scored)
    if not rows:
        return None, {}
    cells = HiddenCells(table, np.concatenate(rows), np.vstack(asked))
    return cells, {name: np.concatenate(parts) for name, parts in guesses.items()}


def _holes(table: Training, test: Indices, columns: Indices, most: int) -> tuple[Indices, Mask, Mask]:
    """Rows, the cells to hide in them, and the one cell to score in each. The rest go with that gap."""
    missing, rng = np.isnan(table.values), table.rng(int(test[0]))
    rows, hidden = [], []
    for column in columns.tolist():
        known = test[~missing[test, column]]
        rows.append(known[sample_rows(len(known), most, rng)])
        hidden.append(hide_like_gaps(missing, rows[-1], column, rng))
    scored = np.repeat(columns, [len(part) for part in rows])[:, None] == np.arange(len(table.schema))
    return np.concatenate(rows), np.vstack(hidden), scored
