"""What suture decided about a table, and what the reader should check."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from suture.base.errors import counted
from suture.base.notices import Notice, merged
from suture.reporting.document import Block, Bullets, Heading, Paragraph, Table

_MOST_DOUBTS, _NOTICE_LINES, _LINE_WIDTH = 4, 12, 90


def notice_blocks(notices: Sequence[Notice]) -> list[Block]:
    """The notices as lists, with those that the reader should check first."""
    doubtful = Bullets([f"Check: {notice.text}" for notice in notices if notice.doubtful], doubtful=True)
    others = Bullets([notice.text for notice in notices if not notice.doubtful])
    return [bullets for bullets in (doubtful, others) if bullets.items]


def decision_blocks(notices: Sequence[Notice], left_out: Mapping[str, str]) -> Iterator[Block]:
    if notices:
        data = pd.DataFrame(
            [(n.column, n.doubtful, n.text) for n in notices], columns=["column", "check", "decision"]
        )
        shown = sorted(notices, key=lambda n: not n.doubtful) if len(notices) <= 20 else merged(notices)
        rows = [["Check" if notice.doubtful else "Read", notice.text] for notice in shown]
        yield Table(["", "Decision"], rows, 2, name="decisions", data=data)
    else:
        yield Paragraph("Every cell was read as it stands.")
    if left_out:
        data = pd.DataFrame(left_out.items(), columns=["column", "reason"])
        rows = [[reason, ", ".join(names)] for reason, names in data.groupby("reason", sort=False)["column"]]
        yield Heading(f"{counted(len(left_out), 'column')} not used to predict")
        yield Table(["Reason", "Columns"], rows, 2, name="left_out", data=data)


def first_notices(notices: Iterable[Notice]) -> list[Notice]:
    """The notices that fit on one screen with the metrics, and a count of the rest."""
    every = merged(notices)
    lines = np.cumsum([len(notice.text) // _LINE_WIDTH + 1 for notice in every])
    if not every or lines[-1] <= _NOTICE_LINES:
        return every
    shown = max(1, int((lines < _NOTICE_LINES).sum()))
    if not (rest := every[shown:]):
        return every
    doubts = sum(notice.doubtful for notice in rest)
    more = counted(len(rest), "more notice") + f", {doubts} to check" * bool(doubts)
    return [*every[:shown], Notice("", f"{more}: see Automatic decisions in report.html.", bool(doubts))]


def doubts(notices: Iterable[Notice]) -> list[str]:
    """The first few decisions that the user should check."""
    texts = [notice.text for notice in merged(notices) if notice.doubtful]
    more = [f"See Automatic decisions for {len(texts) - _MOST_DOUBTS} more."] * (len(texts) > _MOST_DOUBTS)
    return texts[:_MOST_DOUBTS] + more
