"""Follow-up from dates is in days, which the user never chose. A horizon of 5 may then mean years."""

import numpy as np

from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.outcomes.follow_up import EVENT, FollowUp
from suture.outcomes.kind import OutcomeKind
from suture.tables.reading.spans import DAYS_IN, is_dated

_FEWEST_EVENTS = 10
_USUAL = {
    "years": (0.5, 1.5, 2.5, *range(1, 11), 15, 20, 25),
    "months": (1, 2, 3, 6, 9, 12, 18, 24, 36, 48, 60, 120),
}


def unit_doubts(kind: OutcomeKind, longest: float, follow_up: FollowUp | None = None) -> list[Notice]:
    """Doubt a horizon that would suit the follow-up as years or months; ask if few events precede it."""
    if not is_dated(kind.time_column or ""):
        return []
    last = kind.horizons[-1]
    units = (unit for unit, usual in _USUAL.items() if last in usual and last * DAYS_IN[unit] <= 2 * longest)
    if not (unit := next(units, "")):
        return []
    days = ",".join(str(round(horizon * 365 / (12 if unit == "months" else 1))) for horizon in kind.horizons)
    finding, is_open = f"Follow-up from dates is in days, so the horizon is day {last:g}", False
    if follow_up and np.sum((follow_up.cause == EVENT) & (follow_up.time <= last)) < _FEWEST_EVENTS:
        finding, is_open = f"{finding}, and under {_FEWEST_EVENTS} events came by then", True
    longer = Setting("horizon", days, effect=f"gives {unit}")
    return [Notice("", finding, True, is_open=is_open, code="horizon-unit", settings=(longer,))]
