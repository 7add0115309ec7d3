"""Linear mixed models by REML, with Satterthwaite's degrees of freedom, as R's lme4 and lmerTest have them.

statsmodels' MixedLM loops over the clusters in Python, and has no such degrees of freedom. Here the rows are
summed once, and the likelihood sweeps the random effects out of those sums for all clusters together.
"""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.newton import minimise
from suture.mice.pooling.clusters import Clustering, NoFit, Solution
from suture.tables.formula.design import standardise

_STEP = 1e-3  # Of the finite differences.
_MOST_RESTARTS, _SIDESTEPS = 10, (0.3, -0.3, 0.1, -0.1, 0.02, -0.02)
_NO_VARIANCE = 1e-6  # As a share of the residual variance.


class _Reml:
    """The likelihood with the coefficients and the residual variance profiled out.

    A ``point`` holds the lower triangle of the random effects' Cholesky factor and then any outer deviation,
    in residual deviations. They are on an arcsinh scale, which is as smooth at zero as at a thousand.
    """

    def __init__(self, design: Matrix, outcome: Vector, clusters: Clustering, effects: Matrix) -> None:
        columns = np.column_stack([np.ones(len(design)), design, outcome])
        self.width, self.residual_df = effects.shape[1], len(design) - design.shape[1]
        self._lower, self._products = np.tril_indices(self.width), columns.T @ columns
        both = np.hstack([effects, columns])
        self._by_cluster = np.array([clusters.totals(effect[:, None] * both) for effect in effects.T])
        self._outer = None
        if clusters.outer:
            first_rows = np.unique(clusters.codes, return_index=True)[1]
            self._outer = Clustering(clusters.outer.codes[first_rows])
            self._by_outer = clusters.outer.totals(columns)
        self.start = np.append(np.eye(self.width)[self._lower], [1.0] * bool(clusters.outer)) / 2

    def factor(self, point: Vector) -> Matrix:
        factor = np.zeros((self.width, self.width))
        factor[self._lower] = np.sinh(point[: len(self._lower[0])])
        return factor

    def swept(self, point: Vector) -> tuple[Matrix, float]:
        """The columns' products, weighted by the rows' inverse covariance, and its log determinant."""
        factor, width = self.factor(point), self.width
        sums = (factor.T @ self._by_cluster.reshape(width, -1)).reshape(self._by_cluster.shape)
        sums[..., :width] = sums[..., :width] @ factor
        products, log_determinant = self._products.copy(), 0.0
        by_outer = self._by_outer.copy() if self._outer else np.empty(0)
        for effect, own in enumerate(sums):
            pivots = 1 + own[:, effect]
            scaled = own / pivots[:, None]
            for later in range(effect + 1, width):
                sums[later] -= own[:, later, None] * scaled
            products -= own[:, width:].T @ scaled[:, width:]
            log_determinant += np.log(pivots).sum()
            if self._outer:
                by_outer -= self._outer.totals(own[:, width, None] * scaled[:, width:])
        if self._outer:
            variance = np.sinh(point[-1]) ** 2
            pivots = 1 + variance * by_outer[:, 0]
            products -= variance * by_outer.T @ (by_outer / pivots[:, None])
            log_determinant += np.log(pivots).sum()
        return products[1:, 1:], log_determinant

    def deviance(self, point: Vector) -> float:
        products, log_determinant = self.swept(point)
        logs = 2 * np.log(np.linalg.cholesky(products).diagonal())
        return float(log_determinant + logs[:-1].sum() + self.residual_df * logs[-1])

    def solved(self, point: Vector) -> tuple[Vector, Matrix, float]:
        """The coefficients, their covariance and the residual variance."""
        products = self.swept(point)[0]
        inverse = np.linalg.inv(products[:-1, :-1])
        estimates = inverse @ products[:-1, -1]
        residual = (products[-1, -1] - estimates @ products[:-1, -1]) / self.residual_df
        return estimates, residual * inverse, residual


