"""Target leakage: columns that give the outcome away, and those that may."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Vector
from suture.outcomes import Outcome
from suture.outcomes.case_weights import only_in
from suture.sampling.groups import link_rows
from suture.validation.leaks.amounts import Amounts
from suture.validation.leaks.computed import computed_signs
from suture.validation.leaks.detector import LeakDetector
from suture.validation.leaks.gaps_alone import gaps_alone
from suture.validation.leaks.outcome_encodings import OutcomeEncodings
from suture.validation.leaks.separation import CodedColumn
from suture.validation.leaks.signs import GapsAlone, Leaks, Sign

__all__ = ["GapsAlone", "Leaks", "Sign", "find_leaks"]


def find_leaks(
    predictors: pd.DataFrame,
    target: pd.Series,
    outcome: Outcome | None = None,
    groups: pd.Series | None = None,
    kept: Collection[str] = (),
) -> Leaks:
    """Judge whether each predictor, or the gaps of those that remain, give the outcome away.

    Parameters
    ----------
    predictors : DataFrame
    target : Series
        The outcome's column.
    outcome : Outcome, default=None
        The outcome built from ``target``, if it has a chosen event, a horizon, an order or another kind.
    groups : Series, default=None
        Each row's patient.
    kept : collection of str, default=()
        Columns that are known at the moment of prediction, whatever they look like.

    Returns
    -------
    Leaks
        The columns to be ``left_out`` and the ``suspects``, each with its sign, and ``gaps_alone``.

    Examples
    --------
    >>> died = pd.Series(["yes", "no"] * 20, name="died")
    >>> list(find_leaks(pd.DataFrame({"cause": ["stroke", None] * 20}), died).left_out)
    ['cause']
    """
    outcome = outcome or Outcome.of(target)
    if outcome.case_weights is not None and outcome.weightless:
        rows = outcome.case_weights > 0
        predictors, target, outcome = predictors[rows], target[rows], outcome.take(rows)
        groups = only_in(rows, groups)
    columns = {name: CodedColumn.of(cells) for name, cells in predictors.items()}
    codes = np.array([column.codes for column in columns.values()], dtype=float).T
    codes[codes < 0] = np.nan
    linked = link_rows(codes.reshape(len(predictors), len(columns)), groups)
    detector = LeakDetector(str(target.name), outcome, OutcomeEncodings.of(outcome, target), linked)
    signs = {name: sign for name in columns if (sign := detector.sign(predictors[name], columns[name]))}
    signs |= detector.restated_times(predictors, signs)
    signs |= detector.other_endings(predictors, columns, signs)
    labellings = detector.encodings.predicted
    if (numbers := _numbers(outcome)) is not None:
        amounts = Amounts.of(str(target.name), numbers, linked)
        signs = _stronger(signs, {name: amounts.sign(str(name), column) for name, column in columns.items()})
        rest = [name for name in columns if name not in signs or not signs[name].is_certain]
        signs = _stronger(signs, computed_signs(predictors[rest], amounts, kept))
        labellings = [outcome.strata, np.where(outcome.known, _is_upper_half(numbers), -1)]
    certain = {name: sign for name, sign in signs.items() if sign.is_certain}
    remaining = predictors[[name for name in columns if name not in certain and name not in kept]]
    models = [gaps_alone(remaining, labels, linked) for labels in labellings]
    return Leaks(
        left_out={name: sign for name, sign in certain.items() if name not in kept},
        kept={name: sign for name, sign in certain.items() if name in kept},
        suspects={name: signs[name] for name in remaining.columns if name in signs},
        gaps_alone=max(filter(None, models), key=lambda gaps: len(gaps.columns), default=None),
    )


def _numbers(outcome: Outcome) -> Vector | None:
    """Each row's number, or its grade: as it is written if that is a number, or else its place."""
    if not outcome.kind.is_ordered:
        return outcome.numbers
    grades = pd.to_numeric(pd.Series(outcome.classes), errors="coerce").to_numpy(dtype=float)
    grades = grades if (np.diff(grades) > 0).all() else np.arange(len(grades))
    return np.where(outcome.known, grades[outcome.labels], np.nan)


def _is_upper_half(numbers: Vector) -> Mask:
    return (pd.Series(numbers).rank(pct=True) > 0.5).to_numpy()


def _stronger(signs: dict[str, Sign], more: Mapping[str, Sign | None]) -> dict[str, Sign]:
    """A certain sign replaces a doubtful one; else the first stays."""
    return signs | {
        name: sign
        for name, sign in more.items()
        if sign and (name not in signs or sign.is_certain > signs[name].is_certain)
    }
