"""The flags that say what to predict, and from what."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.options import option_group

if TYPE_CHECKING:
    from suture.workflows.cohort import CohortOptions

_OUTCOME, _CENSORED = "Outcome and predictors", "Censored follow-up"


def _flag(metavar: str, text: str, panel: str = _OUTCOME) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


def _build(
    target: Annotated[str | None, _flag("COL", "The outcome column.")] = None,
    event: Annotated[
        list[str] | None, _flag("LEVELS", "The outcome of interest, or several that count as one.")
    ] = None,
    drop: Annotated[list[str] | None, _flag("COLS", "Columns that must not predict.")] = None,
    use: Annotated[
        list[str] | None, _flag("COLS", "The only columns that may predict, dates included.")
    ] = None,
    group: Annotated[str | None, _flag("COL", "Rows with the same value stay in one fold.")] = None,
    time: Annotated[
        str | None, _flag("COL", "Time to the event or to the end of follow-up.", _CENSORED)
    ] = None,
    horizon: Annotated[float | None, _flag("T", "Predict the event by this time.", _CENSORED)] = None,
    competing: Annotated[
        list[str] | None, _flag("LEVELS", "Outcomes that rule the event out.", _CENSORED)
    ] = None,
    accept_gaps: Annotated[
        bool,
        typer.Option(
            "--accept-gaps",
            help="Go on although the gaps alone nearly give the outcome away.",
            rich_help_panel=_OUTCOME,
        ),
    ] = False,
) -> "CohortOptions":
    from suture.workflows.cohort import CohortOptions

    return CohortOptions(
        target or "", event or (), drop or (), use or (), group, time, horizon, competing or (), accept_gaps
    )


def _without(*flags: str) -> Callable[..., "CohortOptions"]:
    build = partial(_build)
    kept = [flag for flag in inspect.signature(_build).parameters.values() if flag.name not in flags]
    build.__signature__ = inspect.Signature(kept)  # type: ignore[attr-defined]
    return build


cohort_options = option_group("cohort", _build)
"""Passes ``cohort: CohortOptions``, whose target is empty when none was given."""

cohort_options_without_horizon = option_group("cohort", _without("horizon", "competing"))
