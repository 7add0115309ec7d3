"""A setting that a message names. Each interface words it in its own way; by default it is a keyword."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """The keyword ``name``, perhaps for one ``column`` or with a ``value``. A value in capitals is a blank.

    ``effect`` says what it does, as the rest of a sentence.

    >>> print(Setting("missing", 999, "age"), Setting("trust", column="crp"), Setting("time", "COL"))
    missing={'age': 999} trust='crp' time=COL
    """

    name: str
    value: str | float | None = None
    column: str = ""
    effect: str = ""

    def __str__(self) -> str:
        return current_wording()(self)

    @property
    def advice(self) -> str:
        return f"{self} {self.effect}."


def as_keyword(setting: Setting) -> str:
    name, value, column = setting.name, setting.value, setting.column
    if value is None:
        return f"{name}={column!r}" if column else f"{name}="
    shown = value if isinstance(value, str) and value.isupper() and value.isalpha() else repr(value)
    if name == "recode":
        shown = "{CELL: VALUE}"
    return f"{name}={{{column!r}: {shown}}}" if column else f"{name}={shown}"


Wording = Callable[[Setting], str]
_wordings: list[Wording] = [as_keyword]


def current_wording() -> Wording:
    return _wordings[-1]


@contextmanager
def worded(wording: Wording) -> Iterator[None]:
    """Word every setting so within this block, in all threads."""
    _wordings.append(wording)
    try:
        yield
    finally:
        _wordings.pop()
