"""How much more alike paired rows are than matched controls. High similarity reveals one patient's visits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from suture.base.arrays import Indices, Mask, Matrix, Vector

_MOST_PAIRS = 2_000
_RUN_OF_GROUPS = 8
_SIGNIFICANT_Z = 3.0


class Pairs(NamedTuple):
    """Each of the ``anchors`` has a partner and a control."""

    anchors: Indices
    partners: Indices
    controls: Indices

    @classmethod
    def within(cls, groups: Indices, most: int = _MOST_PAIRS) -> "Pairs":
        """Partners from the anchor's group, and controls from the group with the next number.

        If group numbers follow a measurement, the control is nearly as close as the partner, so only
        similarity that stops at the group's edge counts. A row in group -1 is left out.
        """
        step = max(1, min(len(groups) // (2 * most), int(groups.max()) // (8 * _RUN_OF_GROUPS)))
        rows = np.flatnonzero((groups >= 0) & (groups // _RUN_OF_GROUPS % step == 0))
        rng = np.random.default_rng(0)
        rows = rng.choice(rows, min(len(rows), 8 * most), replace=False)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        continues = np.diff(groups[rows]) == 0
        starts = np.flatnonzero(np.r_[True, ~continues, True])
        paired = np.flatnonzero(continues)
        paired = paired[:: 1 + len(paired) // most]
        own = np.searchsorted(starts, paired, side="right") - 1
        control = np.where(own + 2 < len(starts), own + 1, np.maximum(own - 1, 0))
        return cls(rows[paired], rows[paired + 1], rows[rng.integers(starts[control], starts[control + 1])])

    @classmethod
    def adjacent(cls, rows: int) -> "Pairs":
        """Each row's successor as its partner, and a row somewhat further down as its control."""
        lag = max(min(30, rows // 4), min(rows // 25, 500))
        anchors = np.arange(rows - lag)
        if len(anchors) > _MOST_PAIRS:  # A regular step could always land on the same visit.
            anchors = np.random.default_rng(0).choice(anchors, _MOST_PAIRS, replace=False)
        return cls(anchors, anchors + 1, anchors + lag)

    def take(self, chosen: Mask) -> "Pairs":
        return Pairs(*(rows[chosen] for rows in self))


class Similarity(NamedTuple):
    """For each column, a rank-based analogue of the intraclass correlation, ``icc``, and its ``z`` score.

    It is how much closer partners are than controls, as a share of the distance between random rows: 1 for a
    column that is constant within a patient, and about 0 for one that is unrelated to the patient.
    """

    icc: Vector
    z: Vector

    @property
    def significant(self) -> Vector:
        """``icc``, with 0 where it is not statistically significant."""
        return np.where(self.z > _SIGNIFICANT_Z, self.icc, 0.0)


@dataclass(frozen=True)
class RankTable:
    """The columns in which rows are compared, as ranks, so that no outlier dominates."""

    ranks: Matrix
    is_nominal: Mask

    @classmethod
    def of(cls, codes: list[Indices], is_nominal: list[bool]) -> "RankTable":
        ranks = np.column_stack(codes).astype(np.float32)
        return cls(np.where(ranks < 0, np.float32("nan"), ranks), np.array(is_nominal))

    def similarity(self, pairs: Pairs, *, exact: bool = False) -> Similarity:
        """With ``exact``, numbers are compared like levels: they are equal or unequal."""
        anchors, farthest = self.ranks[pairs.anchors], np.where(self.is_nominal | exact, 1, np.inf)
        to_partner, control, to_random = (
            np.minimum(np.abs(anchors - self.ranks[others]), farthest, dtype=np.float32)
            for others in (*pairs[1:], np.random.default_rng(0).permutation(pairs.partners))
        )
        excess, known = _mean(control - to_partner)
        variance = _mean((control - to_partner) ** 2)[0]
        scale = np.maximum(np.maximum(_mean(to_random)[0], excess), 1e-9)
        return Similarity(excess / scale, excess * np.sqrt(known / np.maximum(variance, 1e-9)))


def is_measured(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iufMm"


def ordered_codes(cells: pd.Series) -> Indices:
    """Each cell's rank among the column's different values, and -1 for a gap."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.cat.codes.to_numpy(dtype=np.int64)
    if types.is_object_dtype(cells) and types.infer_dtype(cells) != "string":
        cells = cells.map(str, na_action="ignore")
    return pd.factorize(cells.values, sort=True)[0]


def _mean(values: Matrix) -> tuple[Vector, Indices]:
    """Each column's mean without its gaps, and the count that it rests on."""
    is_blank = np.isnan(values)
    known = len(values) - is_blank.sum(axis=0)
    return np.where(is_blank, 0, values).sum(axis=0) / np.maximum(known, 1), known
