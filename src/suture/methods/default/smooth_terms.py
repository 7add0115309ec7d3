"""The terms of the ensembles' smooth regressions: lines, soft steps, and Gaussian bumps for interactions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.states import require_array, state
from suture.methods.default.ensemble_inputs import soft_steps, steps_in

MOST_CURVED = 16
MOST_LINES = 200
"""More features than this are turned to their principal components."""

_LEADING = 5
_LEAST_EIGENVALUE = 1e-2


@state("smooth-terms")
class SmoothTerms:
    """Each of the ``curved`` features bends at one of the ``knots``. The bumps lie at ``centres``, which are
    simulated and are no patient's, among the features times their ``relevance``."""

    curved: Indices
    knots: Vector
    relevance: Vector
    centres: Matrix

    def __post_init__(self) -> None:
        require_array(self.centres, np.float64, None, len(self.relevance))

    def expand(self, features: Matrix) -> Matrix:
        steps = soft_steps(features, self.curved, self.knots)
        return np.hstack([features, steps, _bumps(features * self.relevance, self.centres)])


@dataclass(frozen=True)
class Sample:
    """The ``features`` that a regression learns from. ``numbers`` are those that may be curved.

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
class Basis:
    """A sample's terms, as a ``design`` in coordinates that make a ridge penalty the right prior for each.

    Its columns are the features' ``lines``, their leading ``components``, any ``borrowed`` directions, the
    ``bends`` and the ``interactions``.
    """

    terms: SmoothTerms
    design: Matrix
    lines: range
    components: range
    borrowed: range
    bends: range
    interactions: range
    _linear: Matrix
    _whitened: Matrix

    @classmethod
    def of(
        cls,
        sample: Sample,
        strength: Vector,
        uncertainty: float,
        rng: np.random.Generator,
        *,
        bumps: int,
        reach: float,
        borrowed: Sequence[Vector] = (),
    ) -> "Basis":
        """Features bend and interact as far as a pilot fit found a ``strength`` in them beyond chance.

        ``uncertainty`` is the variance of its standardised slopes. ``reach`` is the spread of the patients,
        in widths of a bump.
        """
        features, shares = sample.features, strength + uncertainty
        curved, knots = steps_in(features, _worth_curving(sample.numbers, strength))
        relevance = (
            reach * np.sqrt(shares / shares.sum()) / np.where(sample.spread > 1e-6, sample.spread, np.inf)
        )
        draws = rng.standard_normal((bumps, len(sample.variances))) * np.sqrt(sample.variances)
        centres = (sample.mean + draws @ sample.components.T) * relevance
        whitened = _whitening(_bumps(centres, centres))
        leading = (
            sample.components[:, :_LEADING]
            * np.sqrt(sample.variances[:_LEADING])
            / max(sample.variances[0], 1)
        )
        lines = np.eye(sample.width) if sample.width <= MOST_LINES else sample.components
        linear = np.column_stack([lines, leading, *borrowed])
        heights = _bumps(features * relevance.astype(np.float32), centres.astype(np.float32))
        steps = soft_steps(features, curved, knots.astype(np.float32))
        design = np.hstack(
            [features @ linear.astype(np.float32), steps, heights @ whitened.astype(np.float32)]
        )
        ends = np.cumsum(
            [0, lines.shape[1], leading.shape[1], len(borrowed), len(knots), whitened.shape[1]]
        ).tolist()
        first, second, third, fourth, fifth = map(range, ends, ends[1:])
        terms = SmoothTerms(curved, knots, relevance, centres)
        return cls(terms, design, first, second, third, fourth, fifth, linear, whitened)

    @property
    def bend_variance(self) -> float:
        """A first guess for each bend's slope, if all the terms together have a variance of about 1."""
        return 0.1 / max(len(np.unique(self.terms.curved)), min(len(self.terms.relevance), MOST_CURVED))

    def on_terms(self, slopes: Matrix) -> Matrix:
        """The design's ``slopes``, as those of `SmoothTerms.expand`."""
        lines, interactions = slopes[: self.bends.start], slopes[self.interactions]
        return np.vstack([self._linear @ lines, slopes[self.bends], self._whitened @ interactions])


def _worth_curving(numbers: Indices, strength: Vector) -> Indices:
    if len(numbers) <= MOST_CURVED:
        return numbers
    strongest = numbers[np.argsort(-strength[numbers], kind="stable")[:MOST_CURVED]]
    return strongest[strength[strongest] > 0]


def _bumps(points: Matrix, centres: Matrix) -> Matrix:
    return np.exp(
        points @ centres.T - (points**2).sum(axis=1, keepdims=True) / 2 - (centres**2).sum(axis=1) / 2
    )


def _whitening(kernel: Matrix) -> Matrix:
    """Nyström's map from bumps to the terms of a Gaussian process, the smoothest first."""
    sizes, directions = np.linalg.eigh(kernel)
    kept = np.flatnonzero(sizes > _LEAST_EIGENVALUE)[::-1]
    return directions[:, kept] / np.sqrt(sizes[kept])
