"""`suture impute`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.base.errors import SutureError, counted
from suture.cli.console import out, print_table
from suture.cli.draws import draw_options, run_draws
from suture.cli.options import Jobs, OutputFile, Scheduler, Seed, TablePath
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.workflows.impute import ImputeResult


@reading_options
@draw_options
def impute(
    table: TablePath,
    output: OutputFile,
    reading: Any,
    multiple: Any,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAMES", help="An imputer from `suture methods`; several, or all, to choose among."
        ),
    ] = None,
    mask: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a table with 1 for each filled cell.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="Columns to leave as they are, neither filled nor used."),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Fill a table's gaps, and say how good the fills are.

    Every other cell comes back as it was typed. Each column helps to fill the others, an outcome too, so
    build predictors with `suture fit` on the unfilled table.

    Example: suture impute clinic.csv -o filled.csv --mask mask.csv

    Example: suture impute clinic.xlsx -o filled.xlsx --method knn:k=5 --drop died

    Example: suture impute clinic.csv -o long.csv --draws 20
    """
    if multiple:
        if method or mask or scheduler:
            raise SutureError(
                "--method, --mask and --scheduler belong to single filling. Leave them out with --draws."
            )
        run_draws(table, output, multiple, reading, seed, jobs, drop=drop)
        return

    from suture.sampling.parallel import using_cluster
    from suture.workflows.impute import impute

    with using_cluster(scheduler):
        result = impute(
            table, output, method=method or "default", mask=mask, drop=drop, reading=reading, seed=seed,
            jobs=jobs,
        )  # fmt: skip
    print_notices(result.notices)
    _print_errors(result)
    if method:
        out.print(f"Method: {result.imputer.chosen_['imputer']}.")
    for name, (gaps, reason) in result.unfilled.items():
        out.print(f"Left {counted(gaps, 'gap')} in '{name}': {reason}.")
    out.print(
        f"Wrote {output}, with {counted(int(result.errors['gaps'].sum()), 'gap')} filled.", soft_wrap=True
    )


def _print_errors(result: "ImputeResult") -> None:
    from suture.reporting.words import fill_error

    if result.errors.empty:
        return
    rows = [
        [
            row.Index,
            f"{row.gaps:,}",
            fill_error(row.error, row.kind),
            fill_error(row.mean_fill_error, row.kind),
        ]
        for row in result.errors.itertuples()
    ]
    print_table(["Column", "Gaps filled", "Estimated error", "With mean filling"], rows)
    out.print("Errors come from known cells hidden in unseen rows; ± is the root mean square.")
