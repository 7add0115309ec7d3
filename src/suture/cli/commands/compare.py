"""`suture compare`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.cohort import cohort_options
from suture.cli.console import out, print_table
from suture.cli.options import Jobs, OutputFolder, Scheduler, Seed, TablePath
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.workflows.compare import CompareResult

Several = list[str] | None

_METHODS = "Methods (see `suture methods`; give several, or all)"
_HIDING = "Hiding cells, without --target"
_MOST_ROWS = 30


def _flag(metavar: str, text: str, panel: str = "Validation", **bounds: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **bounds)


@reading_options
@cohort_options
def compare(
    table: TablePath,
    output: OutputFolder,
    cohort: Any,
    reading: Any,
    imputer: Annotated[
        Several, _flag("NAMES", "By default all; with --target, mean, knn and em.", _METHODS)
    ] = None,
    selector: Annotated[Several, _flag("NAMES", "By default none and t-test.", _METHODS)] = None,
    cleaner: Annotated[Several, _flag("NAMES", "By default none.", _METHODS)] = None,
    model: Annotated[
        Several, _flag("NAMES", "By default: default, logistic, j48, naive-bayes.", _METHODS)
    ] = None,
    rates: Annotated[
        Several, _flag("SHARES", "Hide these shares of the cells, not the table's own patterns.", _HIDING)
    ] = None,
    mechanism: Annotated[
        Several, _flag("NAMES", "mcar (at random), mar (by other columns) or mnar (by the value).", _HIDING)
    ] = None,
    folds: Annotated[int, _flag("N", "How many folds.", min=2, max=100)] = 5,
    repeats: Annotated[int | None, _flag("N", "How many times.", min=1, max=100)] = None,
    time_limit: Annotated[float, _flag("SECONDS", "Give up on a method once one fit takes longer.")] = 600,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Find which imputer, selector and classifier suit a table.

    Ranks the imputers on hidden cells or, with --target, every combination of stages on the same folds.
    Writes a page and CSV tables. A run that was stopped resumes from where it was.

    Example: suture compare clinic.csv -o out

    Example: suture compare clinic.csv --rates 10%,30%,50% --mechanism mcar,mnar -o out

    Example: suture compare clinic.csv --target died --imputer mean,knn:k=5 --model all -o out
    """
    from suture.sampling.parallel import using_cluster
    from suture.workflows.compare import compare, output_names

    with using_cluster(scheduler):
        result = compare(
            table, output=output, imputer=imputer, selector=selector, cleaner=cleaner, model=model,
            rates=rates, mechanism=mechanism, folds=folds, repeats=repeats, time_limit=time_limit,
            reading=reading, seed=seed, jobs=jobs, **asdict(cohort),
        )  # fmt: skip
    _print_summary(result)
    out.print(f"Wrote {output_names(bool(result.target))[0]} and its CSV tables to {output}.", soft_wrap=True)


def _print_summary(result: "CompareResult") -> None:
    from suture.reporting import comparison as words

    print_notices(result.notices)
    out.print(words.describe_run(result.comparison, result.target), end="\n\n")
    headers, rows, text_columns = words.ranking_table(result.comparison, brief=True)
    print_table(headers, rows[:_MOST_ROWS], text_columns)
    more = f" The page has all {len(rows):,} rows." * (len(rows) > _MOST_ROWS)
    out.print(words.NOISE_KEY + more, *words.failures(result.comparison), sep="\n", end="\n\n")
    out.print("\n".join(words.verdict(result.comparison)), style="bold")
