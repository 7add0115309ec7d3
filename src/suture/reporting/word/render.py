"""A document's blocks in the order of its page, with numbered figures."""

import io
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from docx.shared import Pt

from suture.base.run_folders import WORD_MARK
from suture.reporting.document import Block, Bullets, Code, Document, Heading, Note, Plot, Table
from suture.reporting.word.pictures import as_png
from suture.reporting.word.styles import TEXT_HEIGHT, TEXT_WIDTH, blank_document, plain
from suture.reporting.word.tables import word_tables

_PRINT_DPI = 300
_CAPTION_ROOM = 80  # Points, for a heading too.
_PARAGRAPH_STYLES: dict[type, str] = {Heading: "Heading2", Note: "Note", Code: "Code"}


def as_docx(document: Document) -> bytes:
    """The same document gives the same bytes."""
    writer = _Writer(blank_document(document.title))
    writer.add_text(document.title, "Title")
    if document.subject:
        writer.add_text(document.subject, "Subtitle")
    for at, line in enumerate(document.verdict):
        writer.add_text(line, None if at else "Finding")
    if document.checks:
        writer.add_text("What to check", "Heading1")
        writer.add(Bullets(document.checks))
    for section in document.sections:
        if section.title and section.blocks:
            writer.add_text(section.title, "Heading1")
        for block in section.blocks:
            writer.add(block)
    writer.file.save(saved := io.BytesIO())
    return _undated(saved)


class _Writer:
    def __init__(self, file: Any) -> None:
        self.file, self.figures = file, 0

    def add(self, block: Block) -> None:
        if isinstance(block, Table):
            self._add_table(block)
        elif isinstance(block, Plot):
            self._add_plot(block)
        elif isinstance(block, Bullets):
            for item in block.items:
                self.add_text(item, "Check" if block.doubtful else "ListBullet")
        else:
            self.add_text(block.text, _PARAGRAPH_STYLES.get(type(block)))

    def add_text(self, text: str, style_id: str | None) -> Any:
        paragraph = self.file.add_paragraph(plain(text))
        paragraph._p.style = style_id  # By name, python-docx would search all styles each time.
        return paragraph

    def _add_table(self, table: Table) -> None:
        if table.folded:
            self.add_text(table.folded, "Note").paragraph_format.keep_with_next = True
        for part in word_tables(table):
            self.add_text("", "AfterTable")._p.addprevious(part)  # Word joins tables that touch.

    def _add_plot(self, plot: Plot) -> None:
        self.figures += 1
        width, height = 72 * plot.figure.get_size_inches()
        scale = min(1, TEXT_WIDTH / width, (TEXT_HEIGHT - _CAPTION_ROOM) / height)
        run = self.add_text("", "Figure").add_run()
        picture = run.add_picture(as_png(plot, _PRINT_DPI * scale), Pt(width * scale), Pt(height * scale))
        picture._inline.attrib.update({f"dist{side}": "0" for side in "TBLR"})  # LibreOffice adds margins.
        picture._inline.docPr.set("descr", plain(plot.caption))
        self.add_text(f"Figure {self.figures}. {plot.caption}", "Caption")


def _undated(saved: io.BytesIO) -> bytes:
    """The archive without the time of writing, and with a mark that an editor's saving removes."""
    with ZipFile(saved) as dated, ZipFile(undated := io.BytesIO(), "w") as archive:
        archive.comment = WORD_MARK
        for name in dated.namelist():
            archive.writestr(ZipInfo(name), dated.read(name), ZIP_STORED if ".png" in name else ZIP_DEFLATED)
    return undated.getvalue()
