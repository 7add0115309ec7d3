"""Permutation importance and partial dependence, from each fold's model on its held-out rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.estimators.model import PredictionModel
from suture.metrics.estimates import Estimate
from suture.outcomes.continuous import EXPECTED
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column, Schema
from suture.validation.diagnostics.cohort import OTHER, level_patients, shown_levels
from suture.validation.diagnostics.curves import output_noun
from suture.validation.diagnostics.disclosure import inner_range
from suture.validation.diagnostics.grades import shown_steps, step_name
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut

_MOST_PERMUTED, _MOST_PLOTTED = 15, 6
_SCREENING_PREDICTIONS, _BACKGROUND_ROWS, _MOST_LEVELS = 2_400, 100, 6
_MOST_SCREENED = 200
_QUANTILES = (0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975)

_Change = Mapping[str, Vector | None]
"""The value that some columns are set to; None shuffles one."""


@dataclass(frozen=True)
class Effects:
    """``ranked`` holds every predictor, by how much it moves the predictions.

    ``importance`` is the rise in held-out log loss, or for a number the fall in R², when one of the leading
    predictors is permuted. ``shapes`` is the partial dependence: the mean of each class's risk, each step's
    or the prediction, when every row is given one value of a column.
    """

    ranked: list[str]
    importance: pd.DataFrame
    shapes: pd.DataFrame


@dataclass(frozen=True)
class _TestFold:
    """One fold's model and some of its test rows, which are in random order and may recur."""

    model: PredictionModel
    values: Matrix
    donors: Matrix
    rows: Indices

    def risks_with(self, changes: Sequence[_Change], most: int | None = None) -> np.ndarray:
        """The first rows' risks, or expected numbers, as they are, and then after each change."""
        places = {name: at for at, name in enumerate(self.model.inputs.schema.names)}
        copies = np.repeat(self.values[None, :most], len(changes) + 1, axis=0)
        for copy, change in zip(copies[1:], changes, strict=True):
            for name in change.keys() & places.keys():
                cells = change[name]
                copy[:, places[name]] = self.donors[:most, places[name]] if cells is None else cells
        return self.model.chain.expected(copies.reshape(-1, len(places))).reshape(*copies.shape[:2], -1)


def study_effects(result: FitResult) -> Effects:
    folds, schema = _test_folds(result), result.model.model_.inputs.schema
    ranked = _screened(folds, schema.names)
    importance = _permutation_importance(result, folds, ranked[:_MOST_PERMUTED])
    main = importance["column"][importance["rise"] > 0].tolist()[:_MOST_PLOTTED]
    columns = [schema[schema.names.index(name)] for name in main]
    return Effects(ranked, importance, _partial_dependence(result, folds, columns))


