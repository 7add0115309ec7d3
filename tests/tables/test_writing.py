import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suture import SutureError
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format, write_frame, write_sheet
from suture.tables.writing.exports import Export

SUFFIXES = ["csv", "tsv.gz", "xlsx", "parquet", "sav", "dta"]
GAPPY = """id,age,bmi,smoker,seen
007,>89,21.50,YES ,2024-01-31
008,?,NA,no,
,40,30.00,,2024-02-01
010,50,25.10,no,2024-02-02
"""
FILLED = GAPPY.replace("?,NA", "61,24.30").replace("30.00,,", "30.00,no,")
FILLS = {"age": 61, "bmi": 24.3, "smoker": "no", "id": "never written"}


def write_filled(table, filled, path):
    export = Export.of(table, filled)
    write_sheet(export.sheet(check_format(path)), path, export.marks)


def written(table, path, fills=FILLS):
    write_filled(table, table.frame.fillna(fills), path)
    return path


def quote_all(text):
    return "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace("seen", "größe ").encode("cp1252"),
        lambda text: quote_all(text).encode(),
        lambda text: text.replace("YES ", '"YES "').replace("no,", '"no",').encode(),
    ],
)
def test_only_the_gaps_change(typed, tmp_path, saved):
    assert written(typed(saved(GAPPY)), tmp_path / "out.csv").read_bytes() == saved(FILLED)


def test_a_file_without_a_header_gets_none(typed, tmp_path):
    table = typed("1.5 7\n? 8\n2.5 3\n", "table.data")
    assert written(table, tmp_path / "out.data", {"column_1": 2.0}).read_text() == "1.5 7\n2.0 8\n2.5 3\n"
    assert written(table, tmp_path / "out.csv", {"column_1": 2.0}).read_text() == "1.5,7\n2.0,8\n2.5,3\n"


def test_fills_take_the_precision_and_unit_of_their_column(typed, tmp_path):
    rows = "".join(f"{20 + row / 4},{row % 5 + 52} %\n" for row in range(12))
    path = written(typed("x,y\n" + rows + "?,?\n"), tmp_path / "out.csv", {"x": 21.23456, "y": 55})
    assert path.read_text().endswith("\n21.23,55 %\n")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_cells_that_do_not_apply_stay_blank(typed, tmp_path, suffix):
    rule = {"not_applicable": {"pr": "rhythm = af"}, "missing": {"pr": 999}}
    table = typed("rhythm,pr\naf,999\naf,\nsinus,999\nsinus,150\nsinus,170\n", **rule)
    frame = read_table(
        written(table, tmp_path / f"out.{suffix}", {"pr": 160}), ReadOptions(keep_codes=True)
    ).frame
    assert frame["pr"].tolist() == [pd.NA, pd.NA, 160, 150, 170]


def test_a_workbook_marks_fills_and_holds_no_formula(typed, tmp_path):
    notes = ["=1+1", "{=SUM(A1)}", "<r>bold</r>", "https://example.org"]
    table = typed(
        "=note,age\n"
        + "".join(f"{note},{age}\n" for note, age in zip(notes, [">89", "", 40, 50], strict=True))
    )
    page = openpyxl.load_workbook(written(table, tmp_path / "out.xlsx", {"age": 61})).active
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in page["A"]] == [
        (note, "s", None) for note in ["=note", *notes]
    ]
    assert [(cell.value, cell.font.i) for cell in page["B"][1:3]] == [(">89", False), (61, True)]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_labels_survive(tmp_path, suffix):
    frame, labels = pd.DataFrame({"sex": [1.0, 2, 9, 1], "age": [30.0, 40, 50, 60]}), {1: "male", 2: "female"}
    about = {"variable_value_labels": {"sex": labels}, "missing_ranges": {"sex": [9]}}
    pyreadstat.write_sav(frame, tmp_path / "in.sav", column_labels=["Sex at birth", None], **about)
    back = read_table(written(read_table(tmp_path / "in.sav"), tmp_path / f"out.{suffix}", {"sex": "female"}))
    assert back.frame["sex"].tolist() == ["male", "female", "female", "male"]
    if suffix in ("sav", "dta"):
        sex = back.sheet.columns[0]
        assert (sex.stored.tolist(), sex.description) == ([1, 2, 2, 1], "Sex at birth")


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"id": pd.array([2**60 + 1, None, 5], "Int64"), "ill": [True, None, False]})
    frame.to_parquet(tmp_path / "in.parquet")
    path = written(read_table(tmp_path / "in.parquet"), tmp_path / "out.parquet", {"ill": "True"})
    back = pd.read_parquet(path, dtype_backend="numpy_nullable")
    assert back.to_dict("list") == {"id": [2**60 + 1, None, 5], "ill": [True, True, False]}


def test_results_follow_the_tables_dialect(typed, tmp_path):
    write_frame(
        pd.DataFrame({"id": ["a;b"], "risk": [0.25]}), tmp_path / "out.csv", typed("a;b\r\n1,5;2\r\n")
    )
    assert (tmp_path / "out.csv").read_bytes() == b'id;risk\r\n"a;b";0,25\r\n'


@pytest.mark.parametrize("name", ["out", "out.xls", "out.xlsx.gz", "out.json"])
def test_an_unknown_format_is_refused(name):
    with pytest.raises(SutureError, match="End its name"):
        check_format(name)


NAMES = st.lists(
    st.sampled_from(
        ["Na+ [mmol/L]", "âge, ans", "if", "2nd", "Dose", "dose", 'a "b"', "血压", "=x", "y" * 70]
    ),
    min_size=4,
    max_size=4,
    unique_by=str.lower,
)
ROW = st.tuples(
    st.none() | st.integers(-(10**7), 10**7).map(lambda number: number / 1000),
    st.none() | st.integers(-500, 500),
    st.none() | st.sampled_from(["none", "a,b", "c;d", 'say "e"', "two\nlines", "=f", "ü", "it's"]),
    st.none() | st.dates(pd.Timestamp("1850-01-01").date(), pd.Timestamp("2100-01-01").date()),
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=10)
@given(names=NAMES, rows=st.lists(ROW, max_size=8))
def test_what_is_written_reads_back(tmp_path_factory, suffix, names, rows):
    rows = [(0.5, 1, "none", pd.Timestamp("2024-01-31").date()), *(row for row in rows if set(row) != {None})]
    options = ReadOptions(keep_codes=True, categories=[names[2]], keep=names[:3])
    table = read_table(pd.DataFrame(rows, columns=names), options)
    path = tmp_path_factory.getbasetemp() / f"round.{suffix}"
    write_frame(table.frame, path)
    back = read_table(path, decisions=table.decisions)
    pd.testing.assert_frame_equal(back.frame, table.frame)
    filled = back.frame.fillna(back.frame.iloc[0].to_dict()).assign(**{names[3]: back.frame[names[3]]})
    write_filled(back, filled, path)
    pd.testing.assert_frame_equal(read_table(path, decisions=table.decisions).frame, filled)


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_names_keep_their_letters_in_any_script(tmp_path, suffix):
    names = ["Größe", "体重", "Вес пациента", "ж" * 40, "ж" * 41]
    write_frame(pd.DataFrame([[1.5] * 5, [2.5] * 5], columns=names), tmp_path / f"a.{suffix}")
    columns = read_table(tmp_path / f"a.{suffix}").sheet.columns
    assert [cells.name for cells in columns[:3]] == ["Größe", "体重", "Вес_пациента"]
    assert [cells.description or cells.name for cells in columns[:4]] == names[:4]
