import base64
import re

import numpy as np
import pandas as pd

from suture.reporting.document import Bullets, Code, Document, Heading, Note, Paragraph, Plot, Section, Table
from suture.reporting.plots.style import drawing

MARKUP = '<i>"a_long_name_with_underscores"</i>'


def plot(name, data=None):
    with drawing() as figure:
        figure.text(0, 0, name)
    return Plot(name, figure, name, data)


def test_text_is_escaped_wherever_it_stands():
    table = Table([MARKUP] * 3, [[MARKUP] * 3], 2, folded=MARKUP)
    blocks = [*(kind(MARKUP) for kind in (Paragraph, Note, Heading, Code)), Bullets([MARKUP]), table]
    page = Document(MARKUP, [Section(MARKUP, [*blocks, plot(MARKUP)])], MARKUP, [MARKUP], [MARKUP]).html
    assert "<i>" not in page and '"a_' not in page
    assert page.count("&lt;i&gt;") == 21
    svg = base64.b64decode(re.search(r'base64,([^"]*)', page)[1]).decode()
    assert "&lt;i&gt;" in svg and "<i>" not in svg


def test_the_contents_link_to_each_section_with_a_title_and_blocks():
    sections = [Section("", [Note("a")]), Section("Empty", []), Section("Full", [Note("b")])]
    page = Document("Title", sections).html
    ((anchor, title),) = re.findall(r'<a href="#(.*?)">(.*?)</a>', page)
    assert title == "Full" and re.search(rf'id="{anchor}">\s*<h2>Full', page)
    assert "Empty" not in page and page.count("<h2>") == 1


def test_a_heat_map_shades_each_number_by_its_own_depth():
    rows, shades = [["a", "1", "2"], ["b", "3", "4"]], np.array([[0, 0.25], [0.5, 1]])
    page = Document("Title", [Section("Map", [Table(["", "x", "y"], rows, shades=shades)])]).html
    found = re.findall(r'--shade: ([\d.]+)">(\d)', page)
    assert found == [("0.00", "1"), ("0.25", "2"), ("0.50", "3"), ("1.00", "4")]


def test_programs_get_only_the_tables_and_plots_that_have_data():
    data = pd.DataFrame({"x": [1.5]})
    blocks = [
        Table(["x"], [["2"]]),
        Table(["x"], [["2"]], name="kept", data=data),
        plot("a"),
        plot("b", data),
    ]
    document = Document("Title", [Section("All", blocks)])
    assert (list(document.tables), list(document.figures)) == (["kept", "b"], ["a", "b"])
