"""`suture reproduce`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from suture.cli.cohort import OutcomeFlags, outcome_options
from suture.cli.console import out
from suture.cli.documents import print_blocks, print_verdict
from suture.cli.options import Folds, Jobs, Seed, flag
from suture.cli.reading import reading_options

_STUDIES = "purwar2015, bektas2018, paramasivam2009, poolsawad2014 or julie2011."


@reading_options
@outcome_options
def reproduce(
    study: Annotated[str, typer.Argument(metavar="STUDY", help=_STUDIES, show_default=False)],
    cohort: OutcomeFlags,
    reading: Any,
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="Your own table, in place of the paper's.")
    ] = None,
    output: Annotated[Path | None, flag("DIR", "For report.html and results.csv.", "--output", "-o")] = None,
    data: Annotated[Path | None, flag("DIR", "Holds pima.csv, wbc.csv, hepatitis.csv and wdbc.csv.")] = None,
    time_unit: Annotated[
        str | None, flag("UNIT", "Of --time, for survival bands: days, weeks, months or years.")
    ] = None,
    folds: Folds = 10,
    seed: Seed = 0,
    jobs: Jobs = -1,
) -> None:
    """Run a paper's own protocol, beside its published figures and those for unseen patients.

    The public tables come from `pip install 'suture\\[studies]'`, or from --data. A paper whose data are
    private runs on a simulated clinic.

    Example: suture reproduce purwar2015 -o out

    Example: suture reproduce bektas2018 heart.csv --target disease

    Example: suture reproduce poolsawad2014 cohort.csv --target died --time days --time-unit days -o out
    """
    from suture.tasks.reproduce.page import KEY, LONG, text_table
    from suture.tasks.reproduce.run import reproduce

    flags: dict[str, Any] = cohort.given() | {"data": data, "time_unit": time_unit, "folds": folds}
    result = reproduce(study, table, output=output, reading=reading, seed=seed, jobs=jobs, **flags)
    print_verdict(result.verdict)
    out.print(result.paper)
    out.print("\n".join(result.notes), KEY, sep="\n\n")
    main, *others = result.findings.values()
    for finding in [main] if output else [main, *others]:
        out.print(f"\n{finding.title}", style="bold")
        if len(finding.table) > LONG:
            out.print(f"Its {len(finding.table):,} rows are in the files that -o writes.")
            continue
        if finding.note:
            out.print(finding.note)
        print_blocks(text_table(finding))
    written = f"Wrote report.html and results.csv, with every experiment, to {output}."
    out.print("\n" + (written if output else "Add -o DIR for a page of figures."), soft_wrap=True)