def _test_folds(result: FitResult) -> list[_TestFold]:
    """Sample 600 to 4,000 held-out rows in all. A small table's rows recur, with different donors."""
    splits, rng, frame = result.evaluation.trial, np.random.default_rng(result.seed), result.frame
    tests = [fold.test[splits.outcome.known[fold.test]] for fold in splits.folds if fold.repeat == 0]
    wanted, known, folds = np.clip(len(splits.rows) // 5, 600, 4_000), sum(map(len, tests)), []
    for fitted, test in zip(result.evaluation.models, tests, strict=True):
        if len(test):
            rows = np.resize(rng.permutation(test), int(np.ceil(wanted * len(test) / known)))
            both = frame.iloc[splits.rows[np.append(rows, rng.choice(test, len(rows)))]]
            values, donors = np.split(encode(both, fitted.model_.inputs.schema, warn=False), 2)
            folds.append(_TestFold(fitted.model_, values, donors, rows))
    return folds


def _screened(folds: list[_TestFold], names: list[str]) -> list[str]:
    """Rank columns by how far permuting them moves the risks. Not using the outcome avoids selection bias.

    A wide table's columns are first shuffled in blocks, and only the leading blocks are then taken apart.
    """
    if len(names) <= _MOST_PERMUTED:
        return names
    size = -(-len(names) // _MOST_SCREENED)
    blocks = [names[start : start + size] for start in range(0, len(names), size)]
    most, divergence = max(_SCREENING_PREDICTIONS // len(blocks), 20) // len(folds) + 1, np.zeros(len(blocks))
    for fold in folds:
        risks = fold.risks_with([dict.fromkeys(block) for block in blocks], most)
        scores = np.log(risks) if fold.model.kind.has_classes else risks
        divergence += ((risks[1:] - risks[0]) * (scores[1:] - scores[0])).sum(axis=(1, 2))
    ranked = [name for at in np.argsort(-divergence, kind="stable") for name in blocks[at]]
    return ranked if size == 1 else _screened(folds, ranked[:_MOST_SCREENED]) + ranked[_MOST_SCREENED:]


def _permutation_importance(result: FitResult, folds: list[_TestFold], names: list[str]) -> pd.DataFrame:
    splits, rows = result.evaluation.trial, np.concatenate([fold.rows for fold in folds])
    risks = np.concatenate([fold.risks_with([{name: None} for name in names]) for fold in folds], axis=1)
    weights = result.evaluation.scored.weights[0][np.cumsum(splits.tested)[rows] - 1]
    observed = splits.outcome.target[rows]
    if splits.outcome.kind.has_classes:
        losses, unit = -np.log(risks[:, np.arange(len(rows)), observed]), weights
    else:
        losses = (risks[:, :, EXPECTED] - observed) ** 2
        unit = weights * (observed - np.average(observed, weights=weights)) ** 2
    rises = [
        (name, *Estimate.ratio(weights * (loss - losses[0]), unit, "plain").interval(splits.groups[rows]))
        for name, loss in zip(names, losses[1:], strict=True)
    ]
    table = pd.DataFrame(rises, columns=["column", "rise", "low", "high"])
    is_used = np.abs(risks[1:] - risks[0]).max(axis=(1, 2)) > 1e-9 * np.abs(risks[0]).max()
    return table[is_used].sort_values("rise", ascending=False, ignore_index=True)


def _partial_dependence(result: FitResult, folds: list[_TestFold], columns: list[Column]) -> pd.DataFrame:
    predictors, groups, lines = (
        result.predictors,
        result.evaluation.trial.patients,
        _lines(result.evaluation.scored),
    )
    points = [(column, value) for column in columns for value in _grid(predictors, column, groups)]
    total, count = 0.0, 0.0
    weights = np.zeros(len(groups))
    weights[result.evaluation.trial.tested] = result.evaluation.scored.weights[0]
    for fold in folds:
        own = {column.name: column for column in fold.model.inputs.schema}
        changes = [{column.name: _coded(value, own.get(column.name, column))} for column, value in points]
        most = _BACKGROUND_ROWS // len(folds) + 1
        total = total + weights[fold.rows[:most]] @ fold.risks_with(changes, most)[1:]
        count += weights[fold.rows[:most]].sum()
    rows = [
        (column.name, str(value) if column.is_category else value, name, means[outputs].sum())
        for (column, value), means in zip(points, np.divide(total, count), strict=True)
        for name, outputs in lines.items()
    ]
    kind = result.card.kind
    line = "step" if kind.is_ordered else "class" if kind.has_classes else "outcome"
    return pd.DataFrame(rows, columns=["column", "value", line, output_noun(kind)])


def _lines(held_out: HeldOut) -> dict[str, slice]:
    """The outputs whose sum each line of an effect shows."""
    kind = held_out.outcome.kind
    if kind.is_ordered:
        return {step_name(step): slice(grade, None) for grade, step in shown_steps(held_out).items()}
    names = kind.classes if kind.has_classes else [kind.target]
    return {str(names[output]): slice(output, output + 1) for output in kind.headline}


def _grid(frame: pd.DataFrame, column: Column, groups: Indices) -> list[object]:
    """A category's common levels, or a number's quantiles short of the most extreme patients."""
    cells = encode(frame, Schema((column,)), warn=False)[:, 0]
    if column.is_category:
        named = shown_levels(column, level_patients(cells, column, groups), _MOST_LEVELS)
        return [column.levels[codes[0]] for name, codes in named.items() if name != OTHER]
    is_known = ~np.isnan(cells)
    low, high = inner_range(cells[is_known], groups[is_known])
    if not low < high:
        return []
    return np.unique(np.quantile(cells[is_known], _QUANTILES, method="nearest").clip(low, high)).tolist()


def _coded(value: object, column: Column) -> Vector:
    if not column.is_category:
        return np.array([value], dtype=float)
    return encode(pd.DataFrame({column.name: [value]}), Schema((column,)), warn=False)[0]
