"""A score test of a model's assumption, pooled over imputed tables."""

import numpy as np
from scipy.special import chdtrc, fdtrc

from suture.base.arrays import Mask, Matrix
from suture.mice.pooling.rubin import joint_test

_FLAT, _MOST_LOST = 1e-7, 0.7


def score_test(
    scores: Matrix, spreads: np.ndarray, tested: Mask, *, under_null: bool = True
) -> tuple[float, float, float]:
    """That some of the scores are 0.

    If the gaps were drawn as if that were so, ``under_null``, the mean score is the observed data's. The
    variance between imputations is then subtracted, where Rubin's rules add it (Louis, JRSS B 1982;44:226).
    """
    scores, within = scores[:, tested], spreads.mean(axis=0)[np.ix_(tested, tested)]
    if not tested.any() or np.linalg.eigvalsh(within).min() < _FLAT:
        return np.nan, np.nan, np.nan
    scores = np.linalg.solve(np.linalg.cholesky(within), scores.T).T.astype(float)
    draws, df = scores.shape
    if not under_null:
        found = joint_test(scores, np.eye(df)[None])
        return found.statistic * df, df, found.p_value
    lost = min(scores.var(axis=0).mean(), _MOST_LOST)
    statistic = (scores.mean(axis=0) ** 2).sum() / (1 - lost)
    if lost < _FLAT:
        return statistic, df, chdtrc(df, statistic)
    # Satterthwaite's degrees of freedom allow for the noise in the share that was lost.
    return statistic, df, fdtrc(df, df * (draws - 1) * (1 / lost - 1) ** 2, statistic / df)
