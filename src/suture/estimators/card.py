"""What `suture fit` saves beside the model: how to read a new file, and what the risk means."""

from suture.base.arrays import Level
from suture.base.states import state
from suture.outcomes import Outcome, either
from suture.tables.column_inference.decisions import Decisions


@state("column-summary")
class ColumnSummary:
    """A number has a ``mean``, a ``deviation`` and ``quartiles``; a category, each code's ``counts``.

    Nothing here rests on few patients. Such a statistic is NaN. Such a count is ``-n``, for at most n rows,
    and the column's largest count, be it of a level or of ``missing``, includes those rows.
    """

    known: int
    missing: int
    mean: float
    deviation: float
    quartiles: tuple[float, ...]
    counts: tuple[int, ...]


@state("cohort-summary")
class CohortSummary:
    """Aggregates to set another cohort against. ``complete`` is the share of rows without a gap."""

    rows: int
    complete: float
    class_shares: tuple[float, ...]
    columns: tuple[ColumnSummary, ...]


@state("update")
class Update:
    """A recalibration to ``rows`` of another cohort: the log odds times ``slope``, plus ``intercepts``."""

    rows: int
    slope: float
    intercepts: tuple[float, ...]


@state("outcome-terms")
class OutcomeTerms:
    """What a model's classes mean in the words of its table. A column's name is empty where it had none."""

    target: str
    levels: tuple[Level, ...]
    event: tuple[Level, ...]
    time: str = ""
    horizon: float | None = None
    competing: tuple[Level, ...] = ()

    @classmethod
    def of(cls, outcome: Outcome) -> "OutcomeTerms":
        follow_up = outcome.follow_up
        timing = (follow_up.name, follow_up.horizon, follow_up.competing) if follow_up else ()
        return cls(outcome.name, outcome.levels or outcome.classes, outcome.event_levels, *timing)


@state("card")
class Card:
    """``event`` and ``competing`` are among the ``levels`` of the ``target`` column; ``threshold`` is the
    cut-off; ``figures`` holds each validated figure with its interval.

    ``rows`` and ``cohort`` describe the training rows. After ``updates``, ``figures`` are the last cohort's.
    """

    target: str
    event: tuple[Level, ...]
    threshold: float | None
    decisions: Decisions
    rows: int
    figures: dict[str, tuple[float, float, float]]
    time: str | None = None
    horizon: float | None = None
    competing: tuple[Level, ...] = ()
    levels: tuple[Level, ...] = ()
    cohort: CohortSummary | None = None
    updates: tuple[Update, ...] = ()

    @property
    def event_name(self) -> str:
        return either(self.event)

    @property
    def update_note(self) -> str:
        """A sentence for whoever uses a recalibrated model; empty for any other."""
        if not self.updates:
            return ""
        return f"This model was updated: recalibrated to {self.updates[-1].rows:,} rows of another cohort."
