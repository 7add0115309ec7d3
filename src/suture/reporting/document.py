"""The document model. Every page is a `Document` of sections, each a list of blocks of plain text and data.

No block holds markup: `html.py` renders a document as a page and `word/` for Word; the command line prints
blocks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.reporting.html import template_environment
from suture.reporting.plots.style import as_svg

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Paragraph:
    text: str


class Note(Paragraph):
    """Small print, under a table or a plot."""


class Heading(Paragraph):
    """A heading within a section."""


class Code(Paragraph):
    """Text whose line breaks matter, such as an equation."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    doubtful: bool = False


@dataclass(frozen=True)
class Table:
    """``rows`` of text, whose first ``text_columns`` are aligned left and the rest right.

    ``data`` holds the unrounded numbers, which programs get under ``name``. ``folded`` labels a table that
    opens on a click. ``shades`` makes a heat map: it gives each number a depth of colour from 0 to 1.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1
    _: KW_ONLY
    name: str = ""
    data: pd.DataFrame | None = None
    folded: str = ""
    shades: Matrix | None = None


@dataclass(frozen=True)
class Plot:
    """A matplotlib figure, and the ``data`` drawn in it unless a table holds them."""

    name: str
    figure: "Figure"
    caption: str
    data: pd.DataFrame | None = None

    @cached_property
    def svg(self) -> str:
        return as_svg(self.figure)


Block = Paragraph | Bullets | Table | Plot


class Section:
    """A section without blocks is left off the page, and one without a title gets no heading."""

    def __init__(self, title: str, blocks: Iterable[Block]) -> None:
        self.title, self.blocks = title, tuple(blocks)


@dataclass(frozen=True, repr=False)
class Document:
    """A page, such as the report of a model.

    Attributes
    ----------
    title, subject : str
        The heading, and a line on what was done.
    verdict, checks : sequence of str
        The main findings, and what the reader should check. They open the page.
    sections : sequence of Section
        The rest of the page.
    html : str
        The page, which loads nothing from elsewhere.
    figures : dict of str to matplotlib.figure.Figure
        The plots, by name.
    tables : dict of str to pandas.DataFrame
        The numbers behind the tables and plots, by name.
    """

    title: str
    sections: Sequence[Section]
    subject: str = ""
    verdict: Sequence[str] = ()
    checks: Sequence[str] = ()

    @cached_property
    def html(self) -> str:
        return template_environment().get_template("document.html").render(document=self)

    @property
    def plots(self) -> list[Plot]:
        return [block for section in self.sections for block in section.blocks if isinstance(block, Plot)]

    @property
    def figures(self) -> dict[str, "Figure"]:
        return {plot.name: plot.figure for plot in self.plots}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        blocks = (one for section in self.sections for one in section.blocks if isinstance(one, Table | Plot))
        return {block.name: block.data for block in blocks if block.data is not None}

    def save(self, path: PathLike) -> None:
        """Write the page, or a Word file with editable tables.

        Parameters
        ----------
        path : path
            A name that ends in ``.html`` or ``.docx``.
        """
        from suture.reporting.word.render import as_docx

        if (suffix := Path(path).suffix.lower()) not in (".html", ".docx"):
            raise SutureError(f"Cannot tell how to write {Path(path).name}. End its name in .html or .docx.")
        check_outputs([path], [])
        with staged_outputs() as stage:
            stage(path).write_bytes(as_docx(self) if suffix == ".docx" else self.html.encode())

    def __repr__(self) -> str:
        names = [f"figures: {', '.join(self.figures)}", f"tables: {', '.join(self.tables)}"]
        return "\n".join([self.title, *self.verdict, *names])

    def _repr_html_(self) -> str:
        """A frame keeps the page's style apart from the notebook's."""
        style = "width: 100%; height: 45rem; border: 0"
        return f'<iframe title="{escape(self.title)}" style="{style}" srcdoc="{escape(self.html)}"></iframe>'
