"""The outcome of each row, and its kind. Whatever differs between kinds is in the kind's own file."""

from suture.outcomes.follow_up import CENSORED
from suture.outcomes.kind import OutcomeKind
from suture.outcomes.levels import BLANK, Levels, describe_counts, either
from suture.outcomes.outcome import Outcome

__all__ = ["BLANK", "CENSORED", "Levels", "Outcome", "OutcomeKind", "describe_counts", "either"]
