"""The hazard ensemble's regression: Cox's model on curved terms and interactions, with changing slopes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.hazards.varying_slopes import Block, fit_varying_slopes
from suture.methods.default.ensemble_inputs import soft_steps, steps_in

_MOST_CURVED = 16
_MOST_LINES = (
    200  # More features are turned to their principal components, and only the first change with time.
)
_LEADING = 5
_MOST_BENDING = 40  # Up to this many features may each rise and then fall with time.
_BUMPS, _CHANGING_BUMPS = 64, 32
_BUMP_REACH = 0.6  # The spread of the patients, in widths of a bump.
_LEAST_EIGENVALUE = 1e-2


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
        terms = (
            features,
            soft_steps(features, self.curved, self.knots),
            _bumps(features * self.relevance, self.centres),
        )
        return np.hstack(terms) @ self.slopes + self.intercepts


@dataclass(frozen=True)
class Sample:
    """The ``features`` that every cause's regression learns from. ``numbers`` are those that may be curved.

    ``components`` turns them into their principal components, whose ``variances`` fall.
    """

    features: Matrix
    numbers: Indices
    mean: Matrix
    spread: Vector
    components: Matrix
    variances: Vector

    @classmethod
    def of(cls, features: Matrix, numbers: Indices) -> "Sample":
        mean, (rows, width) = features.mean(axis=0), features.shape
        centred = features - mean
        if width > rows:
            _, roots, directions = np.linalg.svd(centred.astype(float), full_matrices=False)
            variances, components = roots**2 / rows, directions.T
        else:
            variances, components = (
                each[..., ::-1] for each in np.linalg.eigh((centred.T @ centred).astype(float) / rows)
            )
        return cls(features, numbers, mean, centred.std(axis=0).astype(float), components, variances.clip(0))

    @property
    def width(self) -> int:
        return len(self.mean)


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
    features, width, (pilot, *others) = sample.features, sample.width, pilots
    curved, knots = steps_in(features, _worth_curving(sample.numbers, pilot.strength))
    relevance, centres = _place_bumps(sample, pilot, rng)
    # Each kind of term is fitted in coordinates that make a ridge penalty the right prior for it.
    whitened = _whitening(_bumps(centres, centres))
    leading = (
        sample.components[:, :_LEADING] * np.sqrt(sample.variances[:_LEADING]) / max(sample.variances[0], 1)
    )
    own_lines = np.eye(width) if width <= _MOST_LINES else sample.components
    linear = np.column_stack([own_lines, leading, *(other.slopes for other in others)])
    bumps = _bumps(features * relevance.astype(np.float32), centres.astype(np.float32))
    steps = soft_steps(features, curved, knots.astype(np.float32))
    design = np.hstack([features @ linear.astype(np.float32), steps, bumps @ whitened.astype(np.float32)])
    ends = np.cumsum(
        [0, own_lines.shape[1], leading.shape[1], len(others), len(knots), whitened.shape[1]]
    ).tolist()
    lines, components, borrowed, bends, interactions = map(range, ends, ends[1:])
    blocks = [
        Block(lines, 0, 0.25 / width),
        Block(components, 0, 0.03),
        Block(borrowed, 0, 0.2),
        Block(bends, 0, 0.1 / max(len(np.unique(curved)), min(width, 16))),
        Block(interactions, 0, 0.3),
        Block(lines[:_MOST_LINES], 1, 0.025 / width),
        Block(interactions[:_CHANGING_BUMPS], 1, 0.03),
        Block(lines if width <= _MOST_BENDING else components, 2, 0.008 / width),
    ]
    slopes, without = fit_varying_slopes(design, blocks, target, loss, weights, tests)
    middle = design.mean(axis=0)

    def model(slopes: Matrix) -> SmoothHazard:
        joined = np.vstack([linear @ slopes[: bends.start], slopes[bends], whitened @ slopes[interactions]])
        return SmoothHazard(curved, knots, relevance, centres, joined, -middle @ slopes)

    return model(slopes), list(map(model, without))


def _worth_curving(numbers: Indices, strength: Vector) -> Indices:
    if len(numbers) <= _MOST_CURVED:
        return numbers
    strongest = numbers[np.argsort(-strength[numbers], kind="stable")[:_MOST_CURVED]]
    return strongest[strength[strongest] > 0]


def _place_bumps(sample: Sample, pilot: Pilot, rng: np.random.Generator) -> tuple[Vector, Matrix]:
    """Each feature's relevance, and centres drawn from a normal distribution that is like the rows'."""
    shares = pilot.strength + pilot.uncertainty
    relevance = (
        _BUMP_REACH * np.sqrt(shares / shares.sum()) / np.where(sample.spread > 1e-6, sample.spread, np.inf)
    )
    draws = rng.standard_normal((_BUMPS, len(sample.variances))) * np.sqrt(sample.variances)
    return relevance, (sample.mean + draws @ sample.components.T) * relevance


def _bumps(points: Matrix, centres: Matrix) -> Matrix:
    return np.exp(
        points @ centres.T - (points**2).sum(axis=1, keepdims=True) / 2 - (centres**2).sum(axis=1) / 2
    )


def _whitening(kernel: Matrix) -> Matrix:
    """Nyström's map from bumps to the terms of a Gaussian process, the smoothest first."""
    sizes, directions = np.linalg.eigh(kernel)
    kept = np.flatnonzero(sizes > _LEAST_EIGENVALUE)[::-1]
    return directions[:, kept] / np.sqrt(sizes[kept])
