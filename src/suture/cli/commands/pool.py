from pathlib import Path
from typing import Annotated, Any

import typer

from suture.base.errors import SutureError
from suture.cli.console import out, print_table
from suture.cli.draws import draw_options
from suture.cli.options import Jobs, Seed, TablePath
from suture.cli.reading import print_notices, reading_options
from suture.tables.options import ReadOptions


@reading_options
@draw_options
def pool(
    table: TablePath,
    multiple: dict[str, Any],
    reading: ReadOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every figure as a table.")
    ] = None,
    auxiliary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLS", help="The other columns that help to impute; all by default, '' for none."
        ),
    ] = None,
    drop: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Columns that must not help to impute.")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="Patients with several rows, for robust errors.")
    ] = None,
    impute_outcome: Annotated[
        bool, typer.Option("--impute-outcome", help="Impute blank outcomes, and analyse those rows too.")
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Estimate odds ratios, hazard ratios or coefficients, with intervals that allow for the gaps.

    The table is imputed several times, and the fits are pooled by Rubin's rules.

    \b
    Examples:
      suture pool clinic.csv --formula "died ~ age + C(stage)"
      suture pool clinic.csv --formula "Surv(years, died) ~ cr(age) + sex * log(bnp)"
      suture pool clinic.csv --formula "sbp ~ age + bmi" --delta bmi=2 -o shifted.csv
    """
    if "formula" not in multiple:
        raise SutureError('Name the model, as in --formula "died ~ age + C(stage)".')
    from suture.reporting import pooled
    from suture.workflows.pool import pool_table

    run = pool_table(
        table, output=output, auxiliary=auxiliary, drop=drop or (), group=group,
        impute_outcome=impute_outcome, reading=reading, seed=seed, jobs=jobs, **multiple,
    )  # fmt: skip
    print_notices(run.notices)
    out.print("\n".join([*pooled.headline(run.estimates), ""]))
    print_table(*pooled.coefficient_rows(run.estimates))
    if tests := pooled.joint_test_rows(run.estimates):
        out.print()
        print_table(pooled.TEST_HEADERS, tests)
    written = [f"Wrote {path}." for path in (output, multiple.get("diagnostics")) if path]
    out.print("\n".join(["", *pooled.footnotes(run.estimates), *written]))
