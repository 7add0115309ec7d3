"""`suture profile`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from suture.cli.cohort import CohortFlags, cohort_options
from suture.cli.console import err, out
from suture.cli.documents import print_blocks, print_verdict
from suture.cli.options import Seed, TablePath, flag
from suture.cli.reading import print_notices, reading_options

if TYPE_CHECKING:
    from suture.tasks.profile.table_profile import Profile

_MOST_CLUES = 12
_OUTPUT = "Write a page (.html), the findings (.json), or a file for --columns (.toml). May be repeated."


@reading_options
@cohort_options
def profile(
    table: TablePath,
    cohort: CohortFlags,
    reading: Any,
    output: Annotated[list[Path] | None, flag("FILE", _OUTPUT, "--output", "-o")] = None,
    as_json: Annotated[bool, flag(None, "Print JSON in place of the summary.", "--json")] = False,
    seed: Seed = 0,
) -> None:
    """Say what is in a table, what is missing, and what looks wrong.

    With --target, it also shows the columns that give the outcome away.

    Example: suture profile clinic.csv

    Example: suture profile clinic.xlsx --target died -o profile.html

    Example: suture profile clinic.csv -o columns.toml
    """
    from suture.tasks.profile.as_json import profile_json
    from suture.tasks.profile.run import profile

    result = profile(table, output, reading=reading, seed=seed, **cohort.given())
    if as_json:
        typer.echo(profile_json(result).encode(), nl=False)  # JSON is UTF-8 on any terminal.
    else:
        _print_summary(result)
    if output:
        (err if as_json else out).print(f"Wrote {', '.join(map(str, output))}.", soft_wrap=True)


def _print_summary(result: "Profile") -> None:
    from suture.tasks.profile.verdict import verdict
    from suture.tasks.profile.words import sections
    from suture.validation.leaks.notices import UNTIMED

    print_notices(notice for notice in result.notices if notice.code == UNTIMED)
    print_verdict(verdict(result))
    for section in sections(result, _MOST_CLUES, quote_cells=True).values():
        out.print(section.title, style="bold underline")
        print_blocks(*section.blocks)
        out.print()
    print_notices(notice for notice in result.notices if notice.code != UNTIMED)
