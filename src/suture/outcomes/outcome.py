"""The outcome of each row. This is the one place that chooses its kind."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.errors import SutureError
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.outcomes.binary import Binary
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.follow_up import FollowUp, read_times, time_since
from suture.outcomes.horizon_units import unit_doubts
from suture.outcomes.horizons import Horizons, check_within, read_horizons, round_horizons
from suture.outcomes.kind import OutcomeKind
from suture.outcomes.levels import (
    BLANK,
    Levels,
    default_event,
    either,
    find_levels,
    read_levels,
)
from suture.outcomes.multiclass import Multiclass
from suture.outcomes.survival import TimeToEvent
from suture.tables.matrix.schema import Schema
from suture.tables.settings.options import several


@dataclass(frozen=True)
class Outcome:
    """Each row's outcome. Build one with `Outcome.of`.

    It can stand for ``y`` in scikit-learn's cross-validation, which takes its rows as it would an array's.
    With follow-up or blanks, it is split by ``KFold`` or by groups, and scored by `scorer`.

    Attributes
    ----------
    kind : OutcomeKind
        What the outcome is, apart from its rows: binary, multiclass, or an event in time.
    labels : ndarray of int
        Each row's position in ``classes``; -1 where it is blank, and -2 where follow-up ended too early.
    follow_up : FollowUp or None
        Each row's time, and what ended it.
    event_reason : str
        Why that level is the event.
    has_round_horizons : bool
        Whether the horizons were picked, and not given.
    """

    kind: OutcomeKind
    labels: Indices
    follow_up: FollowUp | None = None
    event_reason: str = ""
    has_round_horizons: bool = False

    @classmethod
    def of(
        cls,
        y: Any,
        *,
        event: Levels = None,
        time: Any = None,
        since: Any = None,
        horizon: Horizons = None,
        competing: Levels = None,
        censored: Levels = None,
    ) -> "Outcome":
        """Read an outcome column. Pass the result as ``y`` to an estimator's ``fit``, or to `evaluate`.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            Each row's class or, with ``time``, how its follow-up ended. scikit-survival's structured
            array holds both.
        event : level or list of levels, default=None
            The level of interest, or several that count as one. By default the obvious one of two.
        time : array-like of shape (n_rows,), default=None
            How long each row was followed or, with ``since``, when that ended.
        since : array-like of shape (n_rows,), default=None
            When each row's follow-up began. The time is then the days between two dates, or the difference
            of two numbers.
        horizon : float or list of float, default=None
            The times by which the risk is reported, in the unit of ``time``; by default, round ones. The
            classes say whether the event came by the last.
        competing : level or list of levels, default=None
            The levels that rule the event out.
        censored : level or list of levels, default=None
            The levels that end follow-up with the patient's fate unknown.

        Returns
        -------
        Outcome

        Raises
        ------
        OpenQuestions
            If it is not certain what a level that was not named means.

        Examples
        --------
        >>> Outcome.of(["lived", "died", "lived"]).event_name
        'died'
        """
        if isinstance(y, Outcome):
            if event is not None:
                raise SutureError("This outcome has its event already. Name the event in Outcome.of alone.")
            return y
        if time is None and (fields := getattr(getattr(y, "dtype", None), "names", None)):
            y, time = _fields_of(y, fields)
            event = True if event is None and y.dtype == bool else event
        name, horizons = (
            str(y.name) if isinstance(y, pd.Series) and y.name is not None else "",
            read_horizons(horizon),
        )
        if time is None:
            if horizons or since is not None or several(competing) + several(censored):
                raise SutureError(f"Censored follow-up needs a time column ({Setting('time')}).")
            return cls._of_classes(name, *read_levels(y), event)
        levels, codes = read_levels(y, fewest=1)
        time_name, times = read_times(time if since is None else time_since(since, time), len(codes))
        statuses = Statuses(name or "y", levels, codes, time_name or "time", times)
        endings = Endings.of(statuses, event, competing, censored)
        follow_up, events = endings.follow_up(statuses), tuple(levels[at] for at in endings.events)
        check_within(horizons, follow_up.longest)
        kind = TimeToEvent(
            name, tuple(levels), (False, True), 1, events, time_name, np.inf, follow_up.competing
        )
        kind = kind.with_horizons(horizons or round_horizons(follow_up, time_name))
        if horizons and since is not None:
            heed(unit_doubts(kind, follow_up.longest, follow_up))
        return cls(kind, follow_up.labels, follow_up, endings.reason, not horizons).of_kind(kind)

    @classmethod
    def _of_classes(cls, name: str, levels: list[Level], codes: Indices, event: Levels) -> "Outcome":
        events, reason = find_levels(event, levels), "as asked"
        if not events:
            events, reason = default_event(levels, codes)
        if len(events) == len(levels):
            raise SutureError("Every level of the outcome is named as the event. Leave at least one out.")
        if not events:
            return cls(Multiclass(name, tuple(levels), tuple(levels)), codes)
        kind = Binary.of(name, levels, [levels[at] for at in events])
        labels = np.select([codes == BLANK, np.isin(codes, events)], [BLANK, kind.event], 1 - kind.event)
        return cls(kind, labels, None, reason)

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.kind.classes

    @property
    def event(self) -> int | None:
        """The position of the class whose risk is reported, if there is just one."""
        return self.kind.rule().event

    @property
    def event_levels(self) -> tuple[Level, ...]:
        return tuple(self.kind.terms()["event"])

    @property
    def event_name(self) -> str:
        return either(self.event_levels)

    @property
    def known(self) -> Mask:
        """The rows whose class is known."""
        return self.labels >= 0

    @property
    def counts(self) -> dict[Level, int]:
        found = np.bincount(self.labels[self.known], minlength=len(self.classes))
        return dict(zip(self.classes, found.tolist(), strict=True))

    @property
    def witness(self) -> pd.Series:
        """What one patient's rows would share."""
        return self.kind.witness(self)

    @property
    def strata(self) -> Indices:
        """What folds and samples keep in proportion."""
        return self.kind.strata(self)

    def describe(self) -> str:
        """A sentence on how the outcome fell in these rows."""
        return self.kind.describe_rows(self)

    def patients(self, groups: Indices) -> dict[Level, int]:
        """How many separate groups each class has, under the name that a message gives it."""
        names = self.kind.class_names
        return {name: len(np.unique(groups[self.labels == at])) for at, name in enumerate(names)}

    def at(self, horizon: float) -> "Outcome":
        """The same rows, labelled by what had happened at another time."""
        return self.of_kind(self.kind.at(horizon))

    def with_horizons(self, horizons: Horizons) -> "Outcome":
        """The same rows, to be reported at other times."""
        return replace(
            self.of_kind(self.kind.with_horizons(read_horizons(horizons))), has_round_horizons=False
        )

    def scorable_in(self, rows: Mask) -> "Outcome":
        """Where the horizons were not given, round ones that these ``rows`` were followed to."""
        if (
            self.follow_up is None
            or not self.has_round_horizons
            or not (self.labels[rows] == self.event).any()
        ):
            return self
        horizons = round_horizons(self.follow_up.take(rows), self.kind.time_column or "")
        return (
            self.of_kind(self.kind.with_horizons(horizons)) if horizons[-1] < self.follow_up.horizon else self
        )

    def of_kind(self, kind: OutcomeKind) -> "Outcome":
        assert self.follow_up is not None and isinstance(kind, TimeToEvent)
        follow_up = replace(self.follow_up, horizon=kind.horizon)
        return replace(self, kind=kind, labels=follow_up.labels, follow_up=follow_up)

    def given(self, values: Matrix, schema: Schema) -> "Outcome":
        """The same rows, with censoring weights that allow for their encoded predictors."""
        return self.kind.given(self, values, schema)

    def weights(self) -> Vector:
        """Each row's weight: 0 for an unknown class, and more for those that stand in for censored rows."""
        return self.kind.weights(self)

    def checked_for_scoring(self, rows: str = "These rows") -> "Outcome":
        if not self.kind.can_be_scored(self):
            raise SutureError(
                f"{rows} cannot show {self.kind.describe()}, since their follow-up ends too soon. "
                f"Choose an earlier time ({Setting('horizon')})."
            )
        return self

    def take(self, rows: Indices | Mask) -> "Outcome":
        return replace(self, labels=self.labels[rows], follow_up=self.follow_up and self.follow_up.take(rows))

    def __len__(self) -> int:
        return len(self.labels)

    # scikit-learn splits and scores an outcome through these three.

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> "Outcome":
        return self.take(np.atleast_1d(np.arange(len(self))[rows]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """Each row's class. With follow-up or blanks, a second column keeps a plain scorer from using it."""
        if self.follow_up is None and self.known.all():
            return np.asarray(self.kind.class_array[self.labels], dtype)
        return np.column_stack([self.labels, np.full(len(self), 0.5)]).astype(dtype)


def _fields_of(y: np.ndarray, fields: tuple[str, ...]) -> tuple[pd.Series, pd.Series]:
    if len(fields) != 2 or y.dtype[1].kind not in "iuf":
        raise SutureError("A structured y has two fields: whether the event came, and then the time.")
    status, time = (pd.Series(y[name], name=name) for name in fields)
    return status, time
