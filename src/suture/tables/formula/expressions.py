"""Arithmetic on columns, as a tree that can hold only the listed operations."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from scipy import special

from suture.base.arrays import Level, Matrix, Vector
from suture.base.errors import SutureError, counted, listed, unknown_name
from suture.base.states import require, state
from suture.tables.cell_parsers.levels import as_bit
from suture.tables.matrix.schema import Column, Schema

Cells = Mapping[str, Vector]
"""Coded columns by name. Their shapes need only broadcast, so one column can hold many candidates a row."""

FUNCTIONS: dict[str, np.ufunc] = {
    "I": np.positive,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.absolute,
    "min": np.minimum,
    "max": np.maximum,
}
OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


class _IfElse:
    """`np.where`, which is no ufunc, with a ufunc's count of inputs."""

    nin = 3

    def __call__(self, condition: Any, then: Any, otherwise: Any) -> Any:
        return np.where(condition, then, otherwise)


# A published equation may use these too. No saved model holds one.
EQUATION_FUNCTIONS: dict[str, Any] = FUNCTIONS | {
    "expit": special.expit,
    "logit": special.logit,
    "pnorm": special.ndtr,
    "ifelse": _IfElse(),
}
_OPERATIONS = EQUATION_FUNCTIONS | OPERATORS
_ORDERINGS = ("<", "<=", ">", ">=")


@state("expression")
class Expression:
    """A "column" named by ``value``, a "constant" ``value``, or an operation on ``operands``."""

    operation: str
    operands: tuple["Expression", ...] = ()
    value: Level = 0

    def __post_init__(self) -> None:
        is_leaf = self.operation in ("column", "constant")
        require(is_leaf or self.operation in _OPERATIONS, "a formula holds an operation that is not allowed")
        require(
            len(self.operands) == (0 if is_leaf else _OPERATIONS[self.operation].nin)
            and all(isinstance(operand, Expression) for operand in self.operands),
            "an operation in a formula has the wrong operands",
        )

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls("column", value=name)

    @property
    def name(self) -> str | None:
        """The column's name, if this is a column and nothing more."""
        return str(self.value) if self.operation == "column" else None

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self._nodes() if node.name is not None))

    @property
    def matches(self) -> list[tuple[str, Level]]:
        """Each column that is tested for being equal to a constant, with that constant."""
        tests = (node.operands for node in self._nodes() if node.operation in ("==", "!="))
        return [
            (left.name, right.value) for left, right in tests if left.name and right.operation == "constant"
        ]

    @property
    def cuts(self) -> dict[str, list[float]]:
        """The numbers that each column is tested for being below or above."""
        found: dict[str, list[float]] = {}
        for pair in (node.operands for node in self._nodes() if node.operation in _ORDERINGS):
            for one, other in (pair, pair[::-1]):
                if one.name and other.operation == "constant" and not isinstance(other.value, str):
                    found.setdefault(one.name, []).append(other.value)
        return found

    def evaluate(self, cells: Cells, schema: Schema) -> Vector:
        """The value for rows without gaps. It is NaN or infinite where the arithmetic is undefined."""
        with np.errstate(all="ignore"):
            return self._evaluate(cells, lambda name: column_named(schema, name))

    def where_known(self, values: Matrix, schema: Schema, label: str) -> Vector:
        """The value for each row of a matrix, NaN where it lacks a column. Undefined values are refused."""
        cells = cells_of(values, schema)
        known = ~np.isnan([cells[column_named(schema, name).name] for name in self.columns]).any(axis=0)
        result = np.full(len(values), np.nan)
        result[known] = self.evaluate({name: cells[name][known] for name in self.columns}, schema)
        require_finite(result[known], label)
        return result

    def _evaluate(self, cells: Cells, column: Callable[[str], Column]) -> Any:
        if self.name is not None:
            return _numbers(cells[self.name], column(self.name))
        if self.operation == "constant":
            if isinstance(self.value, str):
                raise SutureError(
                    f"The text '{self.value}' can only be compared with a column of levels, "
                    f"as in I(stage == '{self.value}'). A column's name goes in backticks."
                )
            return float(self.value)
        left, right = self.operands[0], self.operands[-1]
        is_match = self.operation in ("==", "!=") and right.operation == "constant"
        is_level = right.operation == "constant" and isinstance(right.value, str)
        if is_match and left.name is not None and column(left.name).is_category:
            operands = [cells[left.name], level_code(column(left.name), right.value)]
        elif self.operation in _ORDERINGS and left.name and is_level and column(left.name).grades:
            ranks = np.argsort(column(left.name).grades)
            operands = [
                ranks[cells[left.name].astype(np.intp)],
                ranks[level_code(column(left.name), right.value)],
            ]
        else:
            operands = [operand._evaluate(cells, column) for operand in self.operands]
        return np.asarray(_OPERATIONS[self.operation](*operands), dtype=float)

    def _nodes(self) -> Iterator["Expression"]:
        yield self
        for operand in self.operands:
            yield from operand._nodes()


def cells_of(values: Matrix, schema: Schema) -> dict[str, Vector]:
    return dict(zip(schema.names, values.T, strict=True))


def column_named(schema: Schema, name: str) -> Column:
    for column in schema:
        if column.name == name:
            return column
    raise unknown_name("column", name, schema.names)


def has_text(column: Column) -> bool:
    return any(isinstance(level, str) for level in column.levels)


def is_yes_or_no(column: Column) -> bool:
    return len(column.levels) == 2 and {as_bit(str(level)) for level in column.levels} == {0, 1}


def level_code(column: Column, level: Level) -> int:
    """The code of a level, given as itself or as it is typed."""
    for code, known in enumerate(column.levels):
        if known == level or str(known) == str(level):
            return code
    if level in column.pooled:
        raise SutureError(f"The level '{level}' of '{column.name}' is too rare to model apart. Merge it.")
    raise unknown_name(f"'{column.name}' level", level, column.levels)


def require_finite(values: Vector, label: str) -> None:
    if faults := int((~np.isfinite(values)).sum()):
        raise SutureError(
            f"{label} is undefined for {counted(faults, 'value')}, as the logarithm of zero or a division "
            "by zero is. Correct them, leave them blank, or change the term, as in log(x + 1)."
        )


def _numbers(codes: Vector, column: Column) -> Vector:
    if not column.is_category:
        return codes
    if is_yes_or_no(column):
        return np.array([as_bit(str(level)) for level in column.levels])[codes.astype(np.intp)]
    if has_text(column):
        raise SutureError(
            f"Column '{column.name}' holds levels ({listed(column.levels, 3)}), so a formula cannot "
            f"calculate with it. To get 1 or 0, compare it with a level: ({column.name} == 'LEVEL')."
        )
    return np.array(column.levels, dtype=float)[codes.astype(np.intp)]
