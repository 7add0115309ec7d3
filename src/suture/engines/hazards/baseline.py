"""The baseline hazard of each cause, and the cumulative incidences that follow from it."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.states import require, require_array, state
from suture.engines.hazards.likelihood import PartialLikelihood

_MOST_KNOTS = 64
_CELLS_AT_ONCE = 250_000


@state("baseline-hazard")
class Baseline:
    """Each cause's ``cumulative`` hazard at the ``knots``, straight between them. Equal knots make a step.

    ``ends`` is causes by periods less one: the time at which each period closes. Knots lie five events apart
    or more, so that none is one patient's time. Nobody was followed beyond ``longest``, which is rounded up.
    """

    ends: Matrix
    knots: Vector
    cumulative: Matrix
    longest: float

    def __post_init__(self) -> None:
        require_array(self.ends, np.float64, None, None)
        require_array(self.knots, np.float64, None)
        require_array(self.cumulative, np.float64, len(self.knots), len(self.ends))
        rises = (np.diff(self.knots) >= 0).all() and (np.diff(self.cumulative, axis=0) >= 0).all()
        require(len(self.knots) > 1 and rises, "its baseline hazard falls")

    @classmethod
    def fit(
        cls,
        time: Vector,
        cause: Indices,
        log_ratios: np.ndarray,
        weights: Vector,
        ends: Matrix | None = None,
        exact_at: Sequence[float] = (),
    ) -> "Baseline":
        """Efron's estimate, given ``log_ratios`` of rows by causes by periods.

        At the times ``exact_at`` it is not smoothed.
        """
        causes, longest = log_ratios.shape[1], _rounded_up(time.max())
        ends = np.empty((causes, 0)) if ends is None else ends
        curves = []
        for own in range(causes):
            # Rows that end together leave together, whatever their cause, and the causes share that hazard.
            loss, target = PartialLikelihood.of(time, cause > 0, ends[own])
            ended, of_cause = (
                np.bincount(target[:, 0], weights * rows) for rows in (cause > 0, cause == own + 1)
            )
            steps = (
                loss.baseline_steps(log_ratios[:, own], target, weights)
                * of_cause
                / np.maximum(ended, 1e-300)
            )
            events, fixed = time[cause == own + 1], [*ends[own], *exact_at]
            is_rare = own > 0 and len(events) < FEWEST_PATIENTS  # Its hazard is then constant.
            jumps, knots = _knots(
                events[:0] if is_rare else events, [longest] if is_rare else [*fixed, longest]
            )
            passed = np.searchsorted(loss.times, jumps), np.searchsorted(loss.times, knots, "right")
            heights = np.append(0, steps.cumsum())[np.concatenate(passed)]
            curves.append((np.sort(np.concatenate([jumps, knots])), np.sort(heights)))
        return cls(ends, *_on_common_knots(curves, ends.ravel()), longest)

    @property
    def causes(self) -> int:
        return len(self.ends)

    def cumulative_at(self, times: Vector) -> Matrix:
        """Times by causes."""
        segment, share = _locate(self.knots, times)
        return self.cumulative[segment] + share[:, None] * np.diff(self.cumulative, axis=0)[segment]

    def incidences(self, log_ratios: np.ndarray, times: Vector) -> np.ndarray:
        """Rows by causes by times: the chance that follow-up has ended in that cause by then.

        Hazards are constant between knots, so the integral is exact. No curve falls, and no sum exceeds 1.
        """
        segment, share = _locate(self.knots, times)
        used = segment.max(initial=0) + 1
        rises = np.diff(self.cumulative, axis=0)[:used].T
        periods = np.array([np.searchsorted(ends, self.knots[1 : used + 1]) for ends in self.ends])
        found = np.empty((len(log_ratios), self.causes, len(times)))
        for start in range(0, len(found), size := _CELLS_AT_ONCE // (used + len(times)) + 1):
            ratios = np.exp(log_ratios[start : start + size].clip(-50, 50))
            hazards = ratios[:, np.arange(self.causes)[:, None], periods] * rises
            found[start : start + size] = _integrate(hazards, segment, share)
        return found


def period_ends(time: Vector, cause: Indices, causes: int, periods: int) -> Matrix:
    """For each cause, the times that part its events into equal ``periods``. Too few leave the last empty."""
    ends = np.full((causes, periods - 1), _rounded_up(time.max()))
    for own in range(causes):
        cuts = _cuts(time[cause == own + 1], periods)[0][: periods - 1]
        ends[own, : len(cuts)] = cuts
    return ends


def _knots(event_times: Vector, fixed: Sequence[float]) -> tuple[Vector, Vector]:
    """The times at which a cause's cumulative hazard jumps, and all its knots."""
    cuts, jumps = _cuts(event_times, _MOST_KNOTS)
    jumps = np.union1d([0], jumps)
    return jumps, np.unique([*jumps, *cuts, *fixed, _rounded_up(event_times.max(initial=0))])


