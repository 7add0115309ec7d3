"""What suture decided, doubts or must ask, as data. A report leaves out its cells."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace

from suture.base.errors import listed
from suture.base.settings import Setting


@dataclass(frozen=True)
class Places:
    """Where some rows are, as the user counts them: the ``first`` few of ``count`` lines or rows."""

    unit: str
    first: tuple[object, ...]
    count: int

    def __str__(self) -> str:
        rest = f" and {self.count - len(self.first):,} more" if self.count > len(self.first) else ""
        return f"{self.unit}{'s' * (self.count > 1)} {', '.join(map(str, self.first))}{rest}"


@dataclass(frozen=True)
class Notice:
    """One finding about a ``column`` or, if that is empty, about the whole table.

    Its text is the ``finding``, example ``cells``, their ``rows``, the ``consequence``, a ``note`` of whole
    sentences, and the ``settings`` that would settle it. Only ``cells``, and a setting's value that repeats
    them, may hold what a patient's row holds. ``count`` is the number of cells that the finding speaks of,
    where ``rows`` does not give it.

    A ``doubtful`` notice asks the user to check, and one that ``is_open`` stops any task that would use its
    column. ``code`` names the kind of finding; ``topic`` words it for many columns.
    """

    column: str
    finding: str
    doubtful: bool = False
    topic: str = ""
    is_open: bool = False
    _: KW_ONLY
    code: str = ""
    cells: tuple[str, ...] = ()
    rows: Places | None = None
    count: int = 0
    consequence: str = ""
    note: str = ""
    settings: tuple[Setting, ...] = ()

    @property
    def text(self) -> str:
        examples = f", such as {listed(self.cells)}" if self.cells else ""
        where, then = f" ({self.rows})" if self.rows else "", f", {self.consequence}" * bool(self.consequence)
        sentence = f"{self.finding}{examples}{where}{then}"
        sentence += "" if sentence.endswith((".", "?")) else "."
        return " ".join(filter(None, [sentence, self.note, *(one.advice for one in self.settings)]))


def merged(notices: Iterable[Notice]) -> list[Notice]:
    """Notices for a summary: the doubtful first, and three or more of one topic as one."""
    similar: dict[tuple[bool, str], list[Notice]] = {}
    for notice in sorted(
        dict.fromkeys(notices), key=lambda notice: (not notice.is_open, not notice.doubtful)
    ):
        similar.setdefault((notice.doubtful, notice.topic or notice.text), []).append(notice)
    summary = []
    for (doubtful, topic), group in similar.items():
        columns = listed(dict.fromkeys(notice.column for notice in group))
        general = dict.fromkeys(_for_any_column(one) for notice in group for one in notice.settings)
        as_one = Notice("", f"{topic}: {columns}", doubtful, topic, code=group[0].code, settings=(*general,))
        summary += group if len(group) < 3 else [as_one]
    return summary


def shareable(notices: Iterable[Notice]) -> list[Notice]:
    """The notices without the cells that they quote, which could be a patient's name or a remark on one."""
    return [_without_cells(notice) if notice.cells else notice for notice in dict.fromkeys(notices)]


def _without_cells(notice: Notice) -> Notice:
    return replace(notice, cells=(), settings=tuple(map(_without_value, notice.settings)))


def _without_value(setting: Setting) -> Setting:
    """A column's setting may repeat the cell that it would settle."""
    is_cell = setting.name in ("missing", "not_missing") and setting.value is not None
    return replace(setting, value="VALUE") if is_cell else setting


def _for_any_column(setting: Setting) -> Setting:
    return replace(_without_value(setting), column="COL") if setting.column else setting
