"""`suture fit`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.cohort import cohort_options
from suture.cli.console import out, print_table
from suture.cli.options import Jobs, OutputFolder, Scheduler, Seed, TablePath
from suture.cli.reading import print_notices, reading_options
from suture.cli.stages import stage_options

if TYPE_CHECKING:
    from suture.analysis.fit_result import FitResult


def _flag(metavar: str, text: str, **bounds: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Validation", **bounds)


@reading_options
@stage_options
@cohort_options
def fit(
    table: TablePath,
    output: OutputFolder,
    cohort: Any,
    classifier: Any,
    reading: Any,
    formula: Annotated[
        str | None,
        typer.Option(metavar="F", help="A prespecified logistic model: 'died ~ cr(age, df=4) + sex'."),
    ] = None,
    shrink: Annotated[
        bool, typer.Option(help="Shrink the formula's coefficients against overfitting.")
    ] = True,
    threshold: Annotated[
        float | None, _flag("RISK", "The risk that counts as an alarm; by default 0.5.")
    ] = None,
    folds: Annotated[int, _flag("N", "How many folds.", min=2, max=100)] = 5,
    repeats: Annotated[int | None, _flag("N", "How many times; by default up to 5.", min=1, max=100)] = None,
    holdout: Annotated[str | None, _flag("COL=VALUE", "Test on these rows, in place of folds.")] = None,
    against: Annotated[
        list[str] | None, _flag("COLS", "An existing score, or a smaller model's columns.")
    ] = None,
    subgroup: Annotated[
        list[str] | None, _flag("COLS", "Report the figures within each level of these.")
    ] = None,
    site: Annotated[str | None, _flag("COL", "Also test on each site, after fitting on the others.")] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Build a predictor, and say how it will do on new patients.

    Writes model.suture, report.html, results.json and predictions.csv (held-out risks), and the report's
    figures and tables as SVG and CSV.

    Example: suture fit clinic.csv --target died -o out

    Example: suture fit visits.xlsx --target stage --event III,IV --group patient -o out

    Example: suture fit cohort.sav --target died --time years --horizon 3 -o out
    """
    from suture.sampling.parallel import using_cluster
    from suture.workflows.fit import fit

    with using_cluster(scheduler):
        result = fit(
            table, output=output, model=classifier, threshold=threshold, folds=folds, repeats=repeats,
            holdout=holdout, against=against, subgroup=subgroup, site=site, reading=reading, seed=seed,
            jobs=jobs, formula=formula, shrink=shrink, **asdict(cohort),
        )  # fmt: skip
    _print_summary(result)
    out.print(f"Wrote the model and report.html to {output}.", soft_wrap=True)


def _print_summary(result: "FitResult") -> None:
    from suture.reporting import summary

    print_notices(summary.first_notices(result.notices))
    out.print("\n".join(summary.describe_run(result)), end="\n\n")
    if equation := summary.equation_text(result):
        out.print(equation, end="\n\n", soft_wrap=True)
    print_table(["", "Model (95% interval)", "Logistic", ""], summary.figure_rows(result.evaluation))
    out.print(summary.describe_calls(result.evaluation.scored), end="\n\n")
    out.print(" ".join(summary.verdict(result.evaluation)), style="bold")
    for line in summary.caution(result):
        out.print(line, style="bold yellow")
