"""What `suture fit` saves beside the model: how to read a new file, and what the risk means."""

from suture.base.states import state
from suture.tables.decisions import Decisions


@state("card")
class Card:
    """``event_levels`` and ``competing`` are levels of the ``target`` column; ``threshold`` is the cut-off;
    ``figures`` holds each validated figure with its interval."""

    target: str
    event_name: str
    event_levels: tuple[str, ...]
    threshold: float | None
    decisions: Decisions
    rows: int
    figures: dict[str, tuple[float, float, float]]
    time: str | None = None
    horizon: float | None = None
    competing: tuple[str, ...] = ()
