"""A setting that a message names. Each interface words it in its own way; by default it is a keyword."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(frozen=True)
class Setting:
    """The keyword ``name``, perhaps for one ``column`` or with a ``value``. A value in capitals is a blank.

    ``effect`` says what it does, as the rest of a sentence.

    >>> print(Setting("missing", 999, "age"), Setting("drop", column="crp"), Setting("time", "COL"))
    ReadOptions(missing={'age': 999}) drop='crp' time=COL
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


OWN_TRUST = "own_trust"
"""An estimator's ``trust``, as opposed to the reader's."""

READERS = frozenset(
    [
        "sheet",
        "encoding",
        "separator",
        "decimal",
        "header",
        "date_order",
        "missing",
        "not_missing",
        "keep_codes",
        "blank",
        "not_applicable",
        "keep",
        "categories",
        "numbers",
        "identifiers",
        "columns",
        "where",
        "recode",
        "convert",
        "trust",
        "ordered",
    ]
)
"""The fields of `ReadOptions`."""


def as_keyword(setting: Setting) -> str:
    name, value, column = (
        "trust" if setting.name == OWN_TRUST else setting.name,
        setting.value,
        setting.column,
    )
    if value is None:
        argument = repr(column) if column else "..."
    else:
        is_blank = isinstance(value, str) and value.isupper() and value.isalpha()
        argument = "{CELL: VALUE}" if name == "recode" else str(value) if is_blank else repr(value)
        argument = f"{{{column!r}: {argument}}}" if column else argument
    return f"ReadOptions({name}={argument})" if setting.name in READERS else f"{name}={argument}"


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
