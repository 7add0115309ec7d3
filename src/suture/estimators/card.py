"""What `suture fit` saves beside the model: how to read a new file, and what the risk means."""

from suture.base.arrays import Level
from suture.base.states import state
from suture.tables.decisions import Decisions
from suture.tables.outcome import either


@state("card")
class Card:
    """``event`` and ``competing`` are levels of the ``target`` column; ``threshold`` is the cut-off;
    ``figures`` holds each validated figure with its interval."""

    target: str
    event: tuple[Level, ...]
    threshold: float | None
    decisions: Decisions
    rows: int
    figures: dict[str, tuple[float, float, float]]
    time: str | None = None
    horizon: float | None = None
    competing: tuple[Level, ...] = ()

    @property
    def event_name(self) -> str:
        return either(self.event)
