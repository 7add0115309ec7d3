"""An empty A4 document in suture's styles, which a writer can change in one place."""

import re
from importlib.metadata import version
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Mm, Pt, RGBColor

from suture.reporting.plots.style import COLOURS, INK

_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(18)
TEXT_WIDTH, TEXT_HEIGHT = ((side - 2 * _MARGIN) / Pt(1) for side in _PAGE)
CELL_SIZE, CELL_MARGIN = 8.5, 4  # Points, as are all lengths here.

_ACCENT, _MUTED, _WARNING = COLOURS[0], "#5a6572", "#a84e0d"
_STYLES = {  # Size, colour, whether bold, and the space before and after.
    "Normal": (10.5, INK, False, 0, 6),
    "Title": (20, INK, True, 0, 6),
    "Subtitle": (10.5, _MUTED, False, 0, 8),
    "Heading 1": (14, _ACCENT, True, 18, 6),
    "Heading 2": (11.5, INK, True, 12, 4),
    "Finding": (12, INK, True, 4, 6),
    "List Bullet": (10.5, INK, False, 0, 3),
    "Check": (10.5, _WARNING, False, 0, 3),
    "Note": (9, _MUTED, False, 0, 6),
    "Caption": (9, _MUTED, False, 2, 10),
    "Figure": (10.5, INK, False, 6, 0),
    "Code": (8.5, INK, False, 4, 8),
    "Footer": (8, _MUTED, False, 0, 0),
    "Table Text": (CELL_SIZE, INK, False, 1.5, 1.5),
    "Table Number": (CELL_SIZE, INK, False, 1.5, 1.5),
    "After Table": (4, INK, False, 0, 4),
}
_RULED_TABLE = f"""<w:style {nsdecls("w")} w:type="table" w:customStyle="1" w:styleId="Ruled">
<w:name w:val="Ruled"/><w:basedOn w:val="TableNormal"/>
<w:tblPr><w:tblBorders>
<w:top w:val="single" w:sz="6" w:color="{INK[1:]}"/><w:bottom w:val="single" w:sz="6" w:color="{INK[1:]}"/>
<w:insideH w:val="single" w:sz="2" w:color="D5DAE1"/>
</w:tblBorders><w:tblCellMar>
<w:left w:w="{20 * CELL_MARGIN}" w:type="dxa"/><w:right w:w="{20 * CELL_MARGIN}" w:type="dxa"/>
</w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr><w:tcPr>
<w:tcBorders><w:bottom w:val="single" w:sz="4" w:color="{INK[1:]}"/></w:tcBorders>
</w:tcPr></w:tblStylePr></w:style>"""
_NOT_TEXT = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def plain(text: object) -> str:
    """Text without the characters that XML forbids, or that Word takes for the marks of a field."""
    return _NOT_TEXT.sub(" ", str(text))


def blank_document(title: str) -> Any:
    file = docx.Document()
    _forget_template(file)
    file.core_properties.title = plain(title)[:255]
    for setting in file.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']"):
        setting.set(f"{{{setting.nsmap['w']}}}val", "15")  # Or Word opens it in compatibility mode.
    _set_styles(file.styles)
    page = file.sections[0]
    page.page_width, page.page_height = _PAGE
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = _MARGIN
    page.footer_distance = Mm(9)
    footer = f"Made with suture {version('suture')}. For research; not a medical device."
    page.footer.paragraphs[0].text = footer
    return file


def _forget_template(file: Any) -> None:
    """Drop the author, dates and thumbnail of python-docx's template, and its hundred table styles."""
    for links in (file.part.package.rels, file.part.rels):
        for key, link in list(links.items()):
            if link.reltype.endswith(("thumbnail", "extended-properties", "stylesWithEffects", "customXml")):
                del links[key]
    del file.core_properties._element[:]
    for style in file.styles.element.xpath("w:style[@w:type='table'][not(@w:default)]"):
        file.styles.element.remove(style)


def _set_styles(styles: Any) -> None:
    for name, (size, colour, is_bold, before, after) in _STYLES.items():
        if name not in styles:
            base = styles["List Bullet" if name == "Check" else "Normal"]
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = base
        style = styles[name]
        style.element._remove_rPr()  # The template's theme fonts would override any named one.
        font, spacing = style.font, style.paragraph_format
        font.size, font.color.rgb, font.bold = Pt(size), RGBColor.from_string(colour[1:]), is_bold or None
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.0
    styles["Normal"].font.name, styles["Code"].font.name = "Calibri", "Courier New"
    styles["Figure"].paragraph_format.keep_with_next = True
    styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    styles.element.append(parse_xml(_RULED_TABLE))
