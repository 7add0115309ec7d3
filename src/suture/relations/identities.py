"""A column that is a sum or a product of others, such as a total, a BMI or a quantity in other units."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.states import require, state
from suture.relations.bounds import Bounds
from suture.tables.matrix.schema import Schema

_POWERS = {1.0: "{}", 2.0: "{}²", 3.0: "{}³", 0.5: "√{}", 1 / 3: "∛{}"}
_HEIGHT = re.compile(r"height|length|stature|^ht|taille|talla", re.IGNORECASE)


@state("identity")
class Identity:
    """The first column is ``constant + Σ weight * reading`` of the rest; in a product, so are the logarithms.

    A number reads as itself. A yes/no reads as one of its two ``readings``, by its code.
    """

    columns: tuple[int, ...]
    weights: tuple[float, ...]
    constant: float
    is_product: bool
    readings: tuple[tuple[float, float], ...]

    def __post_init__(self) -> None:
        require(len(self.columns) == len(self.weights) + 1 == len(self.readings), "a term lacks its weight")

    @property
    def derived(self) -> int:
        return self.columns[0]

    @cached_property
    def linear_form(self) -> tuple[Vector, float]:
        """The slopes and the total in ``slopes @ scaled(cells) = total``."""
        weights, (zero, one) = np.array([-1, *self.weights]), np.array(self.readings).T
        return weights * (one - zero), float(-self.constant - weights @ zero)

    def scaled(self, cells: Matrix) -> Matrix:
        """The cells on the scale on which they add up. A zero in a product is all but minus infinity."""
        return np.where(cells == 0, -1e5, np.log(cells + (cells == 0))) if self.is_product else cells

    def unscaled(self, scaled: Matrix) -> Matrix:
        return np.exp(scaled) if self.is_product else scaled

    def solve(self, column: int, others: Sequence[Vector]) -> Vector:
        (slopes, total), at = self.linear_form, self.columns.index(column)
        with np.errstate(all="ignore"):
            terms = (
                slope * self.scaled(own) for slope, own in zip(np.delete(slopes, at), others, strict=True)
            )
            return self.unscaled(sum(terms, np.array(-total)) / -slopes[at])

    def narrow(self, bounds: Bounds) -> None:
        low, high = bounds.stacked(self.columns)
        is_open = low < high
        blanks = is_open.sum(axis=0)
        if self.is_product and (is_zero := high == 0).any():
            self._pass_zeros(bounds, is_zero, low == 0)
            blanks[is_zero.any(axis=0)] = 0
        if (blanks == 1).any():
            values = self._limits(low, low)[0]
            for at, column in enumerate(self.columns):
                grid = bounds.grids[column]
                is_possible = np.abs(values[at].clip(grid.floor, grid.ceiling) - values[at]) <= grid.step / 2
                calculated = grid.nearest(values[at].clip(grid.floor, grid.ceiling))
                bounds.fix(column, (blanks == 1) & is_possible, calculated)
        if (blanks > 1).any():
            rounding = 0.499 * bounds.grids[self.derived].step
            low[0], high[0] = low[0] - rounding, high[0] + rounding
            least, most = self._limits(low.clip(0) if self.is_product else low, high)
            least[0], most[0] = least[0] - rounding, most[0] + rounding
            least[:, blanks < 2] = most[:, blanks < 2] = np.nan
            for at, column in enumerate(self.columns):
                bounds.restrict(column, least[at], most[at])

    def _pass_zeros(self, bounds: Bounds, is_zero: Mask, may_be_zero: Mask) -> None:
        """A product is zero if and only if a factor is. That says nothing of the other factors."""
        factors = [
            at
            for at, power in enumerate(self.weights, 1)
            if power > 0 and bounds.grids[self.columns[at]].low == 0
        ]
        bounds.fix(self.derived, is_zero[factors].sum(axis=0) > 0, 0.0)
        for at in factors:
            bounds.fix(
                self.columns[at], is_zero[0] & may_be_zero[at] & (may_be_zero[factors].sum(axis=0) == 1), 0.0
            )

    def _limits(self, low: Matrix, high: Matrix) -> tuple[Matrix, Matrix]:
        """Each column's least and greatest value, given the bounds of the others."""
        slopes, total = self.linear_form
        ends = slopes[:, None] * self.scaled(np.array([low, high]))
        least, most = ends.min(axis=0), ends.max(axis=0)
        others = 1 - np.eye(len(slopes))
        limits = self.unscaled(
            (total - np.array([_sums(others, least), _sums(others, most)])) / slopes[:, None]
        )
        return limits.min(axis=0), limits.max(axis=0)

    def describe(self, schema: Schema) -> str:
        derived, *names = (schema[column].name for column in self.columns)
        terms = sorted(zip(self.weights, names, strict=True), key=lambda term: term[0] < 0)
        if self.is_product:
            return f"{derived} = {_product(self.constant, terms)}"
        if len(terms) > 1 and set(self.weights) == {-1}:
            return f"{' + '.join([*names, derived])} = {_number(self.constant)}"
        return f"{derived} = {_sum(self.constant, terms)}"


def _sums(others: Matrix, terms: Matrix) -> Matrix:
    """For each term the sum of the others. Subtracting it from the whole would lose digits."""
    return np.einsum("ij,jr->ir", others, terms)


def _number(value: float) -> str:
    return f"{value:,.6g}".replace("-", "−")


def _times(factor: float, text: str) -> str:
    """A multiple of something, as a decimal, a fraction or a divisor: whichever takes the fewest digits."""
    ratio = Fraction(factor).limit_denominator(12)
    forms = [(factor, 1.0), (ratio.numerator, ratio.denominator), (1.0, 1 / factor)]
    written = [
        f"{_number(above)} × " * (above != 1) + text + f" / {_number(below)}" * (below != 1)
        for above, below in forms
        if np.isclose(above / below, factor, rtol=1e-9, atol=0)
    ]
    return min(written, key=lambda form: sum(map(str.isdigit, form)))


def _sum(constant: float, terms: list[tuple[float, str]]) -> str:
    if len(terms) > 1 and len({weight for weight, _ in terms}) == 1 and abs(terms[0][0]) != 1:
        terms = [(terms[0][0], f"({' + '.join(name for _, name in terms)})")]
    parts = [(weight > 0, _times(abs(weight), name)) for weight, name in terms]
    parts += [(constant > 0, _number(abs(constant)))] * bool(constant)
    parts.sort(key=lambda part: not (part[0] or terms[0][0] > 0))
    return " ".join(f"{'+' if is_added else '−'} {text}" for is_added, text in parts).removeprefix("+ ")


def _product(log_constant: float, terms: list[tuple[float, str]]) -> str:
    def raised(power: float, name: str) -> str:
        return _POWERS[power].format(name) if power in _POWERS else f"{name}^{_number(power)}"

    above = " × ".join(raised(power, name) for power, name in terms if power > 0)
    below = "".join(f" / {raised(-power, name)}" for power, name in terms if power < 0)
    heights = [name for power, name in terms if power == -2 and _HEIGHT.search(name)]
    if abs(log_constant) > 600:
        return f"e^{_number(log_constant)}" + f" × {above}" * bool(above) + below
    constant = float(f"{np.exp(log_constant):.11e}")
    if above and heights and constant == 10_000:
        return f"{above}{below} ({heights[0]} in cm)"
    return _times(constant, above + below) if above else _number(constant) + below
