"""`suture compare`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.cohort import CohortFlags, cohort_options
from suture.cli.console import out, print_table
from suture.cli.documents import print_verdict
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
from suture.cli.typed import as_typed, quoted

if TYPE_CHECKING:
    from suture.tasks.compare.run import CompareResult

_MOST_ROWS = 15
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
    context: typer.Context,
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
    from suture.tasks.compare.advice import commanded, verdict
    from suture.tasks.compare.run import compare, output_names

    flags = design.given() | cohort.given()
    # The page is made to be shared, so it names no folder.
    with using_cluster(scheduler), commanded(partial(_command, context, Path(table.name))):
        result = compare(table, output=output, reading=reading, seed=seed, jobs=jobs, **flags)
    with commanded(partial(_command, context, table)):
        print_verdict(verdict(result.comparison))
    _print_summary(result)
    out.print(f"Wrote {output_names(bool(result.target))[0]} and its CSV tables to {output}.", soft_wrap=True)


def _command(context: typer.Context, table: Path, task: str, methods: Mapping[str, str]) -> str:
    """The command that applies the ``methods``, with the flags that described the table here."""
    own = {"table", "output", "seed", "jobs", "scheduler", *(field.name for field in fields(_Design))}
    takes = {one.name for one in context.find_root().command.commands[task].params}  # type: ignore[attr-defined]
    flags = [
        *as_typed(context, takes - own),
        *(f"--{stage} {quoted(name)}" for stage, name in methods.items()),
    ]
    output = "model" if task == "fit" else "filled.csv"
    return " ".join(["suture", task, quoted(str(table)), *flags, "-o", output])


def _print_summary(result: "CompareResult") -> None:
    from suture.tasks.compare import words

    out.print(words.describe_run(result.comparison), end="\n\n")
    table = words.ranking_table(result.comparison, brief=True)
    print_table(table.headers, table.rows[:_MOST_ROWS], table.text_columns)
    more = f" The page has all {len(table.rows):,} rows." * (len(table.rows) > _MOST_ROWS)
    out.print(words.NOISE_KEY + more, *words.failures(result.comparison), sep="\n", end="\n\n")
    print_notices(result.notices)
