"""`suture validate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.console import out
from suture.cli.documents import print_blocks, print_verdict
from suture.cli.options import (
    Flags,
    Horizons,
    Jobs,
    OutputFolder,
    Seed,
    Several,
    Subgroups,
    Threshold,
    flag,
    option_group,
    panel,
)
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.validation.external import ValidationResult
    from suture.validation.published.result import RiskValidation

_otherwise = panel("The outcome: for --risk, or if this table differs from the first")
_Model = Annotated[
    Path,
    typer.Argument(
        metavar="MODEL",
        help="A model.suture that `suture fit` wrote; with --risk, the table.",
        show_default=False,
    ),
]
_Table = Annotated[
    Path | None,
    typer.Argument(metavar="TABLE", help="The table, one row a patient or visit.", show_default=False),
]


@dataclass
class _Design(Flags):
    risk: Annotated[
        str | None,
        flag("EXPRESSION", "In place of a model: a column of risks, or an equation that gives them."),
    ] = None
    drop: Annotated[Several, flag("COLS", "With --risk, columns that must not help to impute its gaps.")] = (
        None
    )
    recalibrate: Annotated[
        bool, flag(None, "Also save a model that is calibrated to this cohort.", "--recalibrate")
    ] = False
    horizon: Horizons = None
    subgroup: Subgroups = None
    weights: Annotated[
        str | None, flag("COL", "Survey weights, or none. By default the model's own column, if it is here.")
    ] = None
    threshold: Threshold = None
    target: Annotated[str | None, _otherwise("COL", "The outcome column.")] = None
    event: Annotated[Several, _otherwise("LEVELS", "The levels that are the model's event.")] = None
    time: Annotated[
        str | None, _otherwise("COL", "The follow-up time, in the model's unit; or the end date.")
    ] = None
    since: Annotated[str | None, _otherwise("COL", "The start date, if --time is the end date.")] = None
    competing: Annotated[Several, _otherwise("LEVELS", "The levels that rule the event out.")] = None
    censored: Annotated[Several, _otherwise("LEVELS", "The levels that only end follow-up.")] = None
    group: Annotated[str | None, _otherwise("COL", "The patient's column; or centre,patient; or none.")] = (
        None
    )


@reading_options
@option_group("design", _Design)
def validate(
    model: _Model,
    output: OutputFolder,
    design: _Design,
    reading: Any,
    table: _Table = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Say how a saved model, or a published equation, does on another cohort.

    Writes report.html, results.json and predictions.csv; with --recalibrate, also an updated model.suture.

    Example: suture validate out/model.suture other_hospital.csv -o checked

    Example: suture validate out/model.suture other_hospital.csv --recalibrate -o updated

    Example: suture validate clinic.csv --risk "expit(-5 + 0.06 * age)" --target died -o checked
    """
    from suture.reporting.sections.notices import first_notices
    from suture.tasks.validate.run import validate
    from suture.validation.external import ValidationResult

    result = validate(model, table, output, reading=reading, seed=seed, jobs=jobs, **design.given())
    if isinstance(result, ValidationResult):
        _print_model(result)
    else:
        _print_risk(result)
    out.print()
    print_notices(first_notices(result.notices))
    out.print(
        f"Wrote {'the updated model, ' * design.recalibrate}report.html and report.docx to {output}.",
        soft_wrap=True,
    )


def _print_model(result: "ValidationResult") -> None:
    from suture.reporting.sections.over_time import brief_blocks
    from suture.reporting.sections.score_card import score_blocks
    from suture.tasks.validate import words
    from suture.tasks.validate.verdict import verdict

    print_verdict(verdict(result), words.cohort_checks(result))
    out.print(words.describe_cohort(result), end="\n\n")
    print_blocks(words.metrics_table(result))
    if by_horizon := brief_blocks(words.horizons(result)):
        out.print()
        print_blocks(*by_horizon)
    if result.recalibration and (card := [*score_blocks(result.recalibration.model.model_, is_narrow=True)]):
        out.print("\nThe updated card:")
        print_blocks(*card)


def _print_risk(result: "RiskValidation") -> None:
    from suture.tasks.validate.risk import words

    print_verdict(words.verdict(result), words.cohort_checks(result))
    out.print(words.describe_cohort(result), end="\n\n")
    print_blocks(words.metrics_table(result))
    if result.updates:
        out.print()
        print_blocks(words.updates_table(result))
    if advised := result.advised:
        out.print(f"Updated: {advised.equation}", soft_wrap=True)
