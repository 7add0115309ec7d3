"""`suture impute`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from suture.base.errors import SutureError, counted
from suture.cli.console import out, print_table
from suture.cli.documents import print_blocks
from suture.cli.draws import DrawFlags, draw_options
from suture.cli.options import Jobs, OutputFile, Scheduler, Seed, Several, TablePath, Visit, flag
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    import pandas as pd

    from suture.tasks.impute.multiple import Drawn
    from suture.tasks.impute.run import ImputeResult


@reading_options
@draw_options
def impute(
    table: TablePath,
    output: OutputFile,
    reading: Any,
    multiple: DrawFlags,
    imputer: Annotated[
        Several, flag("NAMES", "One from `suture methods`; several, or all, to choose among.")
    ] = None,
    mask: Annotated[Path | None, flag("FILE", "Also write a table with 1 for each filled cell.")] = None,
    drop: Annotated[Several, flag("COLS", "Columns to leave as they are, neither filled nor used.")] = None,
    group: Annotated[
        str | None, flag("COL", "The patient, whose rows fill each other; or centre,patient; or none.")
    ] = None,
    visit: Visit = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Fill a table's gaps, and say how good the fills are.

    Every other cell comes back as it was typed. Each column helps to fill the others, an outcome too, so
    build predictors with `suture fit` on the unfilled table.

    Example: suture impute clinic.csv -o filled.csv --mask mask.csv

    Example: suture impute clinic.xlsx -o filled.xlsx --imputer knn:k=5 --drop died

    Example: suture impute clinic.csv -o long.csv --draws 20
    """
    common: dict[str, Any] = {
        "drop": drop,
        "group": group,
        "visit": visit,
        "reading": reading,
        "seed": seed,
        "jobs": jobs,
    }
    if drawing := multiple.given():
        if imputer or mask or scheduler:
            raise SutureError(
                "--imputer, --mask and --scheduler belong to single filling. Leave them out with --draws."
            )
        if "draws" not in drawing:
            raise SutureError(f"--{next(iter(drawing))} belongs to multiple imputation. Add --draws 20.")
        from suture.tasks.impute.multiple import impute_draws

        _print_draws(impute_draws(table, output, **drawing, **common), multiple, output)
        return

    from suture.base.parallel import using_cluster
    from suture.tasks.impute.run import impute

    with using_cluster(scheduler):
        result = impute(table, output, imputer=imputer or "default", mask=mask, **common)
    _print_fills(result, output, name_imputer=bool(imputer))


def _print_draws(drawn: "Drawn", flags: DrawFlags, output: Path) -> None:
    from suture.reporting.imputation_diagnostics import remarks, summary_table

    draws = drawn.imputations.draws
    print_notices(drawn.table.notices)
    print_blocks(summary_table(draws))
    for remark in remarks(draws):
        out.print(remark)
    if flags.formula is None:
        out.print("These suit models with main effects. For interactions, curves or survival, add --formula.")
    written = f"Wrote {output}: the original rows as .imp 0, and {counted(len(draws), 'imputation')}."
    out.print(written, soft_wrap=True)
    if flags.diagnostics:
        out.print(f"Wrote {flags.diagnostics}.", soft_wrap=True)


def _print_fills(result: "ImputeResult", output: Path, name_imputer: bool) -> None:
    errors = result.errors
    print_notices(result.notices)
    _print_errors(errors)
    if name_imputer:
        out.print(f"Method: {result.imputer.chosen_['imputer']}.")
    for name, (gaps, reason) in result.unfilled.items():
        out.print(f"Left {counted(gaps, 'gap')} in '{name}': {reason}.")
    out.print(f"Wrote {output}, with {counted(int(errors['gaps'].sum()), 'gap')} filled.", soft_wrap=True)


def _print_errors(errors: "pd.DataFrame") -> None:
    from suture.base.words import fill_error

    if errors.empty:
        return
    rows = [
        [
            row.Index,
            f"{row.gaps:,}",
            fill_error(row.error, row.kind),
            fill_error(row.mean_fill_error, row.kind),
        ]
        for row in errors.itertuples()
    ]
    print_table(["Column", "Gaps filled", "Estimated error", "With mean filling"], rows)
    out.print("Errors come from known cells hidden in unseen rows; ± is the root mean square.")
