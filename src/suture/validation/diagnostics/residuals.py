"""The residuals of a predicted number, in bands and bins so that no patient shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix, Vector
from suture.metrics import numbers
from suture.metrics.estimates import Estimate, Interval
from suture.outcomes.continuous import EXPECTED, HIGH, LOW
from suture.validation.diagnostics.disclosure import (
    count_patients,
    histogram,
    inner_range,
    moments,
    quantiles,
)
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns

RESIDUAL_QUANTILES = {
    "residual_5": 0.05,
    "residual_25": 0.25,
    "residual_50": 0.5,
    "residual_75": 0.75,
    "residual_95": 0.95,
}
_FEWEST_IN_BAND = 10
_MOST_BANDS, _FEWEST_BANDS, _PATIENTS_A_BAND = 10, 3, 40
_MOST_BINS, _TAIL = 30, 0.005
_SKEWED = 0.75


@dataclass(frozen=True)
class _Scored:
    """The rows of every repeat, one repeat after another."""

    observed: Vector
    predicted: Matrix
    weights: Vector
    groups: Indices
    patients: Indices

    @classmethod
    def of(cls, held_out: HeldOut) -> "_Scored":
        own = held_out.outcome.target, held_out.weights[0], held_out.groups, held_out.patients
        observed, weights, groups, patients = (np.tile(cells, len(held_out.risks)) for cells in own)
        return cls(observed, np.concatenate([*held_out.risks]), weights, groups, patients)

    def take(self, rows: Mask) -> "_Scored":
        return _Scored(*(cells[rows] for cells in vars(self).values()))

    @property
    def residuals(self) -> Vector:
        return self.observed - self.predicted[:, EXPECTED]

    @property
    def is_skewed(self) -> bool:
        return bool(abs(pd.Series(self.residuals).skew()) > _SKEWED)

    @property
    def has_mean(self) -> bool:
        return not np.isnan(moments(self.observed, self.patients, self.weights)[0])


def by_prediction(held_out: HeldOut) -> pd.DataFrame:
    """Up to ten bands of the prediction, lowest first: their outcomes, residuals and intervals.

    A band whose mean rests on a few far values joins its neighbour, since blanking such bands would leave
    those that were predicted too high. Only a value that dominates any band blanks its own.
    """
    scored, patients = _Scored.of(held_out), count_patients(held_out.patients)
    most = int(np.clip(patients // _PATIENTS_A_BAND, _FEWEST_BANDS, _MOST_BANDS))
    bands = max((_bands(scored, count) for count in range(most, 1, -1)), key=len)
    bands = bands if len(bands) > 1 else _bands(scored, most, with_means=False)
    repeats = len(held_out.risks)
    return pd.DataFrame(
        [
            _band_row(band, repeats, is_skewed=scored.is_skewed)
            for band in bands
            if patients >= _FEWEST_IN_BAND
        ]
    )


def _bands(scored: _Scored, count: int, *, with_means: bool = True) -> list[_Scored]:
    """A band of too few patients joins its neighbour."""
    expected = scored.predicted[:, EXPECTED]
    cuts = np.unique(np.quantile(expected, np.arange(1, count) / count))
    while True:
        codes = np.searchsorted(cuts, expected)
        bands = [scored.take(codes == code) for code in range(len(cuts) + 1)]
        is_short = [
            count_patients(band.patients) < _FEWEST_IN_BAND or (with_means and not band.has_mean)
            for band in bands
        ]
        if not (len(cuts) and any(is_short)):
            return bands
        cuts = np.delete(cuts, min(is_short.index(True), len(cuts) - 1))


def _band_row(band: _Scored, repeats: int, *, is_skewed: bool) -> dict[str, Any]:
    weights, observed = band.weights, band.observed
    expected, low, high = np.average(band.predicted, axis=0, weights=weights)
    # One band's own skewness is mostly chance, so its interval leans only if all the residuals do.
    mean = replace(
        Estimate.ratio(weights * observed, weights, "plain"), tails="skewed" if is_skewed else "heavy"
    )
    mean = mean if band.has_mean else Estimate.undefined(1)
    spread = quantiles(band.residuals, band.patients, [*RESIDUAL_QUANTILES.values()], weights)
    return {
        "rows": round(len(observed) / repeats),
        "predicted": expected,
        **interval_columns("observed", mean.interval(band.groups)),
        **dict(zip(RESIDUAL_QUANTILES, spread, strict=True)),
        "interval_low": low,
        "interval_high": high,
        "interval_width": high - low,
        **interval_columns("coverage", _coverage(band)),
    }


def _coverage(band: _Scored) -> Interval:
    """A band may hold no heavy row that was missed, so its interval is at least that of Kish's size."""
    share = numbers.coverage(band.observed, band.predicted[:, LOW], band.predicted[:, HIGH], band.weights)
    if not np.ptp(band.weights):
        return share.interval(band.groups)
    own, least = (
        one.interval(band.groups)
        for one in (share.with_heavy_tails(), replace(share, influence=0 * share.influence))
    )
    return Interval(own.value, min(own.low, least.low), max(own.high, least.high))


def residual_histogram(held_out: HeldOut) -> pd.DataFrame:
    """The share of the residuals in each bin. The outer bins take in the extremes."""
    scored = _Scored.of(held_out)
    residuals, inner = scored.residuals, inner_range(scored.residuals, scored.patients)
    low, high = np.quantile(residuals, [_TAIL, 1 - _TAIL]).clip(*inner)
    if not low < high or count_patients(scored.patients) < _FEWEST_BANDS * _FEWEST_IN_BAND:
        return pd.DataFrame(columns=["from", "to", "share"])
    size = int(min(count_patients(scored.patients) ** 0.5, _MOST_BINS))
    edges = np.linspace(low, high, size + 1)
    totals = histogram(np.searchsorted(edges[1:-1], residuals), scored.patients, size, scored.weights)
    return pd.DataFrame({"from": edges[:-1], "to": edges[1:], "share": totals / totals.sum()})
