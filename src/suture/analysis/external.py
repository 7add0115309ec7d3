"""A saved model on another cohort: its outcome in the model's terms, and all that was found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suture.analysis.findings.cohort import shifts, summarise
from suture.analysis.recalibration import Recalibration
from suture.analysis.scoring import Scored
from suture.analysis.side_by_side import SideBySide
from suture.base.arrays import Indices, Level, Matrix
from suture.base.errors import SutureError, listed, unknown_name
from suture.estimators.card import Card, CohortSummary
from suture.estimators.classifier import Classifier
from suture.tables.decisions import Notice
from suture.tables.encoding import plain
from suture.tables.outcome import Outcome


@dataclass(frozen=True, repr=False)
class ValidationResult(SideBySide):
    """``figures`` is the main table. ``rows`` are the usable rows of ``frame``, encoded in ``values``.

    ``card`` is the model's, in this table's names. ``recalibration`` holds the updated model, if asked for.
    """

    name: str
    frame: pd.DataFrame
    card: Card
    model: Classifier
    rows: Indices
    values: Matrix
    scored: Scored
    without_outcome: int
    notices: tuple[Notice, ...]
    seed: int
    subgroups: dict[str, pd.DataFrame]
    recalibration: Recalibration | None

    @cached_property
    def figures(self) -> pd.DataFrame:
        return self.scored.figures()

    @cached_property
    def earlier(self) -> pd.DataFrame:
        """The figures that the model was saved with; blank where it has none."""
        saved = pd.DataFrame(self.card.figures, index=self.figures.columns, dtype=float).T
        return saved.reindex(self.figures.index)

    @cached_property
    def cohort(self) -> CohortSummary:
        return summarise(self.values, self.model.model_.inputs.schema, self.scored.outcome)

    @cached_property
    def shifts(self) -> pd.DataFrame | None:
        """How each predictor and its gaps differ from the training rows', if the model describes those."""
        first = self.card.cohort
        return None if first is None else shifts(first, self.cohort, self.model.model_.inputs.schema)

    @property
    def without_predictors(self) -> int:
        return len(self.frame) - len(self.rows) - self.without_outcome

    @property
    def repeats_training(self) -> bool:
        """Whether these rows have the very statistics of those that the model was fitted on."""
        if self.shifts is None or len(self.rows) != self.card.rows:
            return False
        return bool(self.shifts["difference"].abs().max() < 1e-9)

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {"here": self.figures} | ({"earlier": self.earlier} if self.card.figures else {})


def outcome_like(
    card: Card, cells: pd.Series, time: Any, event: Sequence[Any], competing: Sequence[Any]
) -> Outcome:
    """The outcome with the model's classes, whichever of them occur.

    ``event`` and ``competing`` name this table's levels, where it words them in another way.
    """
    codes, distinct = pd.factorize(cells)
    if not len(distinct):
        raise SutureError("It is blank in every row, so there is nothing to validate against.")
    found = [plain(level) for level in distinct]
    meant = _renamed(card, found, event, competing) if event or competing else _matched(card, found)
    # One more row for each of the model's levels gives the same classes as it has.
    levels = np.array([*meant, None], dtype=object)[codes]
    padded = pd.Series([*levels, *card.levels], dtype=object)
    times = None if time is None else time.reset_index(drop=True).reindex(padded.index)
    outcome = Outcome.of(padded, event=card.event, time=times, horizon=card.horizon, competing=card.competing)
    return replace(outcome.take(np.arange(len(cells))), event_reason="")


def _key(level: Any) -> str:
    return str(plain(level)).strip().casefold()


def _matched(card: Card, found: list[Level]) -> list[Level]:
    known = {_key(level): level for level in card.levels}
    if strange := [level for level in found if _key(level) not in known]:
        remedy = "Name the levels that are the event here (--event)" if card.event else "Recode them"
        raise SutureError(
            f"It holds {listed(strange)}, but the model knows {listed(card.levels, 12)}. "
            f"{remedy}, or leave those rows out (--where)."
        )
    return [level if level in card.levels else known[_key(level)] for level in found]


def _renamed(card: Card, found: list[Level], event: Sequence[Any], competing: Sequence[Any]) -> list[Level]:
    others = [level for level in card.levels if level not in (*card.event, *card.competing)]
    if not card.event or (competing and not card.competing):
        raise SutureError(f"The model has no {'competing ' * bool(card.event)}event, so none can be named.")
    keys = {_key(level) for level in (*found, *card.levels)}
    for level in (*event, *competing):
        if _key(level) not in keys:
            raise unknown_name("outcome level", level, found)
    roles = {_key(level): card.competing[0] for level in competing or card.competing}
    roles |= {_key(level): card.event[0] for level in event or card.event}
    has_strangers = not {*map(_key, found)} <= {*roles, *map(_key, others)}
    if card.competing and not competing and has_strangers:
        raise SutureError(
            f"The model has the competing event {listed(card.competing)}. Name it here (--competing)."
        )
    return [roles.get(_key(level), others[0] if others else "censored") for level in found]
