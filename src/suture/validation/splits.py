"""Which rows a validation uses, and how it splits them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Matrix
from suture.base.errors import SutureError
from suture.outcomes import BLANK, Outcome, describe_counts
from suture.outcomes.case_weights import check_effective
from suture.sampling.folds import assign_folds, splits
from suture.sampling.groups import first_copies, link_rows
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.matrix.schema import Schema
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

    All else is indexed by position in ``rows``. Under a holdout, the rows of fold -1 only train. The
    predictors are kept ``encoded`` where weights must allow for them.
    """

    rows: Indices
    outcome: Outcome
    groups: Indices
    fold_of: Indices
    without_outcome: int
    without_predictors: int
    copies: int
    are_centres: bool = False
    encoded: tuple[Matrix, Schema] | None = None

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
        schema = infer_schema(frame[labelled], frame.columns)[0]
        values = encode(frame, schema, warn=False)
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
        are_centres = not are_patients(frame.iloc[rows], linked)
        patients = np.arange(len(rows)) if are_centres else linked
        for part in (fold_of[0] >= 0, fold_of[0] < 0):
            check_effective(kept.take(part), patients[part], FEWEST_CASES)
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
            are_centres,
            (values, schema) if outcome.kind.is_censored else None,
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

    def score(
        self, risks: Sequence[Matrix], threshold: float | None, curves: Sequence[Matrix] | None = None
    ) -> HeldOut:
        """Gather each fold's ``risks``, and any ``curves``, for its test rows."""
        tested = self.tested
        return HeldOut(
            self.tested_outcome,
            self.groups[tested],
            self.fold_of[:, tested],
            self._gathered(risks),
            threshold,
            self.are_centres,
            None if curves is None else self._gathered(curves),
        )

    @cached_property
    def tested_outcome(self) -> Outcome:
        """Another period or site loses patients at its own pace, so tested rows give their own weights."""
        outcome = self.outcome.take(self.tested)
        return (
            outcome if self.encoded is None else outcome.given(self.encoded[0][self.tested], self.encoded[1])
        )

    def _gathered(self, parts: Sequence[Matrix]) -> np.ndarray:
        whole = np.zeros((*self.fold_of.shape, parts[0].shape[1]))
        for fold, part in zip(self.folds, parts, strict=True):
            whole[fold.repeat, fold.test] = part
        return whole[:, self.tested]

    def leaving_out(self, tested: Mask, kept: Mask) -> "Splits":
        """A holdout of the ``tested`` rows among those that are ``kept``."""
        return replace(
            self,
            rows=self.rows[kept],
            outcome=self.outcome.take(kept),
            groups=self.groups[kept],
            fold_of=np.where(tested[kept], 0, -1)[None],
            encoded=self.encoded and (self.encoded[0][kept], self.encoded[1]),
        )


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
    _check_cases(
        outcome.take(held).checked_for_scoring("The held-out rows"), groups[held], "The held-out rows have"
    )
    _check_cases(outcome.take(~held), groups[~held], "The rows outside the holdout have")
    return np.where(held, 0, -1)[None]
