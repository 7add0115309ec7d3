import struct
import zipfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from suture import SutureError
from suture.tables.files.arff import read_arff
from suture.tables.reading.interpreting import interpret, read_table
from suture.tables.settings.options import ReadOptions

ARFF = """% A comment
@relation clinic
@attribute 'body mass' real [10, 60]
@attribute smoking {'never smoked', 'current', "it's, over"}
@attribute seen date "dd/MM/yyyy"
@attribute note string
@data
21.5, 'never smoked', 01/02/2024, 'a\\'b' % A remark
?, "it's, over", ?, 5%
{0 30, 1 current, 2 03/04/2024}
"""


def test_arff(typed):
    table = typed(ARFF, "table.arff")
    assert table.frame["smoking"].tolist() == ["never smoked", "it's, over", "current"]
    assert table.frame.iloc[0].tolist() == [21.5, "never smoked", pd.Timestamp("2024-02-01"), "a'b"]
    assert (table.frame.loc[1, "note"], table.locate(2)) == ("5%", "line 10")


@pytest.mark.parametrize(
    "row", ["1, 'open, ?, x", "{9 1}", "{0 1", "1, current, ?, x, {2}", "1, current, ?, x, y"]
)
def test_a_bad_arff_row_is_named(typed, row):
    with pytest.raises(SutureError, match="Line 11"):
        typed(ARFF + row, "table.arff")


