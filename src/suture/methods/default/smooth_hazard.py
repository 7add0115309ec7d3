"""The hazard ensemble's regression: Cox's model on curved terms and interactions, with changing slopes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.hazards.varying_slopes import Block, fit_varying_slopes
from suture.methods.default.smooth_terms import MOST_LINES, Basis, Sample, SmoothTerms

_MOST_BENDING = 40  # Up to this many features may each rise and then fall with time.
_BUMPS, _CHANGING_BUMPS = 64, 32
_BUMP_REACH = 0.6  # The spread of the patients, in widths of a bump.


@state("smooth-hazard")
class SmoothHazard:
    """Log hazard ratios by period, from the features, their soft steps, and Gaussian bumps.

    The bumps let features interact. They lie at ``centres``, which are simulated and are no patient's, among
    the features times their ``relevance``. ``slopes`` has a row for each feature, step and bump.
    """

    curved: Indices
    knots: Vector
    relevance: Vector
    centres: Matrix
    slopes: Matrix
    intercepts: Vector

    def __post_init__(self) -> None:
        require_array(self.centres, np.float64, None, len(self.relevance))
        terms = len(self.relevance) + len(self.knots) + len(self.centres)
        require_array(self.slopes, np.float64, terms, len(self.intercepts))

    def predict(self, features: Matrix) -> Matrix:
        terms = SmoothTerms(self.curved, self.knots, self.relevance, self.centres)
        return terms.expand(features) @ self.slopes + self.intercepts


@dataclass(frozen=True)
class Pilot:
    """One step of ridge Cox regression: its ``slopes``, and each feature's ``strength`` beyond chance.

    Only what exceeds the chance effects of so many features counts, or held-out scores would flatter.
    ``uncertainty`` is the variance of a standardised slope.
    """

    slopes: Vector
    strength: Vector
    uncertainty: float

    @classmethod
    def of(cls, sample: Sample, target: Indices, loss: PartialLikelihood, weights: Vector) -> "Pilot":
        rotation, penalty = sample.components, 2 * sample.width
        gradient, expected = loss.gradient_hessian(np.zeros((len(target), loss.periods)), target, weights)
        level_and_trend = gradient @ np.vander(np.linspace(-1.5, 1.5, loss.periods), 2, increasing=True)
        pulls = rotation.T @ (sample.features.T @ level_and_trend.astype(np.float32))
        information = expected.sum() * sample.variances
        slopes = -rotation @ (pulls / (information + penalty)[:, None])
        chance = rotation**2 @ (information / (information + penalty) ** 2)
        beyond = (slopes**2).sum(axis=1) - 2 * np.log(sample.width) * chance
        return cls(slopes[:, 0], beyond.clip(0) * sample.spread**2, 1 / (expected.sum() + penalty))


def fit_smooth_hazard(
    sample: Sample,
    pilots: Sequence[Pilot],
    target: Indices,
    loss: PartialLikelihood,
    weights: Vector,
    tests: Sequence[Indices],
    rng: np.random.Generator,
) -> tuple[SmoothHazard, list[SmoothHazard]]:
    """The model, and one without each of ``tests``.

    The first pilot is this cause's. The score of each other is a term, since causes often share their signs.
    """
    width, (pilot, *others) = sample.width, pilots
    borrowed = [other.slopes for other in others]
    basis = Basis.of(
        sample, pilot.strength, pilot.uncertainty, rng, bumps=_BUMPS, reach=_BUMP_REACH, borrowed=borrowed
    )
    blocks = [
        Block(basis.lines, 0, 0.25 / width),
        Block(basis.components, 0, 0.03),
        Block(basis.borrowed, 0, 0.2),
        Block(basis.bends, 0, basis.bend_variance),
        Block(basis.interactions, 0, 0.3),
        Block(basis.lines[:MOST_LINES], 1, 0.025 / width),
        Block(basis.interactions[:_CHANGING_BUMPS], 1, 0.03),
        Block(basis.lines if width <= _MOST_BENDING else basis.components, 2, 0.008 / width),
    ]
    slopes, without = fit_varying_slopes(basis.design, blocks, target, loss, weights, tests)
    middle, terms = basis.design.mean(axis=0), basis.terms

    def model(slopes: Matrix) -> SmoothHazard:
        line = basis.on_terms(slopes), -middle @ slopes
        return SmoothHazard(terms.curved, terms.knots, terms.relevance, terms.centres, *line)

    return model(slopes), list(map(model, without))
