"""The number ensemble's regression: lines, bends and interactions, each shrunk as far as the rows say."""

from collections.abc import Sequence

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import state
from suture.engines.evidence import NOBODY, Priors, fit_by_evidence
from suture.engines.linear import Linear
from suture.methods.default.smooth_terms import MOST_LINES, Basis, Sample, SmoothTerms

_BUMPS, _BUMP_REACH = 100, 0.9
_PILOT_NOISE = 0.6
_MORE_LUCK = 4.0  # In chi-square. A curve must be clearer than a line, since it is the rarer.


@state("smooth-number")
class SmoothNumber:
    """A line in the smooth terms of the ranked features, and in some features' ``unranked`` values.

    Ranks tame a skewed feature, but hide that an outcome may go on rising with it far into its tail.
    """

    terms: SmoothTerms
    unranked: Indices
    linear: Linear

    def predict(self, features: Matrix, raw: Matrix) -> Matrix:
        return self.linear.predict(np.hstack([self.terms.expand(features), raw[:, self.unranked]]))


def fit_smooth_number(
    sample: Sample,
    raw: Matrix,
    target: Vector,
    weights: Vector,
    tests: Sequence[Indices],
    rng: np.random.Generator,
) -> list[SmoothNumber]:
    """A model without each of ``tests``. They share their terms. ``weights`` sum to the rows' worth."""
    basis = Basis.of(sample, *_pilot(sample, target, weights), rng, bumps=_BUMPS, reach=_BUMP_REACH)
    unranked = np.unique(basis.terms.curved)
    tails = raw[:, unranked]
    spread = np.maximum(tails.std(axis=0), 1e-6)
    terms = np.hstack([basis.design, tails / spread])
    middle = terms.mean(axis=0)
    rooted = np.column_stack([terms - middle, target, np.ones(len(target))]) * np.sqrt(weights)[:, None]
    rooted = rooted.astype(np.float32)
    sums, priors = (rooted.T @ rooted).astype(float), _priors(basis, unranked, sample.width)

    def without(test: Indices) -> SmoothNumber:
        held = rooted[test]
        slopes, intercept = fit_by_evidence(sums - held.T @ held if len(test) < len(target) else sums, priors)
        own, of_tails = np.split(slopes[:, None], [basis.design.shape[1]])
        joined = np.vstack([basis.on_terms(own), of_tails / spread[:, None]])
        return SmoothNumber(basis.terms, unranked, Linear(joined, np.array([intercept - middle @ slopes])))

    return [*map(without, tests)]


def _pilot(sample: Sample, target: Vector, weights: Vector) -> tuple[Vector, float]:
    """Each feature's strength beyond the chance effects of so many, and the variance of a slope.

    It is that in a ridge regression, and then in what is left: as a U, or by changing the others' effect.
    """
    rows, rotation, centred = weights.sum(), sample.components, sample.features - sample.mean
    information, penalty, by_luck = (
        rows * sample.variances,
        2 * sample.width + rows / 20,
        2 * np.log(sample.width),
    )
    slopes = rotation @ (rotation.T @ ((weights * target) @ centred) / (information + penalty))
    chance = _PILOT_NOISE * rotation**2 @ (information / (information + penalty) ** 2)
    strength, score = (slopes**2 - by_luck * chance).clip(0) * sample.spread**2, centred @ slopes
    left = (weights * (target - score)).astype(np.float32)
    for terms in (centred**2, centred * score.astype(np.float32)[:, None]):
        terms = terms - terms.mean(axis=0)
        beyond = (left @ terms) ** 2 - (by_luck + _MORE_LUCK) * left**2 @ terms**2
        strength += beyond.clip(0) / (rows**2 * terms.var(axis=0) + 1e-9)
    return strength, 1 / (rows + penalty)


def _priors(basis: Basis, unranked: Indices, width: int) -> Priors:
    def shared(columns: range) -> Indices:
        return np.full(len(columns), NOBODY)

    blocks = [
        (np.arange(width) if width <= MOST_LINES else shared(basis.lines), 0.15 / width),
        (shared(basis.components), 0.02),
        (basis.terms.curved, 0.6 * basis.bend_variance),
        (shared(basis.interactions), 0.2),
        (unranked, 0.03 / width),
    ]
    owners, guesses = [own for own, _ in blocks], np.array([guess for _, guess in blocks])
    return Priors(np.repeat(np.arange(len(blocks)), [*map(len, owners)]), np.concatenate(owners), guesses)
