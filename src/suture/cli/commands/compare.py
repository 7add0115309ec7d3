"""`suture compare`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from suture.cli.cohort import CohortFlags, cohort_options
from suture.cli.console import out, print_table
from suture.cli.options import (
    Flags,
    Folds,
    Jobs,
    OutputFolder,
    Repeats,
    Scheduler,
    Seed,
    Several,
    TablePath,
    option_group,
    panel,
    validation_flag,
)
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.tasks.compare.run import CompareResult

_MOST_ROWS = 30
_methods = panel("Methods (see `suture methods`; give several, or all)")
_hiding = panel("Hiding cells, without --target")


@dataclass
class _Design(Flags):
    imputer: Annotated[Several, _methods("NAMES", "By default all; with --target, mean, knn and em.")] = None
    selector: Annotated[Several, _methods("NAMES", "By default none and, for classes, t-test.")] = None
    cleaner: Annotated[Several, _methods("NAMES", "By default none.")] = None
    model: Annotated[
        Several, _methods("NAMES", "By default: default, logistic or ridge, j48, naive-bayes.")
    ] = None
    rates: Annotated[
        Several, _hiding("SHARES", "Hide these shares of the cells, not the table's own patterns.")
    ] = None
    mechanism: Annotated[
        Several, _hiding("NAMES", "mcar (at random), mar (by other columns) or mnar (by the value).")
    ] = None
    folds: Folds = 5
    repeats: Repeats = None
    rows: Annotated[
        int | None,
        validation_flag("N", "With --target, draw so many rows of a long table; by default 5,000."),
    ] = None
    time_limit: Annotated[
        float, validation_flag("SECONDS", "Give up on a method once one fit takes longer.")
    ] = 600


@reading_options
@cohort_options
@option_group("design", _Design)
def compare(
    table: TablePath,
    output: OutputFolder,
    design: _Design,
    cohort: CohortFlags,
    reading: Any,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Find which imputer, selector and model suit a table.

    Ranks the imputers on hidden cells or, with --target, every combination of stages on the same folds.
    Writes a page and CSV tables. A run that was stopped resumes from where it was.

    Example: suture compare clinic.csv -o out

    Example: suture compare clinic.csv --rates 10%,30%,50% --mechanism mcar,mnar -o out

    Example: suture compare clinic.csv --target died --imputer mean,knn:k=5 --model all -o out
    """
    from suture.base.parallel import using_cluster
    from suture.tasks.compare.run import compare, output_names

    flags = design.given() | cohort.given()
    with using_cluster(scheduler):
        result = compare(table, output=output, reading=reading, seed=seed, jobs=jobs, **flags)
    _print_summary(result)
    out.print(f"Wrote {output_names(bool(result.target))[0]} and its CSV tables to {output}.", soft_wrap=True)


def _print_summary(result: "CompareResult") -> None:
    from suture.tasks.compare import words

    print_notices(result.notices)
    out.print(words.describe_run(result.comparison), end="\n\n")
    table = words.ranking_table(result.comparison, brief=True)
    print_table(table.headers, table.rows[:_MOST_ROWS], table.text_columns)
    more = f" The page has all {len(table.rows):,} rows." * (len(table.rows) > _MOST_ROWS)
    out.print(words.NOISE_KEY + more, *words.failures(result.comparison), sep="\n", end="\n\n")
    out.print("\n".join(words.verdict(result.comparison)), style="bold")
