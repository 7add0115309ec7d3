"""What the search for leaks finds."""

from dataclasses import dataclass
from enum import StrEnum

from suture.metrics.estimates import Interval


class Sign(StrEnum):
    """Why a column is left out or suspected. Each value completes a sentence about the column."""

    VALUE = "determines the outcome"
    BLANK = "determines the outcome by being blank"
    FILLED = "is filled in for one class only"
    PART = "restates part of the outcome"
    TIME = "repeats the follow-up time"
    ENDPOINT = "says whether another endpoint came during follow-up"
    DURING = "times something during follow-up, being never later than its end"
    END = "tells when follow-up ended"
    FOLLOW_UP = "is a follow-up time, by its name and by how it goes with the outcome"
    COPY = "repeats the outcome, perhaps on another scale"
    BANDS = "is the outcome in bands, or the outcome is cut from it"
    COMPUTED = "is computed from the outcome and other columns"
    TERM = "is one of the columns that the outcome is computed from"

    MAYBE_FOLLOW_UP = "looks like a follow-up time"
    NAME = "looks like an outcome"
    NEARLY = "nearly determines a class"
    CLOSE = "nearly repeats the outcome"
    BLANKS = "has blanks that nearly imply one class"

    @property
    def is_certain(self) -> bool:
        return self not in (Sign.MAYBE_FOLLOW_UP, Sign.NAME, Sign.NEARLY, Sign.CLOSE, Sign.BLANKS)


@dataclass(frozen=True)
class GapsAlone:
    """The validated AUC of a model that sees only which cells are blank, for the best-predicted class.

    Where it nearly separates the classes, ``columns`` are those to drop so that it no longer does.
    """

    auc: Interval
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Leaks:
    """``left_out`` and ``kept`` both give the outcome away; the user asked to keep the latter."""

    left_out: dict[str, Sign]
    kept: dict[str, Sign]
    suspects: dict[str, Sign]
    gaps_alone: GapsAlone | None

    @property
    def gaps_separate(self) -> bool:
        return self.gaps_alone is not None and bool(self.gaps_alone.columns)
