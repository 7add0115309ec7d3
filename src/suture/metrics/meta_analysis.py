"""One figure at several sites, pooled by random effects (Debray et al., BMJ 2017;356:i6460)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from suture.base.arrays import Matrix, Vector
from suture.metrics.estimates import Z_95

FEWEST_SITES = 3
_NODES = 200


class Link(NamedTuple):
    """A rising function on whose scale a figure is about normal, and its inverse."""

    name: str
    forth: Callable[[Matrix], Matrix]
    back: Callable[[Matrix], Matrix]


PLAIN = Link("plain", np.positive, np.positive)
LOGIT = Link("logit", special.logit, special.expit)
LOG = Link("log", np.log, np.exp)
UNEXPLAINED = Link("log of 1 − R²", lambda share: -np.log1p(-share), lambda log: -np.expm1(-log))


class RandomEffects(NamedTuple):
    """The mean over sites with its 95 % interval, and the 95 % prediction interval for a new site.

    ``tau`` is the standard deviation of the sites' true figures, on the link's scale. ``i_squared`` is the
    share of the variation between sites that is beyond chance.
    """

    value: float
    low: float
    high: float
    new_site_low: float
    new_site_high: float
    tau: float
    i_squared: float
    sites: int


def pool_sites(intervals: Matrix, link: Link = PLAIN) -> RandomEffects | None:
    """Pool rows of a value and its 95 % interval. It takes three that have an interval.

    Each variance is read from its interval, which already allows for groups, weights and censoring.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        values, lows, highs = link.forth(intervals).T
        variances = ((highs - lows) / (2 * Z_95)) ** 2
        if link is LOGIT:  # A perfect site stays in, with half a case added to each side of Wilson's size.
            is_perfect = intervals[:, 0] > 1 - 1e-9
            cases = Z_95**2 * np.exp(lows) + 0.5
            values = np.where(is_perfect, np.log(2 * cases), values)
            variances = np.where(is_perfect, 2 + 1 / cases, variances)
    usable = np.isfinite(values) & np.isfinite(variances) & (variances > 0)
    if usable.sum() < FEWEST_SITES:
        return None
    found = random_effects(values[usable], variances[usable])
    with np.errstate(over="ignore"):
        return RandomEffects._make([*link.back(np.array(found[:5])).tolist(), *found[5:]])


def random_effects(values: Vector, variances: Vector) -> RandomEffects:
    """REML, with Hartung and Knapp's interval.

    Sites that agree by chance would make that interval too narrow, so it is never less than Wald's.
    """
    count, tau = len(values), _likeliest_tau(values, variances)
    weights = 1 / (variances + tau**2)
    mean, wald = np.average(values, weights=weights), 1 / weights.sum()
    hartung = wald * (weights @ (values - mean) ** 2) / (count - 1)
    margin = max(special.stdtrit(count - 1, 0.975) * hartung**0.5, Z_95 * wald**0.5)
    precisions = 1 / variances
    within = (count - 1) / (precisions.sum() - precisions @ precisions / precisions.sum())
    low, high = _new_site(values, variances, (tau**2 + wald) ** 0.5)
    ends = [mean, mean - margin, mean + margin, min(low, mean - margin), max(high, mean + margin)]
    return RandomEffects._make([*map(float, [*ends, tau, tau**2 / (tau**2 + within)]), count])


def _at_each(taus: Vector, values: Vector, variances: Vector) -> tuple[Vector, Vector, Vector]:
    """For each tau: the restricted log likelihood, the pooled mean, and its variance."""
    weights = 1 / (variances + taus[:, None] ** 2)
    totals = weights.sum(axis=1)
    means = weights @ values / totals
    misfit = (weights * (values - means[:, None]) ** 2).sum(axis=1)
    return (np.log(weights).sum(axis=1) - np.log(totals) - misfit) / 2, means, 1 / totals


def _likeliest_tau(values: Vector, variances: Vector) -> float:
    """The likelihood can have two peaks, so a grid narrows in on the higher."""
    low, high = 0.0, float(np.ptp(values))
    for _ in range(5):
        taus = np.linspace(low, high, 101)
        best = int(_at_each(taus, values, variances)[0].round(12).argmax())
        low, high = taus[max(best - 1, 0)], taus[min(best + 1, 100)]
    return float(taus[best])


def _new_site(values: Vector, variances: Vector, scale: float) -> list[float]:
    """The prediction interval, averaged over every tau by its likelihood. ``scale`` only places the grid.

    The usual one (Higgins et al. 2009) takes an estimated tau of 0 at its word, and so is too narrow.
    """
    from scipy.optimize import brentq

    angles = (np.arange(_NODES) + 0.5) / _NODES * np.pi / 2
    taus = scale * np.tan(angles)
    fits, means, errors = _at_each(taus, values, variances)
    shares, spreads = special.softmax(fits - 2 * np.log(np.cos(angles))), np.sqrt(taus**2 + errors)

    def quantile(level: float) -> float:
        ends = means + special.ndtri(level) * spreads
        return brentq(lambda at: shares @ special.ndtr((at - means) / spreads) - level, min(ends), max(ends))

    return [quantile(0.025), quantile(0.975)]
