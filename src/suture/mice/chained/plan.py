"""Each column's equation, chosen once for all the chains."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.mice.chained.features import Block, build_blocks, feature_rows
from suture.mice.chained.nesting import Groups, Nesting
from suture.mice.chained.passive import Passive
from suture.mice.chained.problem import Problem
from suture.mice.chained.related import Related
from suture.mice.chained.support import Support
from suture.tables.formula.expressions import cells_of
from suture.tables.matrix.schema import Column

PRIOR_DEVIATION = 2.5
ROWS_A_COEFFICIENT = 3
SKEWED_TAIL_RATIO = 1.5
FEWEST_FEATURES, MOST_FEATURES, MOST_COEFFICIENTS = 5, 100, 300

_COPIES_OVER_VISITS, _ROWS_TO_START = 4, 10


@dataclass(frozen=True)
class Inputs:
    """The features of one regression, and the prior precision of their coefficients.

    The last are the indicators of so many ``centres``. Along a patient's trajectory, the ``varying`` features
    bring their other visits, and the ``constant`` ones an effect that changes with time.
    """

    features: Indices
    prior: Matrix
    centres: int = 0
    varying: list[int] = field(default_factory=list)
    constant: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Equation:
    """How one column is drawn.

    ``first_sweep`` serves the first sweep, and leaves out the columns that have not been drawn yet. A column
    with ``without_outcome`` is proposed from that, and then weighed by the likelihood of the outcome.
    The gaps of one of the ``units`` share a draw.
    """

    column: Column
    observed: Indices
    gaps: Indices
    units: Groups
    inputs: Inputs
    first_sweep: Inputs
    without_outcome: Inputs | None
    dependants: list[Block]
    is_trimmed: bool


class Plan:
    """The features and equations of a problem. Columns with fewer gaps are drawn first."""

    def __init__(self, given: Problem, rng: np.random.Generator) -> None:
        self.given, self.related = given, Related(given.with_shared_values())
        self.problem = problem = self.related.problem
        self.nesting = problem.nesting or Nesting()
        self._supports: dict[str, Support] = {}
        self.passive = Passive(problem)
        self.gaps: dict[str, Mask] = dict(zip(problem.schema.names, problem.gaps.T, strict=True))
        self.pilot = self.passive.updated(_filled_at_random(problem, rng), slice(None))
        self.blocks = build_blocks(problem, self.pilot)
        self.features = feature_rows(self.blocks, self.pilot)
        self._centres = np.arange(len(self.nesting.centres or ())) + len(self.features)
        if (centres := self.nesting.centres) is not None:
            self.features = np.vstack([self.features, centres.codes == np.c_[: len(centres)]])
        drawn = [c for c in problem.schema if self.gaps[c.name].any() and c.name not in problem.passive]
        drawn.sort(key=lambda column: (self.gaps[column.name].sum(), column.name))
        drawn = self.related.together(drawn)
        self.equations = [
            self._equation(column, {later.name for later in drawn[at:]}) for at, column in enumerate(drawn)
        ]

    @cached_property
    def outcome_inputs(self) -> Inputs:
        """The predictors of the outcome: the analysis's terms, and the auxiliary columns."""
        analysis = self.problem.analysis
        assert analysis is not None
        response = analysis.response.evaluate(self.pilot, self.problem.schema)
        rows = min(response.sum(), (1 - response).sum()) if analysis.family.has_events else len(response)
        outcome = [block for block in self.blocks if block.role == "outcome"]
        usable = [block for block in self.blocks if not block.sources & analysis.outcome_columns]
        usable = [block for block in usable if block.role != "outcome"]
        return self._inputs(
            self._strongest(usable, self.features[outcome[0].span], int(rows), 1), self._centres
        )

    @cached_property
    def starting_rows(self) -> Indices | slice:
        """The rows without a gap in a curve or an interaction, if they are enough to start its fit from."""
        bent = [b for b in self.blocks if b.role == "analysed" and b.column is None]
        gaps = [self.gaps[name] for block in bent for name in block.sources]
        rows = np.flatnonzero(~np.any(gaps, axis=0)) if np.any(gaps) else np.empty(0, np.intp)
        return rows if len(rows) >= _ROWS_TO_START * len(self.outcome_inputs.features) else slice(None)

    def support(self, equation: Equation) -> Support:
        """The values that are valid for a column of numbers."""
        name, gaps = equation.column.name, equation.gaps

        def is_defined(value: float) -> bool:
            cells = {other: values[gaps] for other, values in self.pilot.items()}
            cells = self.passive.updated(cells | {name: np.full(len(gaps), value)}, gaps)
            return all(np.isfinite(block.raw(cells)).all() for block in equation.dependants)

        if name not in self._supports:
            self._supports[name] = Support(self.pilot[name][equation.observed], is_defined)
        return self._supports[name]

    @cached_property
    def _nonlinear(self) -> frozenset[str]:
        """The analysed columns that a linear equation with the outcome would impute with bias.

        They are those in interactions, curves or passive columns, skewed numbers, scales (whose grades need
        not act in order), and all of a Cox, ordinal or count model.
        """
        problem, cells = self.problem, cells_of(self.problem.values, self.problem.schema)
        if problem.analysis is None:
            return frozenset()
        analysed = problem.analysis.predictors
        if problem.analysis.family.needs_likelihood:
            return problem.sources(*analysed)
        bent = {name for term in problem.analysis.design.terms if not term.is_plain for name in term.columns}
        bent |= {column.name for column in problem.schema if column.name in analysed and column.grades}
        numbers = [c.name for c in problem.schema if c.name in analysed and not c.is_category]
        return problem.sources(*bent, *(n for n in numbers if n in problem.passive or _is_skewed(cells[n])))

    @cached_property
    def _known(self) -> Matrix:
        """The features with zeros where they rest on a gap, each of length 1."""
        known = self.features.copy()
        for block in self.blocks:
            for name in block.sources:
                known[block.span, self.gaps[name]] = 0.0
        return _unit(known)

    def _equation(self, column: Column, undrawn: set[str]) -> Equation:
        values = self.problem.values[:, self.problem.schema.names.index(column.name)]
        observed, gaps = ~np.isnan(values), self.gaps[column.name]
        dependants = [block for block in self.blocks if column.name in block.sources]
        usable = [block for block in self.blocks if column.name not in block.sources]
        groups, counted = self.nesting.shared.get(column.name), np.flatnonzero(observed)
        counted = counted if groups is None else groups.one_of_each(counted)
        rows, equations = len(counted), 1 if column.grades else max(len(column.levels) - 1, 1)
        if column.is_category:
            rows -= np.bincount(values[counted].astype(int)).max()
        targets = np.vstack([*(self.features[b.span] * observed for b in dependants), gaps - gaps.mean()])
        chosen, followed = self._strongest(usable, targets, rows, equations), []
        if self.nesting.varies(column.name):
            followed = self._strongest(chosen, targets, rows, _COPIES_OVER_VISITS * equations)
        centres = self._centres[:0] if groups is self.nesting.centres else self._centres
        covariates = [block for block in chosen if block.role != "outcome"]
        return Equation(
            column,
            np.flatnonzero(observed),
            np.flatnonzero(gaps),
            Groups(np.flatnonzero(gaps) if groups is None else groups.codes[gaps]),
            self._inputs(chosen, centres, followed),
            self._inputs([block for block in chosen if not block.sources & undrawn], centres, followed),
            self._inputs(covariates, centres) if column.name in self._nonlinear else None,
            dependants,
            is_trimmed=len(chosen) < len(usable),
        )

    def _strongest(self, usable: list[Block], targets: Matrix, rows: int, equations: int) -> list[Block]:
        """All that the analysis uses, then the blocks most correlated with a target while the rows allow."""
        coefficients = min(rows // ROWS_A_COEFFICIENT, MOST_COEFFICIENTS)
        room = min(max(coefficients // equations, FEWEST_FEATURES), MOST_FEATURES)
        if sum(block.width for block in usable) <= room:
            return usable
        strength = np.abs(self._known @ _unit(targets).T).max(axis=1)
        chosen = [block for block in usable if block.role != "auxiliary"]
        room = max(room - sum(block.width for block in chosen), FEWEST_FEATURES // 2)
        for block in sorted(usable, key=lambda block: -strength[block.span].max()):
            if block.role == "auxiliary" and block.width <= room:
                chosen.append(block)
                room -= block.width
        return chosen

    def _inputs(self, blocks: list[Block], centres: Indices, followed: Sequence[Block] = ()) -> Inputs:
        """Zellner's g-prior, which does not overshrink correlated features such as a spline's."""
        features = np.r_[(0, *(block.span for block in blocks))]
        unit = _unit(self.features[features])
        prior = (unit @ unit.T + 1e-4 * np.eye(len(features))) / PRIOR_DEVIATION**2
        prior[0], prior[:, 0], prior[0, 0] = 0.0, 0.0, 0.01
        varying, constant = list[int](), [0]
        for block in followed:
            if block.span.start in features and block.sources and not block.sources & self.nesting.timing:
                kind = varying if any(map(self.nesting.varies, block.sources)) else constant
                kind += range(block.span.start, block.span.stop)
        return Inputs(
            np.r_[features, centres], np.pad(prior, (0, len(centres))), len(centres), varying, constant
        )


def _filled_at_random(problem: Problem, rng: np.random.Generator) -> dict[str, Vector]:
    """Gaps take random observed values. Cells that do not apply all take one value, the median."""
    cells = {name: values.copy() for name, values in cells_of(problem.values, problem.schema).items()}
    for values, gaps in zip(cells.values(), problem.gaps.T, strict=True):
        blank = np.isnan(values)
        if blank.any():
            seen = np.sort(values[~blank]) if not blank.all() else np.zeros(1)
            values[blank] = seen[len(seen) // 2]
            values[gaps] = rng.choice(seen, gaps.sum())
    return cells


def _is_skewed(values: Vector) -> bool:
    low, middle, high = np.nanquantile(values, [0.05, 0.5, 0.95])
    shorter, longer = sorted([middle - low, high - middle])
    return bool(longer > SKEWED_TAIL_RATIO * shorter)


def _unit(rows: Matrix) -> Matrix:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
