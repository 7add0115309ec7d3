"""Penalised Cox regression whose slopes change with time, and whose penalties are learnt from the rows.

Each block of terms has a normal prior. Its variance is set by MacKay's evidence updates (Neural Computation
1992;4:415), so a block that says nothing, such as the trends where hazards are proportional, shrinks away.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.evidence import cholesky, posterior, updated
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.newton import minimise

_MOST_STEPS = 12
_LEAST_GAIN = 4.0  # In log likelihood. The step that is predicted to gain less is the last.


class Block(NamedTuple):
    """Some ``columns``, times the polynomial of this ``degree`` in time. ``variance`` is a first guess."""

    columns: range
    degree: int
    variance: float


def fit_varying_slopes(
    design: Matrix,
    blocks: Sequence[Block],
    target: Indices,
    loss: PartialLikelihood,
    weights: Vector,
    tests: Sequence[Indices],
) -> tuple[Matrix, list[Matrix]]:
    """The slopes, as columns by periods; and for each of ``tests``, the slopes without those rows.

    The latter are one Newton step from the former, which costs far less than fitting again.
    """
    blocks = sorted((block for block in blocks if block.columns), key=lambda block: block.degree)
    terms = _Terms.of(design, blocks, weights @ loss.observed(target))
    block_of = np.repeat(np.arange(len(blocks)), [len(block.columns) for block in blocks])
    first_guesses = np.array([block.variance for block in blocks])
    variances, coefficients = first_guesses[block_of], np.zeros(len(block_of))

    def penalised(variances: Vector, point: Vector) -> float:
        return loss.value(terms.scores(point), target, weights) + float(point @ (point / variances)) / 2

    for _ in range(_MOST_STEPS):
        by_score, expected = loss.gradient_hessian(terms.scores(coefficients), target, weights)
        gradient, information = terms.derivatives(by_score, expected)
        proposal, determined = posterior(information, information @ coefficients - gradient, variances)
        variances = updated(block_of, proposal**2, determined, first_guesses)[block_of]
        gradient += coefficients / variances
        step = cho_solve((cholesky(information, variances), True), gradient, check_finite=False)
        coefficients = _descend(coefficients, gradient, step, partial(penalised, variances))
        if gradient @ step / 2 < _LEAST_GAIN:
            break
    by_score = loss.gradient_hessian(terms.scores(coefficients), target, weights)[0]
    without = []
    for test in tests:
        own_gradient, own = terms.take(test).derivatives(by_score[test], expected[test])
        rest = cholesky(information - own, variances, information.diagonal())
        without.append(terms.slopes(coefficients + cho_solve((rest, True), own_gradient, check_finite=False)))
    return terms.slopes(coefficients), without


@dataclass(frozen=True)
class _Terms:
    """For each degree, its polynomial over the periods, and the ``columns`` and cells that it multiplies."""

    polynomials: Matrix
    columns: list[Indices]
    cells: list[Matrix]
    width: int

    @classmethod
    def of(cls, design: Matrix, blocks: Sequence[Block], events: Vector) -> "_Terms":
        degrees = range(blocks[-1].degree + 1)
        columns = [
            np.array([at for one in blocks if one.degree == degree for at in one.columns], dtype=np.int64)
            for degree in degrees
        ]
        centred = design - design.mean(axis=0)
        return cls(
            _polynomials(events)[degrees],
            columns,
            [centred.take(own, axis=1) for own in columns],
            design.shape[1],
        )

    def take(self, rows: Indices) -> "_Terms":
        return _Terms(self.polynomials, self.columns, [cells[rows] for cells in self.cells], self.width)

    @property
    def spans(self) -> list[slice]:
        ends = np.cumsum([0, *map(len, self.columns)]).tolist()
        return list(map(slice, ends, ends[1:]))

    def scores(self, coefficients: Vector) -> Matrix:
        singles = coefficients.astype(np.float32)
        return (
            np.column_stack(
                [cells @ singles[span] for cells, span in zip(self.cells, self.spans, strict=True)]
            )
            @ self.polynomials
        )

    def slopes(self, coefficients: Vector) -> Matrix:
        slopes = np.zeros((self.width, self.polynomials.shape[1]))
        for columns, span, polynomial in zip(self.columns, self.spans, self.polynomials, strict=True):
            slopes[columns] += np.outer(coefficients[span], polynomial)
        return slopes

    def derivatives(self, by_score: Matrix, expected: Matrix) -> tuple[Vector, Matrix]:
        """The gradient and the information, with each term centred on the rows at risk in each period."""
        spans, both = self.spans, np.hstack([by_score, expected]).astype(np.float32)
        sums = np.vstack(
            [
                cells.T @ both * np.tile(own, 2)
                for cells, own in zip(self.cells, self.polynomials, strict=True)
            ]
        )
        gradients, totals = np.split(sums, 2, axis=1)
        means = totals / (expected.sum(axis=0) + 1e-12)
        information = -means @ totals.T
        for first, second in combinations_with_replacement(range(len(spans)), 2):
            weights = (expected @ (self.polynomials[first] * self.polynomials[second])).astype(np.float32)[
                :, None
            ]
            if first == second:
                rooted = self.cells[first] * np.sqrt(weights)
                information[spans[first], spans[first]] += rooted.T @ rooted
            else:
                cross = self.cells[first].T @ (self.cells[second] * weights)
                information[spans[first], spans[second]] += cross
                information[spans[second], spans[first]] += cross.T
        return gradients.sum(axis=1) - means @ by_score.sum(axis=0), information


def _descend(start: Vector, gradient: Vector, step: Vector, value: Callable[[Vector], float]) -> Vector:
    """One Newton step, halved until it gains."""
    return minimise(
        lambda point: (value(point), lambda: (gradient, step)), start, most_steps=1, tolerance=_LEAST_GAIN
    )


def _polynomials(events: Vector) -> Matrix:
    """A constant, a line and a parabola in time, uncorrelated and of unit variance over the ``events``.

    Time is the logarithm of the share of events so far, since effects change fastest early on.
    """
    shares = (events + 1e-9) / (events + 1e-9).sum()
    polynomials = np.vander(np.log(shares.cumsum() - shares / 2 + 0.1), 3, increasing=True).T.copy()
    for degree in (1, 2):
        polynomials[degree] -= polynomials[:degree].T @ (
            polynomials[:degree] @ (shares * polynomials[degree])
        )
        spread = np.sqrt(shares @ polynomials[degree] ** 2)
        polynomials[degree] *= 1 / spread if spread > 1e-3 else 0
    # A period without events continues the last that had any.
    return polynomials[:, np.maximum.accumulate(np.where(events > 0, np.arange(len(events)), 0))]
