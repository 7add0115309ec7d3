"""The default imputer: one pass that does the work of several rounds of chained forests."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.base.parallel import in_chunks, parallel_map
from suture.base.states import require, require_array, state
from suture.engines.coding import Coding, median_grade
from suture.engines.conditioning import Conditioned
from suture.engines.kernels import Singles
from suture.engines.normal import NormalModel
from suture.engines.trees.flat import Trees
from suture.engines.trees.forest import fit_forest
from suture.methods.contracts import ImputerMethod, Training
from suture.tables.matrix.schema import Column

_INPUTS = 32
_FEWEST_TREES, _MOST_TREES = 48, 96  # A column with few values gets more trees, which are cheap there.
_ROWS_A_TREE = 2_000
_ROWS_A_COLUMN = 6_000
_MOST_ROWS = 20_000
_MOST_COVARIANCES = 30_000_000


@state("blend-target")
class _Target:
    """A column as the trees and the blend see it: a bounded number from 0 to 1, or its levels' shares."""

    low: float
    high: float
    levels: int

    @classmethod
    def of(cls, seen: Vector, column: Column, spread: float) -> "_Target":
        if column.is_category:
            return cls(0.0, 1.0, len(column.levels))
        # Clip far outside the bulk: that catches a mistyped value, but rarely a truly skewed one.
        low, high = np.quantile(seen, [0.05, 0.95], method="nearest")
        reach = 3 * max(high - low, spread)
        low, high = np.clip([low - reach, high + reach], column.low, column.high).tolist()
        return cls(low, high, 0)

    def of_values(self, values: Vector) -> Matrix:
        if self.levels > 2:
            return np.eye(self.levels)[values.astype(int)]
        return self.of_guesses(values[:, None])

    def of_guesses(self, guesses: Matrix) -> Matrix:
        scaled = (np.clip(guesses, self.low, self.high) - self.low) / (self.high - self.low or 1.0)
        return np.pad(scaled, ((0, 0), (0, self.levels - scaled.shape[1]))) if self.levels > 2 else scaled


@state("blend-column")
class _ColumnModel:
    """Moves ``mean`` towards the linear guess and towards the trees, by ``weights``.

    ``inputs`` index the filled features, then the columns' gap indicators, and then the scales' expected
    grades. ``worth`` discounts a code that stands for several rare levels. If it ``corrects``, the trees give
    the linear guess's error. A scale has its ``grades``, and is given its median.
    """

    target: _Target
    inputs: Indices
    trees: Trees
    mean: Vector
    weights: Vector
    worth: Vector
    corrects: bool = False
    grades: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        require_array(self.inputs, np.int64, self.trees.inputs)
        require_array(self.mean, np.float64, self.trees.outputs)

    def guess(self, features: Singles, linear: Matrix) -> Vector:
        linear, trees = self.target.of_guesses(linear), self.trees.predict(features[:, self.inputs])
        parts = linear, trees + linear if self.corrects else trees
        blend = self.mean + sum(
            weight * (part - self.mean) for weight, part in zip(self.weights, parts, strict=True)
        )
        if not self.target.levels:
            return self.target.low + blend[:, 0] * (self.target.high - self.target.low)
        if self.grades:
            return median_grade(blend, self.grades)
        shares = blend if self.target.levels > 2 else np.hstack([1 - blend, blend])
        return (shares[:, : self.target.levels] * self.worth).argmax(axis=1).astype(float)


@state("blend")
class BlendModel:
    """A column too rarely seen to learn from has no model, and takes the normal model's guess."""

    normal: NormalModel
    columns: tuple[_ColumnModel | None, ...]

    def __post_init__(self) -> None:
        require(len(self.columns) + 1 == len(self.normal.coding.starts), "a column lacks its model")

    def fill(self, values: Matrix) -> Matrix:
        return in_chunks(lambda chunk: self.fill_columns(chunk, range(len(self.columns))), values)

    def fill_columns(self, values: Matrix, columns: Iterable[int]) -> Matrix:
        coding, missing, filled = self.normal.coding, np.isnan(values), self.normal.features(values)
        guesses, features = coding.collapse(filled), _tree_inputs(coding, filled, missing)
        for column in columns:
            rows, model = np.flatnonzero(missing[:, column]), self.columns[column]
            if len(rows) and model is not None:
                block = coding.block(column)
                linear = coding.unscale(filled[rows, block], block)
                guesses[rows, column] = model.guess(features[rows], linear)
        return guesses


@dataclass(frozen=True)
class Blend(ImputerMethod):
    """A normal model's guess, blended with randomised trees that start from it.

    For each column the table is refilled as if that column were unknown, so that its own values stay out of
    the trees' inputs. The blend is fitted on rows that the trees did not see. It learns from at most 20,000
    rows.
    """

    def fit(self, training: Training) -> BlendModel:
        shared = SharedData.of(training, training.normal_model())
        columns = parallel_map(shared.fit_column, range(len(training.schema)), "Learning each column")
        return BlendModel(shared.normal, tuple(columns))


