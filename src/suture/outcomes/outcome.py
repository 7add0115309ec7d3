"""The outcome of each row. This is the one place that chooses its kind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Matrix, Vector
from suture.base.errors import SutureError
from suture.base.questions import heed
from suture.base.settings import Setting
from suture.engines.losses import Target
from suture.outcomes.binary import Binary
from suture.outcomes.case_weights import only_in, read_weights
from suture.outcomes.continuous import Continuous, read_numbers
from suture.outcomes.endings import Endings, Statuses
from suture.outcomes.follow_up import FollowUp, read_times, time_since
from suture.outcomes.horizon_units import unit_doubts
from suture.outcomes.horizons import Horizons, check_within, read_horizons, round_horizons
from suture.outcomes.kind import OutcomeKind
from suture.outcomes.levels import (
    BLANK,
    Levels,
    as_series,
    default_event,
    either,
    find_levels,
    looks_continuous,
    read_levels,
)
from suture.outcomes.multiclass import Multiclass
from suture.outcomes.ordinal import Ordinal, in_order
from suture.outcomes.survival import TimeToEvent
from suture.tables.checks.stray_cells import StrayCells
from suture.tables.matrix.schema import Schema
from suture.tables.settings.options import several


@dataclass(frozen=True)
class Outcome:
    """Each row's outcome. Build one with `Outcome.of`.

    It can stand for ``y`` in scikit-learn's cross-validation, which takes its rows as it would an array's.
    With follow-up, weights or blanks, it is split by ``KFold`` or by groups, and scored by `scorer`.

    Attributes
    ----------
    kind : OutcomeKind
        What the outcome is, apart from its rows: binary, multiclass, ordinal, continuous or survival.
    labels : ndarray of int
        Each row's position in ``classes``; -1 where it is blank, and -2 where follow-up ended too early.
        Every known row of a continuous outcome has 0.
    follow_up : FollowUp or None
        Each row's time, and what ended it.
    numbers : ndarray of float or None
        Each row's value, if the outcome is continuous.
    case_weights : ndarray of float or None
        How much of the population each row stands for.
    event_reason : str
        Why that level is the event.
    has_round_horizons : bool
        Whether the horizons were picked, and not given.
    """

    kind: OutcomeKind
    labels: Indices
    follow_up: FollowUp | None = None
    numbers: Vector | None = None
    case_weights: Vector | None = None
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
        ordered: bool | Sequence[Level] | None = None,
        continuous: bool | None = None,
        weights: Any = None,
    ) -> "Outcome":
        """Read an outcome column. Pass the result as ``y`` to an estimator's ``fit``, or to `evaluate`.

        Parameters
        ----------
        y : array-like of shape (n_rows,)
            Each row's class, grade or number or, with ``time``, how its follow-up ended. scikit-survival's
            structured array holds both.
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
        ordered : bool or list of levels, default=None
            Whether the levels are the grades of a scale, or those grades, lowest first. By default only an
            ordered categorical's are.
        continuous : bool, default=None
            Whether it is a number to predict. By default it is if it has fractions, or over 30 values.
        weights : array-like of shape (n_rows,), default=None
            How much of the population each row stands for. They weigh fitting, and every figure with its
            interval. Only their ratios matter, and a row with 0 is left out.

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
        if y is None:
            raise SutureError("This estimator requires y to be passed, but the target y is None.")
        if isinstance(y, Outcome):
            if event is not None:
                raise SutureError("This outcome has its event already. Name the event in Outcome.of alone.")
            return y.weighted(weights)
        if time is None and (fields := getattr(getattr(y, "dtype", None), "names", None)):
            y, time = _fields_of(y, fields)
            event = True if event is None and y.dtype == bool else event
        if weights is not None and not (kept := read_weights(weights, len(as_series(y))) > 0).all():
            # A row of weight 0 has no say in the kind, the classes, the event or the horizons.
            rest = cls.of(
                only_in(kept, y),
                event=event,
                time=only_in(kept, time),
                since=only_in(kept, since),
                horizon=horizon,
                competing=competing,
                censored=censored,
                ordered=ordered,
                continuous=continuous,
            )
            return rest.take((kept.cumsum() - 1).clip(0)).weighted(weights)
        name, horizons = (
            str(y.name) if isinstance(y, pd.Series) and y.name is not None else "",
            read_horizons(horizon),
        )
        if time is None:
            if horizons or since is not None or several(competing) + several(censored):
                raise SutureError(f"Censored follow-up needs a time column ({Setting('time')}).")
            return cls._untimed(name, as_series(y), event, ordered, continuous).weighted(weights)
        if continuous or ordered:
            raise SutureError(
                f"With {Setting('time')} the outcome says how follow-up ended. It is no number or scale."
            )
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
        timed = cls(
            kind, follow_up.labels, follow_up, event_reason=endings.reason, has_round_horizons=not horizons
        )
        return timed.of_kind(kind).weighted(weights)

    @classmethod
    def _untimed(
        cls,
        name: str,
        cells: pd.Series,
        event: Levels,
        ordered: bool | Sequence[Level] | None,
        continuous: bool | None,
    ) -> "Outcome":
        if continuous and (several(event) or ordered):
            raise SutureError("A continuous outcome has no event and no grades. Ask for one kind of outcome.")
        if continuous or (
            continuous is None and not ordered and not several(event) and looks_continuous(cells)
        ):
            return cls(Continuous.of(name), *read_numbers(cells))
        is_ordered = bool(ordered) or (ordered is None and getattr(cells.dtype, "ordered", False))
        levels, codes = read_levels(cells, as_given=is_ordered or continuous is False)
        if not is_ordered or several(event) or len(levels) == 2:
            return cls._of_classes(name, levels, codes, event)
        grades = in_order(levels, cells, ordered)
        return cls(Ordinal(name, grades, grades), np.array([*map(grades.index, levels), BLANK])[codes])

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
        return cls(kind, labels, event_reason=reason)

    def weighted(self, weights: Any) -> "Outcome":
        """The same rows with case weights, if any are given."""
        if weights is None:
            return self
        if self.case_weights is not None:
            raise SutureError("This outcome has its weights already. Give them in one place.")
        case_weights = read_weights(weights, len(self))
        outcome = replace(self, case_weights=case_weights).without(case_weights == 0)
        if outcome.follow_up is None or not (self.has_round_horizons and outcome.weightless):
            return outcome
        horizons = round_horizons(outcome.follow_up, self.kind.time_column or "")
        return outcome.of_kind(self.kind.with_horizons(horizons))

    def without(self, rows: Mask) -> "Outcome":
        """The same rows, of which these are blank."""
        follow_up = self.follow_up and replace(
            self.follow_up, time=np.where(rows, np.nan, self.follow_up.time)
        )
        numbers = None if self.numbers is None else np.where(rows, np.nan, self.numbers)
        return replace(self, labels=np.where(rows, BLANK, self.labels), follow_up=follow_up, numbers=numbers)

    def strays(self, trusted: Collection[str] = ()) -> list[StrayCells]:
        """The numbers that lie far beyond all others, or in another unit."""
        return (
            [] if self.numbers is None else StrayCells.find(pd.DataFrame({self.name: self.numbers}), trusted)
        )

    @property
    def name(self) -> str:
        return self.kind.target or "y"

    @property
    def target(self) -> Target:
        """What the kind's loss and metrics read: each row's number, or else its label."""
        return self.labels if self.numbers is None else self.numbers

    @property
    def weightless(self) -> int:
        """How many rows are blank because their case weight is 0."""
        return 0 if self.case_weights is None else int((self.case_weights == 0).sum())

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
        return self.kind.cases(self, groups)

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
        """Each row's case weight times its censoring weight. It is 0 where the outcome is unknown."""
        return self.kind.weights(self) * (1 if self.case_weights is None else self.case_weights)

    def checked_for_scoring(self, rows: str = "These rows") -> "Outcome":
        if not self.kind.can_be_scored(self):
            raise SutureError(
                f"{rows} cannot show {self.kind.describe()}, since their follow-up ends too soon. "
                f"Choose an earlier time ({Setting('horizon')})."
            )
        return self

    def take(self, rows: Indices | Mask) -> "Outcome":
        return replace(
            self,
            labels=self.labels[rows],
            follow_up=self.follow_up and self.follow_up.take(rows),
            numbers=None if self.numbers is None else self.numbers[rows],
            case_weights=None if self.case_weights is None else self.case_weights[rows],
        )

    def __len__(self) -> int:
        return len(self.labels)

    # scikit-learn splits and scores an outcome through these three.

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> "Outcome":
        return self.take(np.atleast_1d(np.arange(len(self))[rows]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """Each row's outcome. With follow-up, weights or blanks, a second column stops a plain scorer."""
        if self.follow_up is None and self.case_weights is None and self.known.all():
            return np.asarray(
                self.kind.class_array[self.labels] if self.numbers is None else self.numbers, dtype
            )
        return np.column_stack([self.labels, np.full(len(self), 0.5)]).astype(dtype)


def _fields_of(y: np.ndarray, fields: tuple[str, ...]) -> tuple[pd.Series, pd.Series]:
    if len(fields) != 2 or y.dtype[1].kind not in "iuf":
        raise SutureError("A structured y has two fields: whether the event came, and then the time.")
    status, time = (pd.Series(y[name], name=name) for name in fields)
    return status, time
