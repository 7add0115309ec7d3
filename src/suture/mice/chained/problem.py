"""What is to be imputed, and the analysis that the imputations must suit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from suture.base.arrays import Mask, Matrix, Vector
from suture.mice.chained.nesting import Nesting
from suture.mice.families import FAMILIES, Family, Response
from suture.tables.formula.design import Design
from suture.tables.formula.expressions import Cells, Expression, cells_of
from suture.tables.matrix.schema import Schema
from suture.tables.patients.unkeyed import joint_codes


class Definition(Protocol):
    """How a passive column is calculated: by the user's expression, or by a relation that was found."""

    @property
    def columns(self) -> Sequence[str]: ...

    def evaluate(self, cells: Cells, schema: Schema) -> Vector: ...


@dataclass(frozen=True)
class Analysis:
    """A model that the imputations must suit: the one that will be fitted, or one that contains it.

    ``response`` is 0 or 1 if the family has events, and rises with the grade if it is ordinal.
    Under follow-up, ``competing`` is 1 where an event that rules this one out ended it.
    """

    family_name: str
    design: Design
    response: Expression
    time: Expression | None = None
    competing: Expression | None = None
    start: Expression | None = None
    strata: tuple[str, ...] = ()

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    @property
    def responses(self) -> list[Expression]:
        """The response, and any competing one. Each has a model of its own within the chains."""
        return [self.response] if self.competing is None else [self.response, self.competing]

    @property
    def outcome_columns(self) -> set[str]:
        return {name for part in (*self.responses, self.time, self.start) if part for name in part.columns}

    @property
    def predictors(self) -> set[str]:
        return {name for term in self.design.terms for name in term.columns}

    def responses_in(self, cells: Cells, schema: Schema) -> list[Response]:
        time, start = (part.evaluate(cells, schema) if part else None for part in (self.time, self.start))
        strata = joint_codes([cells[name].astype(np.int64) for name in self.strata]) if self.strata else None
        return [
            Response(response.evaluate(cells, schema), time, start, strata) for response in self.responses
        ]


@dataclass(frozen=True)
class Problem:
    """A matrix whose every column, unless it is passive, has an observed value.

    ``passive`` defines columns by those before them. ``delta`` holds what is added to a column's imputed
    numbers, or to the log odds of each of its levels (rows), in each row of the table (columns). Each of the
    ``delta_steps`` takes its place in turn, on the same draws. The gaps in ``not_applicable`` stay gaps.
    """

    values: Matrix
    schema: Schema
    analysis: Analysis | None = None
    passive: Mapping[str, Definition] = field(default_factory=dict)
    delta: Mapping[str, Matrix] = field(default_factory=dict)
    not_applicable: Mask | None = None
    delta_steps: tuple[Mapping[str, Matrix], ...] = ()
    nesting: Nesting | None = None

    @property
    def gaps(self) -> Mask:
        """The cells to impute."""
        blank = np.isnan(self.values)
        return blank if self.not_applicable is None else blank & ~self.not_applicable

    def with_shared_values(self) -> "Problem":
        """The problem that is left once a patient's or centre's value is copied to its other rows.

        An outcome that changes in anybody is not copied: those changes are what the analysis is about.
        """
        if self.nesting is None:
            return self
        cells, outcomes = (
            cells_of(self.values, self.schema),
            self.analysis.outcome_columns if self.analysis else (),
        )
        nesting = self.nesting.strict_about({name: cells[name] for name in outcomes})
        values = np.where(self.gaps, nesting.spread(self.values, self.schema), self.values)
        return replace(self, values=values, nesting=nesting)

    def sources(self, *names: str) -> frozenset[str]:
        """The named columns, and all that they are calculated from."""
        parents = [parent for name in names if name in self.passive for parent in self.passive[name].columns]
        return frozenset(names) | (self.sources(*parents) if parents else frozenset())
