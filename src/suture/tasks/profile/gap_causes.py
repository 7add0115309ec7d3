"""What predicts each column's gaps."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from suture.base.arrays import Indices, Matrix
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.matrix.schema import Schema
from suture.tasks.profile.ranks import Ranks
from suture.validation.diagnostics.cohort import OTHER
from suture.validation.diagnostics.disclosure import isolates_few

_MOST_CLUES, _WEAKEST_AUC, _FALSE_ALARM_RATE = 3, 0.6, 0.01


@dataclass(frozen=True)
class Clue:
    """Gaps are commoner where ``column`` is high, low, blank or filled, or is or is not at ``level``."""

    column: str
    when: Literal["high", "low", "blank", "filled", "is", "is not"]
    auc: float
    level: str = ""


def find_clues(values: Matrix, schema: Schema, ranks: Ranks, groups: Indices) -> dict[str, list[Clue]]:
    """For each column with gaps, the few others that best tell its blank rows from its filled ones."""
    blank = np.isnan(values)
    gappy = np.flatnonzero(blank.any(axis=0))
    marks = blank[:, gappy] * np.array([not isolates_few(blank[:, at], groups) for at in gappy], dtype=float)
    features = np.hstack([ranks.centred, (marks - marks.mean(axis=0)) / 2])
    aucs = _aucs(marks, features, np.hstack([ranks.seen, np.ones_like(marks)]))
    sources = np.concatenate([ranks.source, gappy])
    found = {}
    for position, row in zip(gappy.tolist(), aucs, strict=True):
        strength = np.abs(row - 0.5) * (sources != position)
        best: dict[int, Clue] = {}
        for at in np.argsort(-strength, kind="stable"):
            if len(best) == _MOST_CLUES or strength[at] < _WEAKEST_AUC - 0.5:
                break
            level = int(ranks.level[at]) if at < len(ranks.level) else None
            best.setdefault(sources[at], _clue(schema, sources[at], level, float(row[at])))
        found[schema[position].name] = list(best.values())
    return found


def _aucs(marks: Matrix, features: Matrix, seen: Matrix) -> Matrix:
    """Each feature's AUC for each column's blanks; 0.5 unless its Bonferroni-corrected rank test passes."""
    from scipy.special import ndtri
    from scipy.stats import hypergeom

    rows, inside, sums = seen.sum(axis=0), marks.T @ seen, marks.T @ features
    outside = rows - inside
    pairs = np.maximum(inside * outside, 1)
    variances = pairs * (features**2).sum(axis=0) / np.maximum(rows * (rows - 1), 1)
    alpha = _FALSE_ALARM_RATE / 2 / max(sums.size, 1)
    is_real = sums**2 > variances * ndtri(alpha) ** 2
    # The normal tail is far too thin for a yes/no feature with small counts, so those face an exact test.
    high = features > 0
    is_split = ((features == features.max(axis=0)) | (features == features.min(axis=0)) | (seen == 0)).all(
        axis=0
    )
    mark, at = np.nonzero(is_real & is_split)
    overlap = (marks.T @ high)[mark, at]
    # Far in the tail, the probability of exactly this overlap is close to the p-value.
    log_chance = hypergeom.logpmf(overlap, rows[at], inside[mark, at], high.sum(axis=0)[at])
    is_real[mark, at] = log_chance < np.log(alpha)
    return 0.5 + np.where(is_real & (np.minimum(inside, outside) >= FEWEST_PATIENTS), sums * rows / pairs, 0)


def _clue(schema: Schema, position: int, level: int | None, auc: float) -> Clue:
    """``level`` is a code, -1 for a number, or None for the column's blanks."""
    column, rises, size = schema[position], auc > 0.5, max(auc, 1 - auc)
    if level is None:
        return Clue(column.name, "blank" if rises else "filled", size)
    if level < 0:
        return Clue(column.name, "high" if rises else "low", size)
    if len(column.levels) == 2 and not rises:
        level, rises = 0, True
    name = OTHER if column.pooled and level == len(column.levels) - 1 else str(column.levels[level])
    return Clue(column.name, "is" if rises else "is not", size, name)