def fit_mixed(
    design: Matrix, outcome: Vector, clusters: Clustering, slope: tuple[str, Vector] | None
) -> Solution:
    """A random intercept at each level of the ``clusters``, and any named ``slope`` at the innermost.

    The ``design`` has uncorrelated columns of unit variance.
    """
    effects, to_units = standardise(slope[1][:, None] if slope else design[:, :0])
    _check(design, outcome, clusters, effects)
    # Fitting what least squares leaves, in its own deviations, keeps large means out of the sums.
    plain = outcome @ design / len(design)
    left = outcome - design @ plain
    unit = left.std()
    reml = _Reml(design, left / unit, clusters, effects)

    best, inverse = _lowest(reml.deviance, reml.start)
    estimates, covariance, residual = reml.solved(best)
    relative = reml.factor(best) @ reml.factor(best).T
    intercepts = [relative[0, 0], np.sinh(best[-1]) ** 2]

    def df(contrasts: Matrix) -> Vector:
        scaled = contrasts / abs(contrasts).max(axis=1, keepdims=True)

        def log_variances(point: Vector) -> Vector:
            return np.log((scaled @ reml.solved(point)[1] * scaled).sum(axis=1))

        steps = _STEP * np.eye(len(best))
        slopes = np.array([log_variances(best + h) - log_variances(best - h) for h in steps]) / (2 * _STEP)
        found: Vector = 1 / ((inverse @ slopes * slopes).sum(axis=0) + 1 / reml.residual_df)
        # At a variance of zero, that formula would count every row as independent.
        for level, variance in zip(clusters.levels, intercepts, strict=False):
            if variance < _NO_VARIANCE:
                found = np.minimum(found, level.between_within(design @ np.linalg.inv(contrasts)))
        return found

    own = to_units @ relative @ to_units.T
    shares = {clusters.outer.name: intercepts[1] * (intercepts[1] > _NO_VARIANCE)} if clusters.outer else {}
    shares[clusters.name] = own[0, 0] * (own[0, 0] > _NO_VARIANCE)
    if slope:
        shares[f"{clusters.name}: {slope[0]}"] = own[1, 1]
        shares[f"{clusters.name}: covariance"] = own[0, 1]
    components = {
        name: float(share * residual * unit**2) for name, share in {**shares, "residual": 1}.items()
    }
    return Solution(plain + unit * estimates, unit**2 * covariance, df, components=components)


def _check(design: Matrix, outcome: Vector, clusters: Clustering, effects: Matrix) -> None:
    name = f"'{clusters.name}'"
    if clusters.are_constant(effects[:, 1:]).any():
        raise NoFit(f"The random slope's column never changes within {name}.", "Remove the slope.")
    if len(design) <= len(clusters) * effects.shape[1]:
        raise NoFit(
            f"There are too few rows within {name} to tell its random effects from the residual.",
            "Use fewer random effects.",
        )
    clusters.require_varying(outcome)
    for level in clusters.levels:
        within = design - level.row_means(design)
        if len(level) <= (np.linalg.eigvalsh(within.T @ within / len(design)) < 1e-10).sum():
            raise NoFit(
                f"The terms tell every '{level.name}' apart, which leaves nothing to show how they vary.",
                "Remove a term that is constant within them.",
            )


def _lowest(function: Callable[[Vector], float], point: Vector) -> tuple[Vector, Matrix]:
    """The minimum, and the inverse Hessian there.

    The slope is 0 wherever a deviation is, so Newton's method can rest on a saddle. It then starts again from
    a little way down the side.
    """

    def objective(point: Vector) -> tuple[float, Callable[[], tuple[Vector, Vector]]]:
        def newton_step() -> tuple[Vector, Vector]:
            gradient, inverse, _ = _derivatives(function, point)
            step = inverse @ gradient
            return gradient, step / max(1.0, 2 * np.abs(step).max())

        return function(point), newton_step

    for _ in range(_MOST_RESTARTS):
        point = minimise(objective, point, tolerance=1e-6)
        gradient, inverse, flattest = _derivatives(function, point)
        aside = min((point + size * flattest for size in _SIDESTEPS), key=function)
        if function(aside) < function(point) - 1e-5:
            point = aside
        elif gradient @ inverse @ gradient < 1e-2:
            return point, inverse
    raise NoFit("The variances of the random effects did not converge.", "Use fewer of them.")


def _derivatives(function: Callable[[Vector], float], point: Vector) -> tuple[Vector, Matrix, Vector]:
    """The gradient, the inverse Hessian with its curvatures taken as positive, and the axis of the least."""
    steps, here = _STEP * np.eye(len(point)), function(point)
    above, below = (np.array([function(point + sign * step) for step in steps]) for sign in (1, -1))
    bends = above + below - 2 * here
    hessian = np.diag(bends)
    for one, other in combinations(range(len(point)), 2):
        both = steps[one] + steps[other]
        bend = function(point + both) + function(point - both) - 2 * here
        hessian[one, other] = hessian[other, one] = (bend - bends[one] - bends[other]) / 2
    curvatures, axes = np.linalg.eigh(hessian / _STEP**2)
    return (above - below) / (2 * _STEP), axes / np.maximum(abs(curvatures), 1e-4) @ axes.T, axes[:, 0]
