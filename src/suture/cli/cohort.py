"""The flags that say what to predict, and from what."""

from dataclasses import dataclass
from typing import Annotated

from suture.cli.options import Flags, Several, Weights, option_group, panel

_outcome, _censored = panel("Outcome and predictors"), panel("Censored follow-up")
_visits = panel("Several rows a patient")


@dataclass
class OutcomeFlags(Flags):
    target: Annotated[str | None, _outcome("COL", "The outcome column.")] = None
    event: Annotated[
        Several, _outcome("LEVELS", "The outcome of interest, or several that count as one.")
    ] = None
    drop: Annotated[Several, _outcome("COLS", "Columns that must not predict.")] = None
    use: Annotated[Several, _outcome("COLS", "The only columns that may predict, dates included.")] = None
    group: Annotated[
        str | None, _outcome("COL", "The patient, whose rows stay in one fold; or centre,patient; or none.")
    ] = None
    accept_gaps: Annotated[
        bool, _outcome(None, "Go on although the gaps alone nearly give the outcome away.", "--accept-gaps")
    ] = False
    time: Annotated[str | None, _censored("COL", "Time to the event or to the end of follow-up.")] = None


@dataclass
class CohortFlags(OutcomeFlags):
    weights: Weights = None
    since: Annotated[
        str | None, _censored("COL", "The start date, if --time is the end date. Gives days.")
    ] = None
    horizon: Annotated[Several, _censored("TIMES", "Report the risk by each. By default, round times.")] = (
        None
    )
    competing: Annotated[Several, _censored("LEVELS", "Outcomes that rule the event out.")] = None
    censored: Annotated[Several, _censored("LEVELS", "Levels that only end follow-up.")] = None
    landmark: Annotated[
        str | None, _visits("T", "One row a patient from the visits up to T, where follow-up then starts.")
    ] = None
    visit: Annotated[
        str | None, _visits("COL", "The date, time or number of each visit; or rows, or none.")
    ] = None


outcome_options = option_group("cohort", OutcomeFlags)
cohort_options = option_group("cohort", CohortFlags)
