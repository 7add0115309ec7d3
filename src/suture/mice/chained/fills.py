"""Several imputations of one problem, and what shows whether their chains have settled."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.mice.chained.chain import Draw
from suture.mice.chained.plan import Plan
from suture.mice.chained.problem import Problem


@dataclass(frozen=True)
class Draws:
    """The imputations of a problem. Only their fills are kept."""

    plan: Plan
    chains: list[Draw]

    def __len__(self) -> int:
        return len(self.chains)

    def __iter__(self) -> Iterator[Matrix]:
        return map(self.matrix, range(len(self)))

    @property
    def problem(self) -> Problem:
        return self.plan.given

    def matrix(self, draw: int, step: int | None = None) -> Matrix:
        """One filled table, perhaps at one ``step`` of a range of deltas."""
        values, chain = self.problem.values.copy(), self.chains[draw]
        values[self.problem.gaps] = chain.fills if step is None else chain.steps[step]
        return values

    def fills(self, name: str) -> Matrix:
        """What each draw (rows) put in each gap of a column."""
        own = np.nonzero(self.problem.gaps)[1] == self.problem.schema.names.index(name)
        return np.array([chain.fills[own] for chain in self.chains])

    @property
    def traces(self) -> dict[str, np.ndarray]:
        """For each drawn column, an array by draw, sweep, and mean or deviation."""
        traces = np.array([chain.trace for chain in self.chains])
        return {equation.column.name: traces[:, :, at] for at, equation in enumerate(self.plan.equations)}

    @property
    def unsettled(self) -> list[str]:
        """The columns whose imputed mean still moved one way over the second half of the sweeps."""
        return [name for name, trace in self.traces.items() if _drifts(trace[:, :, 0])]


def _drifts(means: Matrix) -> bool:
    draws, sweeps = means.shape
    moved: Vector = means[:, -1] - means[:, (sweeps - 1) // 2]
    if draws < 5:
        return False
    is_sure = abs(moved.mean()) > (4 + 20 / draws) * moved.std(ddof=1) / np.sqrt(draws)
    return bool(is_sure and abs(moved.mean()) > means[:, -1].std(ddof=1) / 2)
