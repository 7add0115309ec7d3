"""The error and the warning that suture addresses to its users."""

from collections.abc import Iterable
from difflib import get_close_matches

from suture.base.settings import Setting


class SutureError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do.

    Attributes
    ----------
    finding : str
        What is wrong.
    settings : tuple of Setting
        The settings that would settle it, each with its effect.
    column : str
        The column at fault, or "".
    """

    def __init__(self, finding: str, *settings: Setting, column: str = "") -> None:
        super().__init__(finding, *settings)
        self.finding, self.settings, self.column = finding, settings, column

    def __str__(self) -> str:
        return " ".join([self.finding, *(setting.advice for setting in self.settings)])

    def within(self, context: str) -> "SutureError":
        """The same error, after some words on where it arose."""
        return SutureError(f"{context} {self.finding}", *self.settings, column=self.column)


class SutureWarning(UserWarning):
    """Input that was usable, but not in the way that the user may expect."""


def listed(items: Iterable[object], most: int = 6) -> str:
    """Quote some items for a message: ``'a', 'b' and 3 more``."""
    quoted = [f"'{item}'" for item in items]
    rest = len(quoted) - most
    return ", ".join(quoted[:most]) + (f" and {rest} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    """A count with its regular noun: ``1 row``, ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown_name(what: str, name: object, known: Iterable[object]) -> SutureError:
    """The error for a mistyped column, level or method, with the likely intention."""
    names = [str(item) for item in known]
    by_lower_case = {item.lower(): item for item in names}
    close = get_close_matches(str(name).lower(), by_lower_case, n=1)
    advice = f"Did you mean '{by_lower_case[close[0]]}'?" if close else f"Choose from {listed(names, 25)}."
    return SutureError(f"There is no {what} '{name}'. {advice}")
