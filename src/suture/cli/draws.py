"""The flags of multiple imputation."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from suture.base.errors import SutureError
from suture.cli.options import Flags, Several, option_group, panel

_DELTA = re.compile(r"(?:`(?P<quoted>[^`]+)`|(?P<bare>.+?))(?:\[(?P<level>[^\[\]]+)\])?\s*=(?P<shift>[^=]+)")
_flag = panel("Multiple imputation")


@dataclass
class DrawFlags(Flags):
    draws: Annotated[int | None, _flag("M", "How many imputations to draw.")] = None
    formula: Annotated[str | None, _flag("F", "The analysis, such as 'died ~ age + C(stage)'.")] = None
    model: Annotated[str | None, _flag("NAME", "linear, logistic or cox; the outcome says which.")] = None
    event: Annotated[Several, _flag("LEVELS", "The outcome of interest, or several that count as one.")] = (
        None
    )
    competing: Annotated[Several, _flag("LEVELS", "With Surv(), outcomes that rule the event out.")] = None
    censored: Annotated[Several, _flag("LEVELS", "With Surv(), levels that only end follow-up.")] = None
    passive: Annotated[Several, _flag("COL=EXPR", "A column to calculate, not draw.")] = None
    delta: Annotated[
        Several, _flag("COL=SHIFT", "Shift imputed values: sbp=-5, or smoker[yes]=0.7 in log odds.")
    ] = None
    sweeps: Annotated[int | None, _flag("N", "Rounds of the chained equations; 10 by default.")] = None
    diagnostics: Annotated[Path | None, _flag("FILE", "Write an HTML page of traces and distributions.")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        return super().given() | ({"delta": _shifts(self.delta)} if self.delta else {})


draw_options = option_group("multiple", DrawFlags)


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
