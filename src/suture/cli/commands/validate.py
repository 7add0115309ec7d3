"""`suture validate`."""

from dataclasses import dataclass
from typing import Annotated, Any

from suture.cli.console import out
from suture.cli.documents import print_blocks
from suture.cli.options import (
    Flags,
    Horizons,
    Jobs,
    ModelPath,
    OutputFolder,
    Seed,
    Several,
    Subgroups,
    TablePath,
    Threshold,
    flag,
    option_group,
    panel,
)
from suture.cli.reading import print_notices, reading_options

_otherwise = panel("If this table differs from the first")


@dataclass
class _Design(Flags):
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
    model: ModelPath,
    table: TablePath,
    output: OutputFolder,
    design: _Design,
    reading: Any,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Say how a saved model does on another cohort, and how that cohort differs.

    Writes report.html, results.json and predictions.csv; with --recalibrate, also an updated model.suture.

    Example: suture validate out/model.suture other_hospital.csv -o checked

    Example: suture validate out/model.suture other_hospital.csv --recalibrate -o updated
    """
    from suture.reporting.sections.over_time import brief_blocks
    from suture.tasks.validate import words
    from suture.tasks.validate.run import validate

    result = validate(model, table, output, reading=reading, seed=seed, jobs=jobs, **design.given())
    print_notices(result.notices)
    out.print(words.describe_cohort(result), end="\n\n")
    print_blocks(words.metrics_table(result))
    if by_horizon := brief_blocks(words.horizons(result)):
        out.print()
        print_blocks(*by_horizon)
    out.print("\n" + " ".join(words.verdict(result)), style="bold")
    for line in words.cohort_checks(result):
        out.print(line, style="yellow")
    out.print(
        f"Wrote {'the updated model and ' * design.recalibrate}report.html to {output}.", soft_wrap=True
    )
