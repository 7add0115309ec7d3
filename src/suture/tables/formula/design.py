"""The right side of a formula, fixed on a table, so that it gives the same design matrix ever after."""

from functools import reduce
from itertools import product
from typing import Any

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.errors import SutureError
from suture.base.states import require, state
from suture.tables.formula.bases import Basis, Levels, Powers, Spline, learn_basis
from suture.tables.formula.expressions import Cells, cells_of, require_finite
from suture.tables.formula.parsing import Formula
from suture.tables.matrix.schema import Schema

MOST_COEFFICIENTS = 500


@state("formula-term")
class Term:
    """Every product of one column from each basis."""

    bases: tuple[Basis, ...]

    def __post_init__(self) -> None:
        require(self.bases and all(isinstance(basis, Basis) for basis in self.bases), "a term has no basis")

    @property
    def label(self) -> str:
        return ":".join(basis.label for basis in self.bases)

    @property
    def columns(self) -> set[str]:
        return {name for basis in self.bases for name in basis.expression.columns}

    @property
    def names(self) -> list[str]:
        return [":".join(parts) for parts in product(*(basis.names() for basis in self.bases))]

    @property
    def width(self) -> int:
        return int(np.prod([len(basis.names()) for basis in self.bases], dtype=float))

    @property
    def is_plain(self) -> bool:
        """Whether the term is one column as it stands: no interaction, curve or transformation."""
        first = self.bases[0]
        is_straight = isinstance(first, Levels) or (isinstance(first, Powers) and first.degree == 1)
        return len(self.bases) == 1 and is_straight and first.expression.name is not None

    def expand(self, cells: Cells, schema: Schema) -> Matrix:
        return reduce(_products, (basis.expand(cells, schema) for basis in self.bases))

    def by_hand(self, coefficients: Vector) -> list[tuple[float, str]]:
        """The term as a sum of multiples of pieces that need only a calculator."""
        pieces = product(*(basis.by_hand() for basis in self.bases))
        shares: list[Any] = [_pieces_by_columns(basis) for basis in self.bases]
        multiples = reduce(np.kron, shares) @ coefficients
        return [
            (float(multiple), " * ".join(parts)) for multiple, parts in zip(multiples, pieces, strict=True)
        ]


@state("formula-design")
class Design:
    """The terms of a model. The intercept is not among them."""

    terms: tuple[Term, ...]

    @property
    def names(self) -> list[str]:
        return [name for term in self.terms for name in term.names]

    @property
    def blocks(self) -> list[slice]:
        """The columns of the design matrix that each term owns."""
        stops = np.cumsum([term.width for term in self.terms]).tolist()
        return [slice(start, stop) for start, stop in zip([0, *stops], stops, strict=False)]

    def matrix(self, values: Matrix, schema: Schema) -> Matrix:
        """The design matrix of rows that have every column of the formula."""
        cells = cells_of(values, schema)
        blocks = [term.expand(cells, schema) for term in self.terms]
        for term, block in zip(self.terms, blocks, strict=True):
            require_finite(block.sum(axis=1), term.label)
        return np.hstack(blocks)


def learn_design(formula: Formula, values: Matrix, schema: Schema) -> Design:
    """Fix levels, knots and centres on the observed cells. Each column in ``C()`` must be a category.

    Levels come in their declared order, or else sorted. As in R, a category drops
    its first level wherever the term without that category is in the model too.
    """
    if formula.offset:
        raise SutureError(
            f"This model cannot take offset({formula.offset.label}), which belongs to a Poisson model of "
            "counts in `suture pool`. Remove it, or make it a predictor."
        )
    learned = {factor: learn_basis(factor, values, schema) for factor in formula.factors}
    present = {frozenset(), *(frozenset(learned[factor] for factor in term) for term in formula.terms)}
    terms = []
    for factors in formula.terms:
        bases = [learned[factor] for factor in factors]
        coded = [_contrasts(basis) if frozenset(bases) - {basis} in present else basis for basis in bases]
        terms.append(Term(tuple(coded)))
    if (width := sum(term.width for term in terms)) > MOST_COEFFICIENTS:
        raise SutureError(
            f"The formula has {width:,} coefficients, and the limit is {MOST_COEFFICIENTS}. "
            "Merge levels, or remove interactions."
        )
    return Design(tuple(dict.fromkeys(terms)))


def standardise(matrix: Matrix) -> tuple[Matrix, Matrix]:
    """An intercept and standardised columns, and what takes their coefficients to original units."""
    centre = matrix.mean(axis=0)
    reach = np.ptp(matrix, axis=0)
    reach[reach <= 1e-12 * np.abs(centre)] = np.inf  # A constant column becomes zeros.
    scaled = (matrix - centre) / reach  # Before squaring, which could overflow.
    deviation = np.where(np.isfinite(reach), scaled.std(axis=0), 1.0)
    back = np.diag([1.0, *(1 / (reach * deviation))])
    back[0, 1:] = -centre / (reach * deviation)
    return np.column_stack([np.ones(len(matrix)), scaled / deviation]), back


def redundant(standardised: Matrix) -> Mask:
    """The columns that those before them determine."""
    left = standardised.T @ standardised / len(standardised)
    found = np.zeros(len(left), dtype=bool)
    for column in range(len(left)):
        found[column] = left[column, column] < 1e-11
        if not found[column]:
            left -= np.outer(left[column], left[column] / left[column, column])
    return found


def whitening(standardised: Matrix) -> Matrix:
    """What makes columns uncorrelated and of unit variance, each from itself and those before it."""
    return np.linalg.inv(np.linalg.cholesky(standardised.T @ standardised / len(standardised))).T


def _contrasts(basis: Basis) -> Basis:
    if isinstance(basis, Levels):
        return Levels(basis.label, basis.expression, basis.codes[1:], basis.levels[1:], basis.levels[0])
    return basis


def _products(left: Matrix, right: Matrix) -> Matrix:
    products = left[..., :, None] * right[..., None, :]
    return products.reshape(*products.shape[:-2], left.shape[-1] * right.shape[-1])


def _pieces_by_columns(basis: Basis) -> Matrix:
    shares = np.eye(len(basis.by_hand()), len(basis.names()))
    if isinstance(basis, Spline):
        shares[1:, 1:] = basis.mixture
    return shares
