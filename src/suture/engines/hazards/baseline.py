"""The baseline hazard of each cause, and the cumulative incidences that follow from it."""

import math
from collections.abc import Sequence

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
        cuts, jumps = zip(*(_cuts(time[cause == own + 1], _MOST_KNOTS) for own in range(causes)), strict=True)
        last = [_rounded_up(time[cause == own + 1].max(initial=0)) for own in range(causes)]
        smooth = np.unique(np.concatenate([[0], *cuts, last, ends.ravel(), exact_at, [longest]]))
        before = np.unique(np.concatenate([[0], *jumps]))
        knots = np.concatenate([before, smooth])
        cumulative = np.empty((len(knots), causes))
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
            passed = np.searchsorted(loss.times, before), np.searchsorted(loss.times, smooth, "right")
            cumulative[:, own] = np.append(0, steps.cumsum())[np.concatenate(passed)]
        order = np.argsort(knots, kind="stable")
        return cls(ends, knots[order], cumulative[order], longest)

    @property
    def causes(self) -> int:
        return len(self.ends)

    def cumulative_at(self, times: Vector) -> Matrix:
        """Times by causes."""
        segment, share = self._locate(times)
        return self.cumulative[segment] + share[:, None] * np.diff(self.cumulative, axis=0)[segment]

    def incidences(self, log_ratios: np.ndarray, times: Vector) -> np.ndarray:
        """Rows by causes by times: the chance that follow-up has ended in that cause by then.

        Hazards are constant between knots, so the integral is exact. No curve falls, and no sum exceeds 1.
        """
        segment, share = self._locate(times)
        used = segment.max(initial=0) + 1
        rises = np.diff(self.cumulative, axis=0)[:used].T
        periods = np.array([np.searchsorted(ends, self.knots[1 : used + 1]) for ends in self.ends])
        found = np.empty((len(log_ratios), self.causes, len(times)))
        for start in range(0, len(found), size := _CELLS_AT_ONCE // (used + len(times)) + 1):
            ratios = np.exp(log_ratios[start : start + size].clip(-50, 50))
            hazards = ratios[:, np.arange(self.causes)[:, None], periods] * rises
            found[start : start + size] = _integrate(hazards, segment, share)
        return found

    def _locate(self, times: Vector) -> tuple[Indices, Vector]:
        """Each time's segment between two knots, and the share of it that has passed."""
        segment = np.searchsorted(self.knots, times, "right").clip(1, len(self.knots) - 1) - 1
        passed, length = times - self.knots[segment], np.diff(self.knots)[segment]
        return segment, np.divide(passed, length, out=np.ones(len(times)), where=length > 0).clip(0, 1)


def period_ends(time: Vector, cause: Indices, causes: int, periods: int) -> Matrix:
    """For each cause, the times that part its events into equal ``periods``. Too few leave the last empty."""
    ends = np.full((causes, periods - 1), _rounded_up(time.max()))
    for own in range(causes):
        cuts = _cuts(time[cause == own + 1], periods)[0][: periods - 1]
        ends[own, : len(cuts)] = cuts
    return ends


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
