"""Which rows a validation uses, and how it splits them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError
from suture.outcomes import BLANK, Outcome, describe_counts
from suture.sampling.folds import assign_folds, splits
from suture.sampling.groups import first_copies, link_rows
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.patients import are_patients
from suture.validation.held_out import FEWEST_CASES, HeldOut

FOLDS = 5
_ROWS_WORTH_REPEATING = 2_000


@dataclass(frozen=True)
class Fold:
    repeat: int
    train: Indices
    test: Indices


@dataclass(frozen=True)
class Splits:
    """The usable ``rows`` of a table, with their outcome, their groups, and a fold for each in each repeat.

    All else is indexed by position in ``rows``. Under a holdout, the rows of fold -1 only train.
    """

    rows: Indices
    outcome: Outcome
    groups: Indices
    fold_of: Indices
    without_outcome: int
    without_predictors: int
    copies: int
    are_centres: bool = False

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        outcome: Outcome,
        groups: Any = None,
        *,
        folds: int = FOLDS,
        repeats: int | None = None,
        holdout: Any = None,
        seed: int = 0,
    ) -> "Splits":
        """Leave out rows without an outcome or without any predictor, and split the rest.

        Small tables are split up to five times over, so that the luck of one split does not show.
        """
        if folds < 2 or (repeats is not None and repeats < 1):
            raise SutureError("Validation needs at least 2 folds and 1 repeat.")
        labelled = outcome.labels != BLANK
        values = encode(frame, infer_schema(frame[labelled], frame.columns)[0], warn=False)
        if values.shape[1] == 0:
            raise SutureError(
                "No column can be a predictor: each is empty, an identifier, a date or free text."
            )
        rows = np.flatnonzero(labelled & ~np.isnan(values).all(axis=1))
        values, kept = values[rows], outcome.take(rows)
        linked = link_rows(values, None if groups is None else np.asarray(groups, dtype=object)[rows])
        _check_cases(kept, linked, "The outcome has")
        if holdout is None:
            repeats = repeats or int(np.clip(_ROWS_WORTH_REPEATING // len(rows), 1, 5))
            rng = np.random.default_rng(seed)
            fold_of = np.array([assign_folds(kept.strata, linked, folds, rng) for _ in range(repeats)])
        else:
            fold_of = _given_split(_as_mask(holdout, len(frame))[rows], kept, linked, rows)
        originals = first_copies(values)
        copies = int(((originals != np.arange(len(rows))) & (linked == linked[originals])).sum())
        return cls(
            rows,
            kept,
            linked,
            fold_of,
            int((~labelled).sum()),
            int(labelled.sum()) - len(rows),
            copies,
            not are_patients(frame.iloc[rows], linked),
        )

    @property
    def folds(self) -> list[Fold]:
        return [
            Fold(repeat, *split) for repeat, fold_of in enumerate(self.fold_of) for split in splits(fold_of)
        ]

    @property
    def patients(self) -> Indices:
        """Each row's patient, by which a report counts."""
        return np.arange(len(self.groups)) if self.are_centres else self.groups

    @property
    def tested(self) -> Mask:
        return self.fold_of[0] >= 0

    @property
    def is_holdout(self) -> bool:
        return not self.tested.all()

    def score(self, risks_by_fold: list[Matrix], threshold: float | None) -> HeldOut:
        """Gather each fold's risks for its test rows. Their censoring weights come from its training rows."""
        risks = np.zeros((*self.fold_of.shape, len(self.outcome.classes)))
        weights = np.zeros(self.fold_of.shape)
        for fold, part in zip(self.folds, risks_by_fold, strict=True):
            risks[fold.repeat, fold.test] = part
            # Another period or site loses patients at its own pace, so it supplies its own weights.
            reference = None if self.is_holdout else self.outcome.take(fold.train)
            weights[fold.repeat, fold.test] = self.outcome.take(fold.test).weights(reference)
        held_out = HeldOut(
            self.outcome, self.groups, self.fold_of, weights, risks, threshold, self.are_centres
        )
        return held_out.take(self.tested)


def _check_cases(outcome: Outcome, groups: Indices, subject: str) -> None:
    cases = outcome.patients(groups)
    if min(cases.values()) >= FEWEST_CASES:
        return
    unit = "rows" if sum(cases.values()) == outcome.known.sum() else "separate patients or groups"
    raise SutureError(
        f"{subject} too few cases to validate a model: {describe_counts(cases)} ({unit}), "
        f"and each class needs {FEWEST_CASES}. {outcome.kind.remedy_for_few_cases}"
    )


def _as_mask(holdout: Any, rows: int) -> Mask:
    mask = np.asarray(holdout)
    if mask.shape != (rows,) or mask.dtype != bool:
        raise SutureError("The holdout must be True or False for each row: True for the rows to test on.")
    return mask


def _given_split(held: Mask, outcome: Outcome, groups: Indices, rows: Indices) -> Indices:
    if len(shared := np.intersect1d(groups[held], groups[~held])):
        first, second = sorted(rows[side & (groups == shared[0])][0] + 1 for side in (held, ~held))
        raise SutureError(
            f"Patients or copied records have rows on both sides of the holdout ({len(shared):,} of them, as "
            f"in rows {first:,} and {second:,}), so the model would be tested on patients it has seen. Keep "
            "each on one side."
        )
    _check_cases(outcome.take(held), groups[held], "The held-out rows have")
    _check_cases(outcome.take(~held), groups[~held], "The rows outside the holdout have")
    return np.where(held, 0, -1)[None]
