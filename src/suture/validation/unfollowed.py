"""Who was never followed to a horizon, so that their risks by then cannot be checked."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unfollowed:
    """The ``rows`` that the figures at a ``horizon`` leave out, and ``who`` they are in plain words.

    ``earlier`` is the latest round time at which nearly everybody can be scored. ``text`` says all of it.
    """

    horizon: float
    rows: int
    who: str
    earlier: float | None
    text: str
