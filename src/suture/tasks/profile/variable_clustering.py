"""Which columns carry much the same information."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.tasks.profile.ranks import Ranks

_FEWEST_PAIRS = 20


@dataclass(frozen=True)
class VariableClustering:
    """The size of the rank correlation of each two ``columns``, in the rows that have both.

    A category counts through its most correlated level. Columns that share too few rows count as unrelated.
    """

    columns: tuple[str, ...]
    closeness: Matrix

    @classmethod
    def of(cls, ranks: Ranks, columns: list[str]) -> "VariableClustering":
        pairs = ranks.seen.T @ ranks.seen
        sums, squares = ranks.centred.T @ ranks.seen, (ranks.centred**2).T @ ranks.seen
        spreads = np.maximum(pairs * squares - sums**2, 0)
        scale = np.sqrt(spreads * spreads.T)
        is_defined = (np.minimum(spreads, spreads.T) > 1e-6) & (pairs >= min(_FEWEST_PAIRS, len(ranks.seen)))
        together = pairs * (ranks.centred.T @ ranks.centred) - sums * sums.T
        sizes = np.abs(np.divide(together, scale, out=np.zeros_like(scale), where=is_defined))
        starts = np.searchsorted(ranks.source, np.arange(len(columns)))
        closeness = np.maximum.reduceat(np.maximum.reduceat(sizes, starts, axis=0), starts, axis=1)
        np.fill_diagonal(closeness, 0)
        return cls(tuple(columns), np.minimum(closeness, 1))

    def pairs(self, least: float) -> list[tuple[str, str, float]]:
        """The pairs that are at least this close, closest first."""
        found = zip(*np.nonzero(np.triu(self.closeness >= least, 1)), strict=True)
        named = [(self.columns[a], self.columns[b], float(self.closeness[a, b])) for a, b in found]
        return sorted(named, key=lambda pair: -pair[2])

    def closest(self, most: int) -> "VariableClustering":
        """The columns that are most correlated with another."""
        kept = np.sort(np.argsort(-self.closeness.max(axis=1), kind="stable")[:most])
        return VariableClustering(tuple(self.columns[at] for at in kept), self.closeness[np.ix_(kept, kept)])

    def tree(self) -> Matrix:
        """Average linkage on one minus the closeness, in SciPy's form."""
        from scipy.cluster.hierarchy import linkage

        return linkage(1 - self.closeness[np.triu_indices(len(self.columns), 1)], "average")
