"""The flags of multiple imputation."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from suture.base.errors import SutureError
from suture.cli.options import Flags, Several, option_group, panel

_DELTA = re.compile(
    r"(?:`(?P<quoted>[^`]+)`|(?P<bare>.+?))(?:\[(?P<level>[^\[\]]+)\])?\s*=(?P<shift>[^=]+?)"
    r"(?:\.\.(?P<last>[^=]+?)(?:\sby\s(?P<step>[^=]+?))?)?(?:\s+where\s+(?P<where>.+))?"
)
_STEPS = 10
_flag = panel("Multiple imputation")


@dataclass
class DrawFlags(Flags):
    draws: Annotated[int | None, _flag("M", "How many imputations to draw.")] = None
    formula: Annotated[str | None, _flag("F", "The analysis, such as 'died ~ age + C(stage)'.")] = None
    model: Annotated[str | None, _flag("NAME", "linear, logistic, ordinal, poisson or cox.")] = None
    event: Annotated[Several, _flag("LEVELS", "The outcome of interest, or several that count as one.")] = (
        None
    )
    competing: Annotated[Several, _flag("LEVELS", "With Surv(), outcomes that rule the event out.")] = None
    censored: Annotated[Several, _flag("LEVELS", "With Surv(), levels that only end follow-up.")] = None
    passive: Annotated[Several, _flag("COL=EXPR", "A column to calculate, not draw.")] = None
    delta: Annotated[
        Several,
        _flag(
            "COL=SHIFT",
            "Shift imputed values: sbp=-5, smoker[yes]=0.7 in log odds, or 'sbp=0..10 where arm = active'.",
        ),
    ] = None
    sweeps: Annotated[int | None, _flag("N", "Rounds of the chained equations; 10 by default.")] = None
    diagnostics: Annotated[Path | None, _flag("FILE", "Write an HTML page of traces and distributions.")] = (
        None
    )

    def given(self) -> dict[str, Any]:
        return super().given() | ({"delta": _shifts(self.delta)} if self.delta else {})


draw_options = option_group("multiple", DrawFlags)


def _shifts(options: list[str]) -> dict[str, Any]:
    from suture.mice.deltas import Delta

    shifts: dict[str, list[Delta]] = {}
    seen = set()
    for option in options:
        if (match := _DELTA.fullmatch(option.strip())) is None or (size := _size(match)) is None:
            raise SutureError(
                f"Cannot read --delta '{option}'. Write sbp=-5, smoker[yes]=0.7, 'sbp=-5 where arm = "
                "active', or a range such as 'sbp=0..10 by 2'."
            )
        name, level = match["quoted"] or match["bare"], match["level"]
        if level and name.endswith(" "):  # A unit, as in "Na+ [mmol/L]".
            name, level = f"{name}[{level}]", None
        if (name, level, match["where"]) in seen:
            raise SutureError(f"--delta shifts '{name}' twice. To try several sizes, give a range: 0..10.")
        seen.add((name, level, match["where"]))
        shifts.setdefault(name, []).append(Delta({level: size} if level else size, match["where"]))
    return shifts


def _size(match: re.Match[str]) -> float | list[float] | None:
    """One size, or those of a range, which ends at its last even if the steps do not. None if unreadable."""
    from suture.mice.deltas import MOST_STEPS

    try:
        if match["last"] is None:
            return float(match["shift"])
        low, high = sorted([float(match["shift"]), float(match["last"])])
        step = abs(float(match["step"] or (high - low) / _STEPS))
        steps = min(math.ceil((high - low) / step - 1e-9), MOST_STEPS)
        return [*(round(low + at * step, 10 - math.floor(math.log10(step))) for at in range(steps)), high]
    except (ValueError, ArithmeticError):
        return None
