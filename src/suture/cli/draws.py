"""The flags of multiple imputation, and `suture impute --draws`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from suture.base.errors import SutureError, counted
from suture.cli.console import out, print_table
from suture.cli.options import option_group
from suture.cli.reading import print_notices
from suture.tables.options import ReadOptions

_DELTA = re.compile(r"(?:`(?P<quoted>[^`]+)`|(?P<bare>.+?))(?:\[(?P<level>[^\[\]]+)\])?\s*=(?P<shift>[^=]+)")


def _flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Multiple imputation", show_default=False)


def _build(
    draws: Annotated[int | None, _flag("M", "How many imputations to draw.")] = None,
    formula: Annotated[str | None, _flag("F", "The analysis, such as 'died ~ age + C(stage)'.")] = None,
    model: Annotated[str | None, _flag("NAME", "linear, logistic or cox; the outcome says which.")] = None,
    event: Annotated[list[str] | None, _flag("LEVELS", "The outcome's level of interest.")] = None,
    passive: Annotated[list[str] | None, _flag("COL=EXPR", "A column to calculate, not draw.")] = None,
    delta: Annotated[
        list[str] | None, _flag("COL=SHIFT", "Shift imputed values: sbp=-5, or smoker[yes]=0.7 in log odds.")
    ] = None,
    sweeps: Annotated[int | None, _flag("N", "Rounds of the chained equations; 10 by default.")] = None,
    diagnostics: Annotated[
        Path | None, _flag("FILE", "Write an HTML page of traces and distributions.")
    ] = None,
) -> dict[str, Any]:
    given: dict[str, Any] = {
        "draws": draws,
        "formula": formula,
        "model": model,
        "event": event,
        "passive": passive,
    }
    given |= {"delta": delta and _shifts(delta), "sweeps": sweeps, "diagnostics": diagnostics}
    return {name: value for name, value in given.items() if value not in (None, [])}


draw_options = option_group("multiple", _build)
"""Passes ``multiple``, a dict of the flags that were given. It is empty for single filling."""


def run_draws(
    table: Path,
    output: Path,
    multiple: dict[str, Any],
    reading: ReadOptions,
    seed: int,
    jobs: int,
    **more: Any,
) -> None:
    """Write the long table, and say what was drawn. ``more`` goes to `impute_draws`."""
    if "draws" not in multiple:
        raise SutureError(f"--{next(iter(multiple))} belongs to multiple imputation. Add --draws 20.")
    from suture.reporting.draws import HEADERS, remarks, summary_rows
    from suture.workflows.draws import impute_draws

    drawn = impute_draws(table, output, reading=reading, seed=seed, jobs=jobs, **multiple, **more)
    draws = drawn.imputations.draws
    print_notices(drawn.table.notices)
    print_table(HEADERS, summary_rows(draws), text_columns=2)
    for remark in remarks(draws):
        out.print(remark)
    if "formula" not in multiple:
        out.print("These suit models with main effects. For interactions, curves or survival, add --formula.")
    out.print(f"Wrote {output}: the original rows as .imp 0, and {counted(len(draws), 'imputation')}.")
    if "diagnostics" in multiple:
        out.print(f"Wrote {multiple['diagnostics']}.")


def _shifts(options: list[str]) -> dict[str, Any]:
    shifts: dict[str, Any] = {}
    for option in options:
        match = _DELTA.fullmatch(option.strip())
        try:
            shift = float(match["shift"] if match else "")
        except ValueError:
            raise SutureError(f"Cannot read --delta '{option}'. Write sbp=-5, or smoker[yes]=0.7.") from None
        assert match is not None
        name, level = match["quoted"] or match["bare"], match["level"]
        if level and name.endswith(" "):  # A unit, as in "Na+ [mmol/L]".
            name, level = f"{name}[{level}]", None
        levels = shifts.get(name, {})
        if name in shifts and not (level and isinstance(levels, dict) and level not in levels):
            raise SutureError(f"--delta shifts '{name}' twice. Run once for each shift that you want to try.")
        shifts[name] = levels | {level: shift} if level else shift
    return shifts
