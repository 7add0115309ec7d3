"""`suture validate`."""

from typing import Annotated, Any

import typer

from suture.cli.console import out, print_table
from suture.cli.options import Jobs, ModelPath, OutputFolder, Seed, TablePath
from suture.cli.reading import print_notices, reading_options

_OTHERWISE = "If this table differs from the first"


def _flag(metavar: str, text: str, panel: str | None = _OTHERWISE) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


@reading_options
def validate(
    model: ModelPath,
    table: TablePath,
    output: OutputFolder,
    reading: Any,
    recalibrate: Annotated[
        bool, typer.Option("--recalibrate", help="Also save a model whose risks fit this cohort.")
    ] = False,
    subgroup: Annotated[
        list[str] | None, _flag("COLS", "Report the figures within each level.", None)
    ] = None,
    threshold: Annotated[
        float | None, _flag("RISK", "The alarm's risk; by default the model's.", None)
    ] = None,
    target: Annotated[str | None, _flag("COL", "The outcome column.")] = None,
    event: Annotated[list[str] | None, _flag("LEVELS", "The levels that are the model's event.")] = None,
    time: Annotated[str | None, _flag("COL", "The follow-up time, in the model's unit.")] = None,
    competing: Annotated[list[str] | None, _flag("LEVELS", "The levels that rule the event out.")] = None,
    group: Annotated[str | None, _flag("COL", "Rows with the same value are one patient.")] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Say how a saved model does on another cohort, and how that cohort differs.

    Writes report.html, results.json and predictions.csv; with --recalibrate, also an updated model.suture.

    Example: suture validate out/model.suture other_hospital.csv -o checked

    Example: suture validate out/model.suture other_hospital.csv --recalibrate -o updated
    """
    from suture.reporting.report import validation
    from suture.workflows.validate import validate

    result = validate(
        model, table, output, recalibrate=recalibrate, target=target, event=event or (), time=time,
        competing=competing or (), group=group, subgroup=subgroup or (), threshold=threshold, reading=reading,
        seed=seed, jobs=jobs,
    )  # fmt: skip
    print_notices(result.notices)
    out.print(validation.describe_cohort(result), end="\n\n")
    figures = validation.figures_table(result)
    print_table(figures.headers, figures.rows)
    out.print("\n" + " ".join(validation.verdict(result)), style="bold")
    for line in validation.cohort_checks(result):
        out.print(line, style="yellow")
    out.print(f"Wrote {'the updated model and ' * recalibrate}report.html to {output}.", soft_wrap=True)
