"""A report as sections of text, tables and figures, from which the page and its side files are made."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from suture.reporting.pages import render
from suture.reporting.plots import as_svg, svg_image

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    """A paragraph. ``style`` is "", "note", "doubtful", "heading" or "code"."""

    text: str
    style: str = ""
    kind: ClassVar[str] = "text"


@dataclass(frozen=True)
class Table:
    """``data`` is what a program gets, and ``rows`` what a reader sees. A ``folded`` one opens on a click."""

    name: str
    data: pd.DataFrame
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    folded: str = ""
    kind: ClassVar[str] = "table"


@dataclass(frozen=True)
class Chart:
    """A figure, and the numbers drawn in it unless a table holds them."""

    name: str
    figure: "Figure"
    caption: str
    data: pd.DataFrame | None = None
    kind: ClassVar[str] = "chart"

    @cached_property
    def svg(self) -> str:
        return as_svg(self.figure)

    @property
    def image(self) -> str:
        return svg_image(self.svg)

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > 5


Block = Text | Table | Chart


class Section:
    def __init__(self, title: str, blocks: Iterable[Block]) -> None:
        self.title, self.blocks = title, tuple(blocks)


@dataclass(frozen=True, repr=False)
class Report:
    """``html`` is the page, ``figures`` its matplotlib figures and ``tables`` its DataFrames, by name."""

    title: str
    subject: str
    verdict: Sequence[str]
    checks: Sequence[str]
    sections: Sequence[Section]

    @cached_property
    def html(self) -> str:
        return render("report.html", report=self, sections=[one for one in self.sections if one.blocks])

    @property
    def charts(self) -> list[Chart]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Chart)]

    @property
    def figures(self) -> dict[str, "Figure"]:
        return {chart.name: chart.figure for chart in self.charts}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        blocks = (block for section in self.sections for block in section.blocks)
        return {one.name: one.data for one in blocks if not isinstance(one, Text) and one.data is not None}

    def __repr__(self) -> str:
        names = [f"figures: {', '.join(self.figures)}", f"tables: {', '.join(self.tables)}"]
        return "\n".join([self.title, *self.verdict, *names])

    def _repr_html_(self) -> str:
        """A frame keeps the page's style apart from the notebook's."""
        style = "width: 100%; height: 45rem; border: 0"
        return f'<iframe title="{escape(self.title)}" style="{style}" srcdoc="{escape(self.html)}"></iframe>'
