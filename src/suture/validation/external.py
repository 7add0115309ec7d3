"""A saved model on another cohort: its outcome in the model's terms, and all that was found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Matrix
from suture.base.errors import SutureError, listed, unknown_name
from suture.base.notices import Notice
from suture.estimators.card import Card, CohortSummary
from suture.estimators.classifier import Classifier
from suture.outcomes import Outcome
from suture.outcomes.censoring import read_times
from suture.outcomes.endings import Endings, Statuses
from suture.tables.matrix.encoding import plain
from suture.validation.diagnostics.cohort import shifts, summarise
from suture.validation.held_out import HeldOut
from suture.validation.recalibration import Recalibration
from suture.validation.side_by_side import SideBySide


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
    scored: HeldOut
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
        return summarise(
            self.values, self.model.model_.inputs.schema, self.scored.outcome, self.scored.patients
        )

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
    card: Card,
    cells: pd.Series,
    time: Any,
    event: Sequence[Any],
    competing: Sequence[Any],
    censored: Sequence[Any] = (),
) -> Outcome:
    """The outcome with the model's classes, whichever of them occur.

    ``event``, ``competing`` and ``censored`` name this table's levels, where it words them in another way.
    """
    codes, distinct = pd.factorize(cells)
    if not len(distinct):
        raise SutureError("It is blank in every row, so there is nothing to validate against.")
    found = [plain(level) for level in distinct]
    if censored and card.horizon is None:
        raise SutureError("This model has no horizon, so nothing is censored. Leave out --censored.")
    if card.horizon is not None:
        statuses = Statuses(card.target, found, codes, *read_times(time, len(cells)))
        return _by_horizon(card, statuses, event, competing, censored)
    meant = _renamed(card, found, event, competing) if event or competing else _matched(card, found)
    # One more row for each of the model's levels gives the same classes as it has.
    levels = np.array([*meant, None], dtype=object)[codes]
    padded = pd.Series([*levels, *card.levels], dtype=object)
    return replace(Outcome.of(padded, event=card.event).take(np.arange(len(cells))), event_reason="")


def _by_horizon(
    card: Card, statuses: Statuses, event: Sequence[Any], competing: Sequence[Any], censored: Sequence[Any]
) -> Outcome:
    """Unnamed levels mean what they did in training, and new ones are placed as in `fit`."""
    assert card.horizon is not None
    if not (event or competing or censored):
        _matched(card, statuses.levels)
    named = {_key(level) for level in (*event, *competing, *censored)}

    def here(given: Sequence[Any], trained: Sequence[Level]) -> list[Level]:
        """The levels of this table that have a role. One that is given must exist here or in training."""
        if strange := {*map(_key, given)} - {*map(_key, (*statuses.levels, *card.levels))}:
            raise unknown_name("outcome level", strange.pop(), statuses.levels)
        keys = {*map(_key, given)} or {*map(_key, trained)} - named
        return [level for level in statuses.levels if _key(level) in keys]

    others = [level for level in card.levels if level not in (*card.event, *card.competing)]
    events, rivals, lost = here(event, card.event), here(competing, card.competing), here(censored, others)
    is_placed = len({*events, *rivals, *lost}) == len(statuses.levels)
    if card.competing and not (is_placed or competing or censored):
        raise SutureError(
            f"The model has the competing event {listed(card.competing)}. Name it here (--competing)."
        )
    if events or not is_placed:
        endings = Endings.of(statuses, events, rivals, lost if is_placed or censored else ())
    else:
        endings = Endings([], [statuses.levels.index(level) for level in rivals], "")
    if endings.rivals and not card.competing:
        raise SutureError("The model has no competing event, so none can be named. Give it to --censored.")
    outcome = Outcome.of_endings(statuses, replace(endings, reason=""), card.horizon)
    return replace(outcome, event_levels=card.event)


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
    if not card.event or competing:
        raise SutureError(f"The model has no {'competing ' * bool(card.event)}event, so none can be named.")
    if strange := {*map(_key, event)} - {*map(_key, (*found, *card.levels))}:
        raise unknown_name("outcome level", strange.pop(), found)
    other = next(level for level in card.levels if level not in card.event)
    return [card.event[0] if _key(level) in map(_key, event) else other for level in found]
