"""What `suture fit` saves beside the model: how to read a new file, and what a prediction means."""

import math
from collections.abc import Sequence
from dataclasses import replace

from suture.base.arrays import Level
from suture.base.labels import Labels
from suture.base.states import state
from suture.estimators.earlier_visits import VisitOrder
from suture.estimators.landmark import Landmark
from suture.outcomes import OutcomeKind
from suture.tables.column_inference.decisions import Decisions

Figures = dict[str, tuple[float, float, float]]


@state("column-summary")
class ColumnSummary:
    """A number has a ``mean``, a ``deviation`` and ``quartiles``; a category, each code's ``counts``.

    Nothing here rests on few patients. Such a statistic is NaN. Such a count is ``-n``, for at most n rows,
    and the column's largest count, be it of a level or of ``missing``, includes those rows.
    Under case weights the statistics are weighted and the counts are not: ``mean_weights`` has the mean
    weight behind each count and then ``missing``, relative to all rows'.
    """

    known: int
    missing: int
    mean: float
    deviation: float
    quartiles: tuple[float, ...]
    counts: tuple[int, ...]
    mean_weights: tuple[float, ...] = ()


@state("cohort-summary")
class CohortSummary:
    """Aggregates to set another cohort against. ``complete`` is the share of rows without a gap.

    ``outcome`` summarises a continuous one.
    """

    rows: int
    complete: float
    class_shares: tuple[float, ...]
    columns: tuple[ColumnSummary, ...]
    outcome: ColumnSummary | None = None


@state("update")
class Update:
    """A recalibration to ``rows`` of another cohort: the log odds times ``slope``, plus ``intercepts``.

    A curve has no intercepts: its log hazard ratios take the slope, and its baseline is fitted anew.
    """

    rows: int
    slope: float
    intercepts: tuple[float, ...]


@state("card")
class Card:
    """``threshold`` is the cut-off, and ``figures`` holds each validated metric with its interval.

    ``rows`` and ``cohort`` describe the training rows. After ``updates``, ``figures`` are the last cohort's.
    ``by_horizon`` pairs each horizon of a curve with its figures. ``span`` names the columns that
    start and end follow-up, if the time was taken from two. With a ``landmark``, a row is made of a
    patient's visits. With a ``visit_order``, its gaps are filled from earlier ones. The figures assume
    so, and those for a row ``alone`` are kept too where they differ. ``weights`` names the column that
    weighed the fit and the figures.
    """

    kind: OutcomeKind
    threshold: float | None
    decisions: Decisions
    rows: int
    figures: Figures
    cohort: CohortSummary | None = None
    updates: tuple[Update, ...] = ()
    by_horizon: tuple[tuple[float, Figures], ...] = ()
    span: tuple[str, ...] = ()
    landmark: Landmark | None = None
    visit_order: VisitOrder | None = None
    alone: Figures | None = None
    weights: str | None = None

    def with_horizons(self, horizons: Sequence[float]) -> "Card":
        """At a horizon that was never validated, the card has no figures and no share of events."""
        kind, cohort = self.kind.with_horizons(horizons), self.cohort
        if kind.horizons[-1] == self.kind.horizons[-1]:
            return replace(self, kind=kind)
        cohort = cohort and replace(cohort, class_shares=(math.nan,) * len(kind.classes))
        measured = self.by_horizon or ((self.kind.horizons[-1], self.figures),)
        return replace(
            self,
            kind=kind,
            figures=self.figures_at(horizons[-1]),
            cohort=cohort,
            by_horizon=measured,
            alone=None,
        )

    def figures_at(self, time: float) -> Figures:
        """The figures that were measured at just this time; none at any other."""
        return self.figures if time == self.kind.horizons[-1] else dict(self.by_horizon).get(time, {})

    @property
    def labels(self) -> Labels:
        return self.decisions.shown

    @property
    def target(self) -> str:
        return self.kind.target

    @property
    def event(self) -> tuple[Level, ...]:
        """The levels of the ``target`` column that count as the event."""
        return tuple(self.kind.terms()["event"])

    @property
    def landmark_note(self) -> str:
        """What the predictors and the times mean under a landmark; empty without one."""
        return self.landmark.describe() if self.landmark else ""

    @property
    def update_note(self) -> str:
        """A sentence for whoever uses a recalibrated model; empty for any other."""
        if not self.updates:
            return ""
        return f"This model was updated: recalibrated to {self.updates[-1].rows:,} rows of another cohort."