KEEL = """@relation clinic
@attribute Age integer [18, 90]
@attribute Mass real[10.5,60.0]
@attribute Class{well, ill}
@inputs Age, Mass
@outputs Class
@data
61, 21.5, well
<null>, 30.0, ill
45, ?, ill
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("@attribute", "@ATTRIBUTE"),
        ("@outputs", "@output"),
        ("\n", "\r\n"),
        (" ", "\t"),
        (", ", ","),
        ("integer [18, 90]", "[18, 90]"),
        (" integer [18, 90]", "[18, 90]"),
        ("integer [18, 90]", "integer"),
    ],
)
def test_keel(typed, old, new):
    frame = typed(KEEL.replace(old, new), "table.dat").frame
    assert frame.columns.tolist() == ["Age", "Mass", "Class"]
    assert (frame.iloc[0].tolist(), frame.count().tolist()) == ([61, 21.5, "well"], [2, 2, 3])


PIECES = st.sampled_from(
    [*"'\"{}[],%\\?@ \t\n0-", "@data", "@attribute x ", "@inputs ", "date ", "yyyy", "real", "é", ""]
)


@pytest.mark.parametrize("text", [ARFF, KEEL], ids=["arff", "keel"])
@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(ARFF)), st.integers(0, 6), PIECES), min_size=1, max_size=4))
def test_a_mangled_file_is_read_or_refused(text, edits):
    for at, removed, piece in edits:
        at %= len(text) + 1
        text = text[:at] + piece + text[at + removed :]
    with suppress(SutureError):
        sheet = read_arff(text)
        assert interpret(sheet, "", ReadOptions(), None).frame.shape == (
            len(sheet.places),
            len(sheet.columns),
        )


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([*",;\t\"' \n\r01.-a?#", "\n", ",", "NA", "1/2/2024", "é", "\0"]), max_size=40)
)
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes("".join(pieces).encode())
    with suppress(SutureError):
        table = read_table(path)
        assert table.frame.columns.tolist() == table.decisions.names


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("About").write_column(0, 0, ["Notes", "Made by hand"])
        page = book.add_worksheet("Visits")
        page.write_row(1, 1, ["patient_id", "creatinine", "urea"])
        page.merge_range(2, 1, 3, 1, "P1")
        page.write(4, 1, "P2")
        page.write_column(2, 2, [1.234, "0,9", "1,15"])
        page.write_column(2, 3, ["5,5", "6,5", "7,5"])
    return tmp_path / "book.xlsx"


def test_a_workbook_with_notes_merged_cells_and_numbers_as_text(workbook):
    table = read_table(workbook)
    assert table.frame["patient_id"].tolist() == ["P1", "P1", "P2"]
    assert table.frame["creatinine"].tolist() == [1.234, 0.9, 1.15]
    assert table.locate(0) == "row 3"


def test_a_sheet_is_chosen_by_name_or_number(workbook):
    for sheet in ("About", 1, "1"):
        assert read_table(workbook, ReadOptions(sheet=sheet)).frame.columns.tolist() == ["Notes"]
    with pytest.raises(SutureError, match="Did you mean 'Visits'"):
        read_table(workbook, ReadOptions(sheet="visit"))


def test_a_misnamed_workbook_is_read(workbook, typed):
    assert typed(workbook.read_bytes(), "export.csv").frame.shape == (3, 3)
    assert typed("a\tb\n1\t2\n", "export.xls").frame.shape == (1, 2)


@pytest.mark.parametrize("suffix", ["dta", "xpt"])
def test_a_label_in_windows_1252_loads_and_the_guess_is_reported(tmp_path, suffix):
    path, frame = tmp_path / f"old.{suffix}", pd.DataFrame({"ferritin": [1.5, 2.5]})
    if suffix == "dta":
        pyreadstat.write_dta(frame, path, column_labels=["~g/L"], version=12)
    else:
        pyreadstat.write_xport(frame, path, column_labels=["~g/L"])
    path.write_bytes(path.read_bytes().replace(b"~g/L", "µg/L".encode("cp1252")))
    table = read_table(path)
    assert table.sheet.columns[0].description == "µg/L"
    assert "cp1252" in table.notices[0].text


def test_a_labelled_excuse_in_a_measurement_is_a_gap(tmp_path):
    frame = pd.DataFrame({"pain": [0.0, 2, 3, 5, 7, 10, 77]})
    labels = {"pain": {0: "no pain", 10: "the worst", 77: "refused"}}
    pyreadstat.write_dta(frame, tmp_path / "a.dta", variable_value_labels=labels)
    assert read_table(tmp_path / "a.dta").frame["pain"].tolist() == [0, 2, 3, 5, 7, 10, pd.NA]


def test_single_precision_numbers_keep_their_typed_decimals(tmp_path):
    pd.DataFrame({"x": pd.array([1.1, 2.3], "float32")}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta").frame["x"].tolist() == [1.1, 2.3]


def test_a_parquet_index_is_kept_unless_it_only_counts_rows(tmp_path):
    for index, first_row in ((["P7", "P9"], [1.5, "P7"]), ([7, 3], [1.5])):
        pd.DataFrame({"x": [1.5, 2.5]}, index).to_parquet(tmp_path / "a.parquet", index=True)
        assert read_table(tmp_path / "a.parquet").frame.iloc[0].tolist() == first_row


def test_a_sas_catalogue_labels_categories_and_spares_measurements(tmp_path):
    """The archive holds six invented rows and their formats, written with the ReadStat library."""
    with zipfile.ZipFile(Path(__file__).with_name("files") / "sas_catalogue.zip") as archive:
        archive.extractall(tmp_path)
    assert read_table(tmp_path / "trial.sas7bdat").frame.to_dict("list") == {
        "sex": ["male", "female"] * 3,
        "pain": [0, 2, 3, 5, 7, None],  # 0 is labelled "no pain", and 77 "refused".
        "arm": ["active"] * 3 + ["placebo"] * 3,
    }


def write_xlsb(path, rows):
    """The least that makes a binary workbook: records of a type, a length and a body."""

    def record(kind, body=b""):
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes([len(body)]) + body

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def cell(at, value):
        place = struct.pack("<II", at, 0)
        return (
            record(6, place + wide(value))
            if isinstance(value, str)
            else record(5, place + struct.pack("<d", value))
        )

    page = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145)
    for number, row in enumerate(rows):
        page += record(0, struct.pack("<I13x", number))
        page += b"".join(cell(at, value) for at, value in enumerate(row) if value is not None)
    book = record(156, bytes(8) + wide("rId1") + wide("Visits")) + record(144) + record(132)
    link = '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/></Relationships>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", book)
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/worksheets/sheet1.bin", record(129) + page + record(146) + record(130))


def test_a_binary_workbook(tmp_path):
    write_xlsb(tmp_path / "book.xlsb", [["id", "âge"], ["007", 61], ["008", None], ["009", 45]])
    frame = read_table(tmp_path / "book.xlsb").frame
    assert frame.to_dict("list") == {"id": ["007", "008", "009"], "âge": [61, None, 45]}
