import io
import re
import shutil
import time
from zipfile import ZipFile

import docx
import numpy as np
import pytest
from docx.shared import Mm
from matplotlib.image import imread

from suture.base.errors import SutureError
from suture.base.run_folders import check_folder
from suture.reporting.document import Bullets, Code, Document, Heading, Note, Paragraph, Plot, Section, Table
from suture.reporting.plots.style import drawing
from suture.reporting.report_files import writing_report
from suture.reporting.word.render import as_docx


def opened(*blocks):
    return docx.Document(io.BytesIO(as_docx(Document("Title", [Section("Part", blocks)]))))


def cells_of(table):
    return [[cell.text.replace("\xa0", " ") for cell in row.cells] for row in table.rows]


def plot(width, height, caption="A line"):
    with drawing(width, height) as figure:
        figure.subplots().plot([0, 1], [0, 1], color="red")
    return Plot("line", figure, caption)


def test_the_verdict_comes_first_and_each_block_has_its_style():
    blocks = [Heading("Small"), Paragraph("Text"), Note("Note"), Bullets(["Item"]), Code("a =\n  b")]
    sections = [Section("Empty", []), Section("Part", blocks)]
    file = docx.Document(io.BytesIO(as_docx(Document("T", sections, "Done", ["Found", "More"], ["Look"]))))
    assert [(one.style.name, one.text) for one in file.paragraphs] == [
        *[("Title", "T"), ("Subtitle", "Done"), ("Finding", "Found"), ("Normal", "More")],
        *[("Heading 1", "What to check"), ("List Bullet", "Look"), ("Heading 1", "Part")],
        *[("Heading 2", "Small"), ("Normal", "Text"), ("Note", "Note"), ("List Bullet", "Item")],
        ("Code", "a =\n  b"),
    ]
    assert file.styles["Code"].font.name == "Courier New"


def test_a_table_repeats_its_header_and_sets_numbers_to_the_right():
    rows = [["age", "1.20 (1.10 to 1.31)"], ["  male", "<5"]]
    [table] = opened(Table(["Term", "Ratio\nn = 9"], rows)).tables
    assert cells_of(table) == [["Term", "Ratio\nn = 9"], *rows]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows] == [True, False, False]
    name, number = (cell.paragraphs[0].style.paragraph_format.alignment for cell in table.rows[1].cells)
    assert (name, number) == (None, docx.enum.text.WD_ALIGN_PARAGRAPH.RIGHT)


def test_a_table_too_wide_for_a4_is_split_and_loses_no_cell():
    headers = ["Column", *(f"class_number_{at}" for at in range(12))]
    rows = [
        ["a_long_name_" * 9 + str(row), *(f"{row}.{at} (0.1 to 9)" for at in range(12))] for row in (1, 2)
    ]
    file = opened(Table(headers, rows))
    page, parts = file.sections[0], [np.array(cells_of(table)) for table in file.tables]
    assert len(parts) > 1 and abs(page.page_width - Mm(210)) < Mm(0.1)
    for table in file.tables:
        assert sum(one.width for one in table.columns) <= page.page_width - 2 * page.left_margin + Mm(0.1)
    assert all(list(part[:, 0]) == ["Column", rows[0][0], rows[1][0]] for part in parts)
    assert np.hstack([part[:, 1:] for part in parts]).tolist() == [row[1:] for row in (headers, *rows)]


def test_a_figure_fits_the_page_at_300_dpi_with_its_caption_and_alt_text():
    wide, tall = plot(9, 2, "Wide"), plot(2, 14, "Tall")
    file = opened(wide, tall)
    for shape, caption in zip(file.inline_shapes, ["Wide", "Tall"], strict=True):
        picture = shape._inline.graphic.graphicData.pic.blipFill.blip.embed
        pixels = imread(io.BytesIO(file.part.related_parts[picture].blob))
        assert shape.width <= Mm(174.1) and shape.height < Mm(261)
        assert pixels.shape[1] / shape.width.inches == pytest.approx(300, abs=2)
        assert (pixels == [1, 0, 0, 1]).all(axis=2).any() and (pixels[..., 3] == 1).all()
        assert shape._inline.docPr.get("descr") == caption
    captions = [one.text for one in file.paragraphs if one.style.name == "Caption"]
    assert captions == ["Figure 1. Wide", "Figure 2. Tall"]
    assert wide.figure.dpi == 100 and wide.figure.get_constrained_layout()


def test_users_text_stays_text():
    text = '\x13 DATE \x15{ PAGE }</w:t><w:fldSimple w:instr="DATE"/>&\x00\ud800 体重'
    shown = re.sub("[\x13\x15\x00\ud800]", " ", text)
    blocks = [Table([text, text], [[text, text]]), Code(text), plot(1, 1, text)]
    file = docx.Document(io.BytesIO(as_docx(Document(text, [Section(text, blocks)], text, [text], [text]))))
    assert cells_of(file.tables[0]) == [[shown] * 2] * 2
    assert sum(one.text.endswith(shown) for one in file.paragraphs) == 7
    assert not file.element.xpath("//w:fldSimple | //w:fldChar | //w:instrText")


def test_the_file_tells_nothing_of_who_wrote_it_or_when(monkeypatch):
    document = Document("Title", [])
    written = as_docx(document)
    with ZipFile(io.BytesIO(written)) as archive:
        assert [name for name in archive.namelist() if name.startswith("docProps")] == ["docProps/core.xml"]
        assert re.sub(rb"<[^>]*>|\s", b"", archive.read("docProps/core.xml")) == b"Title"
    monkeypatch.setattr(time, "time", lambda: 2e9)
    assert as_docx(document) == written


@pytest.mark.parametrize("has_ledger", [True, False])
def test_a_word_file_that_was_edited_is_never_replaced(tmp_path, has_ledger):
    with writing_report(Document("Title", []), tmp_path / "first", []):
        pass
    folder = shutil.copytree(tmp_path / "first", tmp_path / "copy")
    if not has_ledger:
        (folder / ".report-files").unlink()
    check_folder(folder, "fit", [])
    paper = docx.Document(folder / "report.docx")
    paper.add_paragraph("My discussion")
    paper.save(folder / "report.docx")
    with pytest.raises(SutureError, match=r"holds 'report\.docx'"):
        check_folder(folder, "fit", [])


def test_a_document_saves_itself_by_the_ending_of_the_name(tmp_path):
    document = Document("Titel ü", [])
    document.save(tmp_path / "paper.docx")
    document.save(tmp_path / "page.html")
    assert docx.Document(tmp_path / "paper.docx").paragraphs[0].text == "Titel ü"
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == document.html
    with pytest.raises(SutureError, match=r"\.html or \.docx"):
        document.save(tmp_path / "paper.pdf")