@dataclass(frozen=True)
class SharedData:
    """The data for every column's model: a shuffled sample of rows, and how related the features are."""

    training: Training
    normal: NormalModel
    values: Matrix
    missing: Mask
    rows: Conditioned
    closeness: Matrix
    patient_shares: Vector

    @classmethod
    def of(cls, training: Training, normal: NormalModel) -> "SharedData":
        order = training.rng().permutation(len(training))[:_MOST_ROWS]
        values = training.values[order]
        features = normal.coding.expand(values)
        affordable = np.searchsorted(np.cumsum(np.isnan(features).sum(axis=1) ** 2), _MOST_COVARIANCES) + 1
        values, features = values[:affordable], features[:affordable]
        distribution = normal.distribution
        closeness = _correlations(distribution.covariance) + _correlations(distribution.precision)
        return cls(
            training,
            normal,
            values,
            np.isnan(values),
            distribution.given(features),
            closeness,
            training.patient_shares[order],
        )

    def fit_column(
        self, position: int, corrects: bool = False, firsts: Mask | None = None
    ) -> _ColumnModel | None:
        """The trees may correct the linear guess, and learn only from the patients' ``firsts`` rows."""
        column, coding = self.training.schema[position], self.normal.coding
        known, block = np.flatnonzero(~self.missing[:, position]), coding.block(position)
        share_known, shares = len(known) / len(self.values), self.patient_shares
        if firsts is not None:
            known, shares = known[firsts[known]], np.ones(len(shares))
        if shares[known].sum() < 3:
            return None
        rows = known[:_ROWS_A_COLUMN]
        seen, missing = self.values[rows, position], self.missing[rows]
        refilled = self.normal.refill_unseen(self.rows, block, rows, share_known)
        inputs = self._inputs(block, rows, missing)
        target = _Target.of(seen, column, coding.spread[block.start])
        truth = target.of_values(seen)
        scored = min(len(rows), _ROWS_A_TREE)
        linear = target.of_guesses(coding.unscale(refilled[:, block], block))
        # An error has less signal than its column, so its trees search more rows and inputs.
        sampled, share = (0.85, 1.0) if corrects else (0.7, 0.6)
        corrects = corrects and target.levels <= 2
        start = linear if corrects else np.zeros_like(linear)
        trees, unseen = fit_forest(
            _tree_inputs(coding, refilled, missing)[:, inputs],
            seen if target.levels > 2 else (truth - start)[:, 0],
            self.training.rng(position),
            classes=target.levels,
            patient_shares=shares[rows],
            trees=int(np.clip(40_000 // len(rows), _FEWEST_TREES, _MOST_TREES)),
            sample=min(int(sampled * len(rows)), _ROWS_A_TREE),
            share=share,
            scored=scored,
        )
        mean = truth.mean(axis=0)
        parts = [part - mean for part in (linear[:scored], start[:scored] + unseen, truth[:scored])]
        if column.grades:
            parts = [part[:, column.grades].cumsum(axis=1) for part in parts]
        weights = _blend_weights(*parts)
        worth = np.ones(target.levels)
        worth[-1:] /= 1 + len(column.pooled)
        return _ColumnModel(target, inputs, trees, mean, weights, worth, corrects, column.grades)

    def _inputs(self, block: slice, rows: Indices, missing: Mask) -> Indices:
        """The column's own linear guess, its closest features, and the gaps that clearly bear on it."""
        closeness = self.closeness[block].max(axis=0)
        closeness[block] = np.inf
        own = self.rows.filled[rows, block]
        spreads = np.outer(missing.std(axis=0), own.std(axis=0)) + 1e-12
        gap_correlation = (np.abs(missing.T @ (own - own.mean(axis=0))) / len(rows) / spreads).max(axis=1)
        relevance = np.concatenate(
            [closeness, np.where(gap_correlation > 3.5 / np.sqrt(len(rows)), 2 * gap_correlation, -1)]
        )
        ranked = np.argsort(-relevance, kind="stable")[: _INPUTS - 1 + block.stop - block.start]
        chosen, coding = ranked[relevance[ranked] >= 0], self.normal.coding
        sources = coding.source[chosen[chosen < coding.width]]
        scales = np.flatnonzero(np.isin([column for column, _ in coding.scales], sources))
        return np.r_[chosen, len(relevance) + scales]


def _tree_inputs(coding: Coding, features: Matrix, missing: Mask) -> Singles:
    return np.hstack([features, missing, coding.expected_grades(features)], dtype=np.float32)


def _correlations(covariance: Matrix) -> Matrix:
    spread = np.sqrt(np.diag(covariance))
    return np.abs(covariance) / np.outer(spread, spread)


def _blend_weights(linear: Matrix, trees: Matrix, truth: Matrix) -> Vector:
    """Non-negative least squares, drawn firmly towards equal weights and gently towards a sum of 1."""
    from scipy.optimize import nnls

    design, wanted = np.nan_to_num(np.column_stack([linear.ravel(), trees.ravel()])), truth.ravel()
    error = np.sqrt(np.mean((wanted - design.mean(axis=1)) ** 2)) + 1e-12
    prior = error * np.array([[3, -3], [1, 1]])
    return nnls(np.vstack([design, prior]), np.append(wanted, [0, error]))[0]
