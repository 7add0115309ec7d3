"""`suture pool`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from suture.base.errors import SutureError
from suture.cli.console import out
from suture.cli.documents import print_blocks, print_verdict
from suture.cli.draws import DrawFlags, draw_options
from suture.cli.options import Flags, Jobs, Seed, Several, TablePath, Visit, Weights, flag, option_group
from suture.cli.reading import print_notices, reading_options

_TIPPING_TABLES = 3


@dataclass
class _Design(Flags):
    auxiliary: Annotated[
        Several, flag("COLS", "The other columns that help to impute; all by default, '' for none.")
    ] = None
    drop: Annotated[Several, flag("COLS", "Columns that must not help to impute.")] = None
    group: Annotated[
        str | None, flag("COL", "The patient, for robust errors; or centre,patient; or none.")
    ] = None
    weights: Weights = None
    visit: Visit = None
    impute_outcome: Annotated[
        bool | None,
        flag(
            None,
            "Impute blank outcomes and analyse those rows; by default only over visits.",
            "--impute-outcome/--no-impute-outcome",
        ),
    ] = None
    tipping: Annotated[Path | None, flag("FILE", "Write an HTML page that plots a range of deltas.")] = None


@reading_options
@draw_options
@option_group("design", _Design)
def pool(
    table: TablePath,
    design: _Design,
    multiple: DrawFlags,
    reading: Any,
    output: Annotated[
        Path | None,
        flag("DIR|FILE", "A folder for the report, or a table for the estimates.", "--output", "-o"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Estimate odds, rate or hazard ratios or coefficients, with intervals that allow for the gaps.

    The table is imputed several times, and the fits are pooled by Rubin's rules.

    \b
    Examples:
      suture pool clinic.csv --formula "died ~ age + C(stage)" -o out
      suture pool clinic.csv --formula "Surv(years, died) ~ cr(age) + sex * log(bnp)"
      suture pool trial.csv --formula "rankin ~ arm + age" --ordered rankin
      suture pool survey.csv --formula "falls ~ age + offset(log(years))" --weights weight --group psu
      suture pool trial.csv --formula "y ~ arm * C(visit) + (1 | patient)"
      suture pool trial.csv --formula "y ~ arm" --delta "y=0..10 where arm = active"
    """
    if multiple.formula is None:
        raise SutureError('Name the model, as in --formula "died ~ age + C(stage)".')
    from suture.tasks.pool import words as pooled
    from suture.tasks.pool.effects import effects_of
    from suture.tasks.pool.findings import finding
    from suture.tasks.pool.run import pool_table, report_folder
    from suture.tasks.pool.tipping import conclusions, tipping_tables

    flags = design.given() | multiple.given()
    run = pool_table(table, output=output, reading=reading, seed=seed, jobs=jobs, **flags)
    print_notices(run.notices)
    print_verdict(finding(run.estimates, effects_of(run.estimates, run.labels), run.labels))
    out.print("\n".join([*pooled.headline(run.estimates), ""]))
    print_blocks(pooled.coefficient_table(run.estimates))
    for block in pooled.further_tables(run.estimates):
        out.print()
        print_blocks(block)
    out.print("\n".join(["", *pooled.footnotes(run.estimates)]))
    if run.estimates.tipping:
        for block in list(tipping_tables(run.estimates).values())[:_TIPPING_TABLES]:
            out.print()
            print_blocks(block)
        out.print("\n".join(["", *conclusions(run.estimates)]))
    written = f"report.html, report.docx and estimates.csv to {output}" if report_folder(output) else output
    for path in filter(None, (written, multiple.diagnostics, design.tipping)):
        out.print(f"Wrote {path}.", soft_wrap=True)