def _on_common_knots(curves: Sequence[tuple[Vector, Vector]], more: Vector) -> tuple[Vector, Matrix]:
    """Each cause's curve, read off its own knots at those of all."""
    jumps = np.unique(np.concatenate([knots[1:][np.diff(knots) == 0] for knots, _ in curves]))
    times = np.unique(np.concatenate([more, *(knots for knots, _ in curves)]))
    columns = []
    for knots, heights in curves:
        places = _locate(knots, jumps, "left"), _locate(knots, times)
        found = [heights[segment] + share * np.diff(heights)[segment] for segment, share in places]
        columns.append(np.sort(np.concatenate(found)))
    return np.sort(np.concatenate([jumps, times])), np.column_stack(columns)


def _locate(knots: Vector, times: Vector, side: Literal["left", "right"] = "right") -> tuple[Indices, Vector]:
    """Each time's segment, and the share of it that has passed. The left ``side`` is before any jump."""
    segment = np.searchsorted(knots, times, side).clip(1, len(knots) - 1) - 1
    passed, length = times - knots[segment], np.diff(knots)[segment]
    return segment, np.divide(
        passed, length, out=np.full(len(times), float(side == "right")), where=length > 0
    ).clip(0, 1)


def _integrate(hazards: np.ndarray, segment: Indices, share: Vector) -> np.ndarray:
    """Aalen and Johansen's product, for hazards of rows by causes by segments."""
    total = hazards.sum(axis=1, keepdims=True)
    earlier = np.zeros_like(total)
    total[..., :-1].cumsum(axis=2, out=earlier[..., 1:])
    if hazards.shape[1] == 1:
        return -np.expm1(-earlier[..., segment] - share * total[..., segment])
    reach = np.exp(-earlier) * hazards / np.maximum(total, 1e-300)
    before = np.zeros_like(hazards)
    (reach * -np.expm1(-total))[..., :-1].cumsum(axis=2, out=before[..., 1:])
    # Rounding must not carry a sum past 1.
    return (before[..., segment] - reach[..., segment] * np.expm1(-share * total[..., segment])) * (1 - 1e-12)


def _cuts(event_times: Vector, parts: int) -> tuple[Vector, Vector]:
    """Times that cut the events into about equal ``parts``, and those of them at which a whole part is tied.

    A cut is a time that several patients share, or else midway to the next event.
    """
    times, counts = np.unique(event_times, return_counts=True)
    size, passed, chosen = max(FEWEST_PATIENTS, len(event_times) / parts), counts.cumsum(), [-1]
    is_jump = counts >= size
    while (at := int(np.searchsorted(passed, np.append(passed, 0)[chosen[-1]] + size))) < len(times):
        chosen.append(at)
    cuts = np.array(chosen[1:], dtype=np.int64)
    cuts = cuts[is_jump[cuts] | (len(event_times) - passed[cuts] >= FEWEST_PATIENTS)]
    following = times[np.minimum(cuts + 1, len(times) - 1)]
    return np.where(counts[cuts] >= FEWEST_PATIENTS, times[cuts], (times[cuts] + following) / 2), times[
        is_jump
    ]


def _rounded_up(time: float) -> float:
    """To two digits."""
    if time <= 0:
        return 0.0
    digits = 1 - math.floor(math.log10(time))
    nearest = round(float(time), digits)
    return nearest if nearest >= time else round(nearest + 10.0**-digits, digits)
