import csv
import gzip
import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from suture import SutureError
from suture.tables.files import text
from suture.tables.files.delimited import read_delimited, stream_delimited
from suture.tables.files.dialects import sniff
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets import limits

HEADER = "patient_id,âge,weight,ward,nt_probnp\n"
ROWS = "007,61,70.5,Zürich,1200\n008,,81.25,Besançon,950\n009,45,64.0,Zürich,\n010,77,,Besançon,23000\n"
CLEAN = HEADER + ROWS
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("23000", "23.000"),
    "thousands spaces": EUROPEAN.replace("23000", "23\u00a0000"),
    "thousands commas": CLEAN.replace("1200", '"1,200"').replace("23000", '"23,000"'),
    "spaces between": CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(",", "   "),
    "space after comma": CLEAN.replace(",", ", ").replace("Zürich", '"Zürich"'),
    "apostrophes": CLEAN.replace("Zürich", "'Zürich'"),
    "title with the other separator": "Heart clinic, Leeds\nWard 4, 2024\n" + EUROPEAN,
    "excel's hint": "sep=;\n" + EUROPEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Heart clinic, 2024\n\n" + CLEAN,
    "padded title": "Heart clinic,,,,\nExported:,2024-01-31,,,\n,,,,\n" + CLEAN,
    "comment": "# made by hand, twice\n" + CLEAN,
    "units": HEADER + ",years,kg,,ng/L\n" + ROWS,
    "rule": HEADER + "-,-,-,-,-\n" + ROWS,
    "blank rows": HEADER + "\n" + ROWS.replace("\n", "\n,,,,\n  \n", 1) + "\n\n",
    "total": CLEAN + "Total,183,215.75,,25150\n",
    "footnote": CLEAN + "\nWeights were measured without shoes\n",
    "fence": "```csv\n" + CLEAN + "```\n",
    "header twice": HEADER + ROWS.replace("\n009", "\n" + HEADER + "009"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": HEADER + ROWS.replace("\n", ",\n"),
    "invisible": CLEAN.replace("Zürich", "Zürich\0", 1).replace("Besançon", "\u00a0Besançon ", 1),
    "full width": CLEAN.replace("70.5", "７０.５"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_reads_the_same_however_it_was_saved(typed, form):
    pd.testing.assert_frame_equal(typed(SAME[form]).frame, typed(CLEAN).frame)


def test_the_clean_file(typed):
    frame = typed(CLEAN).frame
    assert frame.iloc[0].tolist() == ["007", 61, 70.5, "Zürich", 1200]
    assert frame.dtypes.astype(str).tolist() == ["str", "Int64", "float64", "str", "Int64"]


def test_packed_files(typed, tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    assert read_table(tmp_path / "table.zip").frame.equals(typed(CLEAN).frame)
    assert typed(gzip.compress(CLEAN.encode()), "table.csv.gz").frame.equals(typed(CLEAN).frame)


def test_a_guessed_encoding_is_reported_and_can_be_overridden(typed):
    assert "--encoding" in typed(SAME["windows"]).notices[0].text
    assert typed("a,Größe\n1,2\n".encode("cp850"), encoding="cp850").frame.columns[1] == "Größe"
    assert not typed("a,b\n1,2\n").notices


def test_a_first_row_of_data_is_not_taken_for_a_header(typed):
    assert typed("61,?,male\n45,1.5,female\n").frame["column_1"].tolist() == [61, 45]
    assert typed("2019,2020,2021\n5,9,4\n7,1,8\n").frame.columns.tolist() == ["2019", "2020", "2021"]
    assert typed("7,1\n5,9\n", header=1).frame.columns.tolist() == ["7", "1"]
    assert len(typed("a,b\nc,d\n", header=False).frame) == 2


def test_row_names_without_a_heading_shift_nothing(typed):
    frame = typed('"age" "sex"\n"1" 61 "m"\n"2" 45 "f"\n"3" 50 "f"\n"4" 52 "f"\n"5" 70 "m"\n').frame
    assert frame["age"].tolist() == [61, 45, 50, 52, 70]


def test_a_last_patient_with_nothing_recorded_is_no_footnote(typed):
    assert typed(
        "id,age,sex,bmi\nP1,61,m,20\nP2,45,f,30\nP3,,,\nSource: the clinic's own records,,,\n"
    ).frame["id"].tolist() == ["P1", "P2", "P3"]


def test_one_column_is_not_split(typed):
    assert typed("weight\n70,5\n81,25\n").frame["weight"].tolist() == [70.5, 81.25]
    assert typed("smoking\nnever smoked\nstill smokes\n").frame.shape == (2, 1)


def test_rows_are_located_by_line(typed):
    table = typed('Title\n\nnote,age\n"two\nlines",1\n\nthird,2\n')
    assert [table.locate(row) for row in range(2)] == ["line 4", "line 7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no data rows"),
        (HEADER, "no data rows"),
        (CLEAN + "011,50,70,5,Bern,900\n", "Line 6 has 6 cells"),
        (CLEAN + "011,50,70,5,Bern,\n", "Line 6 has 6 cells"),
        (CLEAN + "011,50,7", "Line 6 has 3 cells"),
        (CLEAN + '011,50,70.5,Bern,"900', "Line 6 has a quote"),
        (HEADER + '001,50,70.5,"Bern,900\n' + ROWS, "Line 2 has a quote"),
        (CLEAN + f"011,50,70.5,{'x' * 200_000},900\n", "line 6 is longer than the limit"),
        (",".join(["a"] * 10_001) + "\n" + ",".join(["1"] * 10_001), "more than 10,000 columns"),
        ("<html><table></table></html>", "web page"),
        (bytes(range(256)) * 8, "not text"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_refusals_name_the_file_and_the_cause(typed, content, cause):
    with pytest.raises(SutureError, match=f"table.csv.*{cause}"):
        typed(content)


@pytest.mark.parametrize("suffix", ["csv.gz", "zip", "parquet", "sav", "dta", "xpt", "sas7bdat", "xlsx"])
def test_a_damaged_file_is_refused(typed, suffix):
    with pytest.raises(SutureError, match="Cannot read"):
        typed(b"PK\x03\x04 and then nothing of use" * 9, f"table.{suffix}")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(SutureError, match=r"gone\.csv.*no such file"):
        read_table(tmp_path / "gone.csv")


def test_a_file_that_unpacks_too_far_is_refused(typed, monkeypatch):
    for module in (limits, text):
        monkeypatch.setattr(module, "MOST_UNPACKED_BYTES", 1_000)
    with pytest.raises(SutureError, match="unpacks to more than 1,000 bytes"):
        typed(gzip.compress(b"a,b\n" + b"1,2\n" * 1_000), "table.csv.gz")


@pytest.mark.parametrize(
    "content",
    [
        "bp,x\n120/80,1\n130/85,2\n110/70,4\n",
        "id,1,2,5,10\nP1,4,5,6,2\nP2,5,6,3,8\nP3,1,1,2,2\n",
        "name,age,bmi,sex\nAnn,fifty,obese,m\nBo,50,20,f\nCy,60,30,m\n",
        "id,age,bmi,sex,note\nP1,40,22,m,\nP2,50,20,f,ok\nP3,,,,did not come to the visit\n",
    ],
)
def test_odd_names_and_odd_patients_are_told_apart(typed, content):
    frame = typed(content).frame
    assert (frame.columns.tolist(), len(frame)) == (content.split()[0].split(","), 3)


@pytest.mark.parametrize("mark", ".,")
def test_thousands_in_a_file_without_decimals_are_read_and_doubted(typed, mark):
    table = typed(f"age;nt_probnp\n61;1{mark}200\n70;950\n")
    assert table.frame["nt_probnp"].tolist() == [1200, 950]
    assert [f"--decimal {mark}" in notice.text for notice in table.notices if notice.doubtful] == [True]
    assert typed(f"age;gravity\n61;1{mark}020\n70;1{mark}005\n").frame["gravity"].tolist() == [1.02, 1.005]


def test_a_folder_of_other_files_is_refused(typed, tmp_path):
    typed(CLEAN)
    with pytest.raises(SutureError, match="folder without Parquet files"):
        read_table(tmp_path)


VISITS = [f"P{row},{50 + row},{70.5 + row},{'fm'[row % 2]}\n" for row in range(8)]


@pytest.mark.parametrize(
    ("at", "lines"),
    [
        (0, ",-,kg,\n"),
        (4, "Subtotal,206,288,\n"),
        (8, ",428,592,\n"),
        (8, "合計,428,592.0,\n"),
        (8, "Mean,53.5,74,\nStd Dev,2.4,2.4,\nMin,50,70.5,\nMax,57,77.5,\n"),
        (8, "Mittelwert,53.5,74,\n"),
        (8, "Suma,428,592,\n"),
    ],
)
def test_units_and_totals_are_no_patients(typed, at, lines):
    table = typed("".join(["id,age,weight,sex\n", *VISITS[:at], lines, *VISITS[at:]]))
    assert table.frame["age"].tolist() == list(range(50, 58))
    assert "left out" in table.notices[0].text


def test_total_is_a_level_beside_a_few_that_hold_digits(typed):
    operations = ["Total", "Billroth 1", "Subtotal", "Billroth 2"] * 5
    rows = (f"{operation},{50 + at},{70 + at % 7}\n" for at, operation in enumerate(operations))
    assert typed("".join(["gastrectomy,age,weight\n", *rows])).frame["gastrectomy"].tolist() == operations


def test_patients_that_resemble_totals_stay(typed):
    assert len(typed("".join(["id,age,weight,sex\n", *VISITS, ",61,80,\n"])).frame) == 9
    for name in ("Max", "Suma"):
        assert len(typed(f"name,age\nAnn,50\nBo,60\n{name},55\n").frame) == 3
    assert len(typed("resection,age\n" + "Total,50\nPartial,60\n" * 4).frame) == 8


@pytest.mark.parametrize("codes", ["YJ", "TJ", "NF"])
def test_two_letters_that_could_both_mean_yes_or_no_stay_apart(typed, codes):
    rows = (f"{50 + at},{codes[at % 2]}\n" for at in range(12))
    assert "".join(typed("".join(["age,arm\n", *rows])).frame["arm"]) == codes * 6


def test_stray_quotes_that_swallow_rows_are_named(typed):
    table = typed('id,note,age\n1,"big,5\n2,small,6\n3,tall",7\n4,a,8\n')
    assert table.notices[0].doubtful
    assert "line 2 joins" in table.notices[0].text


def test_a_point_in_typed_text_does_not_outvote_decimal_commas(typed):
    frame = typed(
        "weight;urea;platelets;gravity\n88.6 kg;5,5;204.400;1,005\n70.1 kg;6,5;323.400;1,015\n"
    ).frame
    assert frame.iloc[0].tolist() == [88.6, 5.5, 204_400, 1.005]


@pytest.mark.parametrize(
    ("content", "separator", "quote"),
    [
        ("1,5;2,5\n3,5;4,5\n", ";", '"'),
        ("id;drugs\n1;a,b,c\n2;d,e,f\n", ";", '"'),
        ("id,codes\n1,2;3\n2,4;5\n3,1;2\n", ",", '"'),
        ("name, first\tage\nLee, Bo\t61\nDay, Ann\t45\n", "\t", '"'),
        ("name,age\n'Lee, Bo',61\nAnn,45\n", ",", "'"),
        ("age,weight\n'61','70.5'\n'45','81'\n", ",", "'"),
        ("id,name\n'007,Smiths'\n'008,Lee\n'009,O'Brien\n", ",", '"'),
        ("age,seen\n61,'11:38:43'\n45,'9:05:00'\n", ",", '"'),
    ],
)
def test_the_separator_is_told_from_what_cells_hold(content, separator, quote):
    dialect = sniff(content.splitlines(keepends=True), None)
    assert (dialect.separator, dialect.quote) == (separator, quote)


@given(
    st.lists(st.text("ab,;'\"\né ", max_size=5).map("x{}y".format), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_cells_come_back_whole_and_streamed(notes, separator, line_end):
    notes, written = (notes * 320)[:320], io.StringIO(newline="")
    rows = [["id", "note", "age"], *([f"P{at}", note, 40 + at % 37] for at, note in enumerate(notes))]
    csv.writer(written, delimiter=separator, lineterminator=line_end).writerows(rows)
    whole = read_delimited(written.getvalue().encode(), "utf-8", ReadOptions(), ())
    written.seek(0)
    parts = list(stream_delimited(written, "utf-8", ReadOptions(), (), 100))
    for sheets in ([whole], parts):
        assert [cell for sheet in sheets for cell in sheet.columns[1].stored] == notes
    assert [line for part in parts for line in part.places] == whole.places.tolist()


def test_a_streamed_web_page_is_refused_too():
    with pytest.raises(SutureError, match="web page"):
        next(stream_delimited(iter(["<html>\n", "<table>\n"]), "utf-8", ReadOptions(), (), 100))
