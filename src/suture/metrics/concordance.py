"""Concordance: the chance that, of two rows, the one whose event came first has the higher risk.

``cause`` is 0 for a censored row, 1 for the event and 2 for a competing one. Ties are as in R's survival:
equal risks count half, events at one time are not paired, and a row censored then outlasts them. A row with a
competing event never has the event, so it is paired with every case (Wolbers et al., Biostatistics
2014;15:526). Given ``folds``, only rows of one fold are paired, as for the AUC.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.engines.design_effect import effective_rows
from suture.engines.kernels import dense, kernel
from suture.metrics.estimates import Estimate


class _Pairs(NamedTuple):
    """A pair weighs the product of its rows' weights. The control's time is later, or else not later."""

    cases: Vector
    controls: Vector
    is_later: bool = True


def harrell_c(
    time: Vector, cause: Indices, risk: Vector, weights: Vector, folds: Indices | None = None
) -> Estimate:
    """Over the whole follow-up, among the pairs whose order is known. ``weights`` are case weights."""
    cases = weights * (cause == 1)
    pairs = [_Pairs(cases, weights), _Pairs(cases, weights * (cause == 2), is_later=False)]
    return replace(_concordance(time, cause, risk, pairs, folds), by_weight=np.zeros(len(time)))


def uno_c(
    time: Vector,
    cause: Indices,
    risk: Vector,
    horizon: float,
    weights_at: Callable[[Vector], Vector],
    folds: Indices | None = None,
    periods: int = 1,
) -> Estimate:
    """Up to the horizon, with each pair weighted by the inverse of its chance of being seen.

    ``weights_at`` gives each row's inverse chance of being followed to its time in the argument. One of
    ``periods`` is exact where all rows share that chance (Uno et al., Stat Med 2011;30:1105). Where they do
    not (Gerds et al., Stat Med 2013;32:2173), the controls' weights keep their proportions within a period.
    """
    own = weights_at(np.minimum(time, horizon))
    cases = own * ((cause == 1) & (time <= horizon))
    if not cases.any():
        return Estimate.undefined(len(time))
    pairs = [*_later_pairs(time, cases, weights_at, periods), _Pairs(cases, own * (cause == 2), False)]
    return _concordance(time, cause, risk, pairs, folds)


def _later_pairs(
    time: Vector, cases: Vector, weights_at: Callable[[Vector], Vector], periods: int
) -> Iterator[_Pairs]:
    times = np.unique(time[cases > 0])
    for period in np.array_split(times, min(periods, len(times))):
        here = cases * ((period[0] <= time) & (time <= period[-1]))
        at_middle = weights_at(np.full(len(time), np.median(time[here > 0])))
        growth = np.divide(here, at_middle, out=np.zeros(len(time)), where=here > 0)
        yield _Pairs(here * growth, at_middle)


def _concordance(
    time: Vector, cause: Indices, risk: Vector, pairs: Iterable[_Pairs], folds: Indices | None
) -> Estimate:
    pairs, rows = [one for one in pairs if one.controls.any()], len(time)
    step = 2 * np.unique(time, return_inverse=True)[1] + (cause != 1)
    # Each row's wins and pairs: as the case of a later control, as that control, and in any other pair.
    sums = np.zeros((3, rows, 2))
    order = np.argsort(step)
    for here in [order] if folds is None else (order[folds[order] == fold] for fold in np.unique(folds)):
        rank = np.unique(risk[here], return_inverse=True)[1]
        for cases, controls, is_later in pairs:
            as_case = _sweep(step[here], rank, cases[here], controls[here], is_later)
            as_control = _sweep(step[here], rank.max() - rank, controls[here], cases[here], not is_later)
            sums[0 if is_later else 2, here] += as_case
            sums[1 if is_later else 2, here] += as_control
    wins, total = sums.sum(axis=(0, 1)) / 2
    if total == 0:
        return Estimate.undefined(rows) if folds is None else _concordance(time, cause, risk, pairs, None)
    as_case, as_control, other = (sums[..., 0] - wins / total * sums[..., 1]) / total
    cases_paired = effective_rows(np.sum([one.cases for one in pairs], axis=0) * sums[..., 1].any(axis=0))
    return Estimate(
        float(wins / total),
        as_case + as_control + other,
        "share",
        cases_paired,
        by_weight=2 * as_case + other,
    )


def _sweep(step: Indices, rank: Indices, own: Vector, others: Vector, with_later: bool) -> Matrix:
    way = slice(None, None, -1 if with_later else 1)
    steps, ranks = dense(step[way], np.int64), dense(rank[way], np.int64)
    return _outranked(steps, ranks, dense(own[way]), dense(others[way]))[way]


@kernel
def _outranked(step: Indices, rank: Indices, own: Vector, others: Vector) -> Matrix:
    """Each row's weight of pairs with the rows of the steps before it: those that it outranks, and all."""
    rows = len(step)
    found, tree, tied = np.zeros((rows, 2)), np.zeros(rows + 1), np.zeros(rows)  # A Fenwick tree by rank.
    passed, total = 0, 0.0
    for row in range(rows):
        if own[row] == 0:
            continue
        while step[passed] != step[row]:
            total += others[passed]
            tied[rank[passed]] += others[passed]
            node = rank[passed] + 1
            while node <= rows and others[passed] != 0:
                tree[node] += others[passed]
                node += node & -node
            passed += 1
        below, node = tied[rank[row]] / 2, rank[row]
        while node > 0:
            below += tree[node]
            node -= node & -node
        found[row, 0], found[row, 1] = own[row] * below, own[row] * total
    return found
