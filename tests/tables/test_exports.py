"""What every export keeps, and what it never writes. R's haven read the SPSS and Stata files alike."""

import csv
import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.typed_columns import convert
from suture.tables.writing import check_format, write_frame, write_sheet
from suture.tables.writing.appending import appending
from suture.tables.writing.exports import Export
from suture.tables.writing.long import write_long
from suture.tables.writing.styles import Styles

SUFFIXES = ["csv", "xlsx", "parquet", "sav", "dta"]
FORMULAS = [
    *('=HYPERLINK("#A1","x")', '+ HYPERLINK("#A1")', "-1 + SUM(1,2)", "@SUM(1)", "-2+3", "+A1", "=1"),
    *("\t=1+1", "\n=1+1", " =1+1", '"=1+1"', "＝1+1", "-cmd|' /C calc'!A0", "+ve\n+SUM(1)"),
]
HARMLESS = ["-1.5", "+3", "-1,5", "-1e-05", "-2.5 mmol/L", "-5%", "+ve", "-ve", "++", "-", "+/-", "a=b"]
WORDED = [">89", "too high to measure", "120-130", "45 (haemolysed)"]
READERS = {"sav": pyreadstat.read_sav, "dta": pyreadstat.read_dta}


def written(table, path, **fills):
    export = Export.of(table, table.frame.fillna(fills))
    write_sheet(export.sheet(check_format(path)), path, export.marks)
    return path


def written_long(table, path, *draws):
    frames = [table.frame, *(table.frame.astype(object).fillna(fills) for fills in draws)]
    long = pd.concat(frames, ignore_index=True)
    numbers, rows = np.divmod(np.arange(len(long)), len(table.frame))
    write_long(
        table, pd.concat([pd.DataFrame({".imp": numbers, ".id": rows + 1}), long], axis=1), draws[0], path
    )
    return path


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def cells_of(path, name):
    """A column as another program sees it, as text."""
    if reader := READERS.get(path.suffix[1:]):
        frame = reader(path)[0]
    elif path.suffix == ".parquet":
        frame = pd.read_parquet(path)
    elif path.suffix == ".xlsx":
        frame = pd.read_excel(path, dtype=str, na_filter=False, engine="openpyxl")
    else:
        frame = pd.read_csv(path, dtype=str, na_filter=False)
    return ["" if pd.isna(cell) else str(cell).removesuffix(".0") for cell in frame[name]]


def with_column(table, name, **changes):
    columns = (replace(cells, **changes) if cells.name == name else cells for cells in table.sheet.columns)
    return replace(table, sheet=replace(table.sheet, columns=tuple(columns)))


def test_results_hold_no_formula_and_keep_signed_values(tmp_path):
    write_frame(pd.DataFrame({"=name()": FORMULAS + HARMLESS, "n": -1}), tmp_path / "out.csv")
    expected = ["'=name()", *(f"'{text}" for text in FORMULAS), *HARMLESS]
    assert [row[0] for row in rows_of(tmp_path / "out.csv")] == expected


def test_only_a_cell_that_a_delimited_file_held_stays_a_formula(typed, tmp_path):
    text = "=h(),n\n=f(),1\n=f(),2\n,3\nb,4\nb,5\n"
    table, out = typed(text), tmp_path / "out.csv"
    assert written(table, out, **{"=h()": "=f()"}).read_text() == text.replace("\n,3", "\n'=f(),3")
    write_frame(table.frame, tmp_path / "in.xlsx")
    written(read_table(tmp_path / "in.xlsx"), out, **{"=h()": "=f()"})
    assert [row[0] for row in rows_of(out)] == ["'=h()", *["'=f()"] * 3, "b", "b"]
    written_long(table, out, {"=h()": "=f()"})
    assert {row[2] for row in rows_of(out)} == {"'=h()", "'=f()", "b", ""}


def test_a_typed_code_is_not_replaced_by_its_label(typed, tmp_path):
    table = with_column(typed("a,n\nx,1\nx,2\ny,3\ny,4\n"), "a", labels={"x": "=f()"})
    table = replace(table, frame=table.frame.replace({"x": "=f()"}))
    assert rows_of(written(table, tmp_path / "out.csv"))[1][0] == "x"


@pytest.fixture
def worded(typed):
    cells = [*WORDED, "NA", *map(str, range(40, 80))]
    text = "id,crp,age\n" + "".join(f"{row:03},{cell},{30 + row % 7}\n" for row, cell in enumerate(cells))
    return typed(text, numbers=["crp"]), cells


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_bounds_remarks_and_unread_cells_are_kept(worded, tmp_path, suffix):
    table, cells = worded
    filled, blank = ([fill if cell == "NA" else cell for cell in cells] for fill in ("55", ""))
    assert cells_of(written(table, tmp_path / f"out.{suffix}", crp=55), "crp") == filled
    long = written_long(table, tmp_path / f"long.{suffix}", {"crp": 55}, {"crp": 55})
    assert cells_of(long, "crp") == blank + 2 * filled


def test_only_a_column_that_needs_it_becomes_text(worded, tmp_path):
    schema = pq.read_schema(written(worded[0], tmp_path / "out.parquet", crp=55))
    assert (schema.field("crp").type, schema.field("age").type) == (pa.large_string(), pa.int64())


@pytest.mark.parametrize(("suffix", "first"), [("csv", "none"), ("xlsx", "none"), ("parquet", "0")])
@pytest.mark.parametrize("other", ["5", ">89"])
def test_a_recoded_cell_gets_its_value_where_a_column_has_one_type(
    typed, tmp_path, monkeypatch, suffix, first, other
):
    def recoding(cells, column):
        converted = convert(cells, column)
        return replace(converted, marked=converted.marked | {"recoded": np.arange(4) == 0})

    table = typed(f"n,m\n0,1\n{other},2\n7,3\n9,4\n")
    monkeypatch.setattr("suture.tables.writing.styles.convert", recoding)
    export = Export.of(table, table.frame)
    stored = export.own.columns[0].stored.replace({"0": "none"})
    own = replace(export.own, columns=(replace(export.own.columns[0], stored=stored),))
    write_sheet(replace(export, own=own).sheet(check_format(path := tmp_path / f"out.{suffix}")), path)
    assert cells_of(path, "n") == [first, other, "7", "9"]


@pytest.mark.parametrize(("sampled", "first"), [(True, "1,50"), (False, "1,5")])
def test_a_streamed_parquet_keeps_a_late_bound(typed, tmp_path, sampled, first):
    plain = typed("a;b\n1,50;1\n2,25;2\n")
    bounded = typed("a;b\n<0,5;1\ntall;2\n4,5;3\n5,5;4\n6,5;5\n", decisions=plain.decisions)
    styles, path = Styles(bounded if sampled else plain, ["a", "b"]), tmp_path / "out.parquet"
    path.touch(0o600)
    private = path.stat().st_mode
    with appending(path) as writer:
        for part in (plain, bounded, plain):
            writer.add(Export.of(part, part.frame, styles).sheet("parquet"))
    assert cells_of(path, "a") == [first, "2,25", "<0,5", "tall", "4,5", "5,5", "6,5", first, "2,25"]
    assert (path.stat().st_mode, pq.read_schema(path).field("b").type) == (private, pa.float64())


def test_a_long_table_is_in_the_standard_dialect_with_blank_gaps(typed, tmp_path):
    text = "id;größe;smoker;n\r\n007;1,50;YES ;1\r\n008;?;yes;2\r\n009;1,75;NA;3\r\n010;1,8;yes;4\r\n"
    table = typed((text + "011;1,9;no;4\r\n").encode("cp1252"))
    rows = rows_of(written_long(table, tmp_path / "long.csv", {"größe": 1.6125, "smoker": "no"}))
    assert [",".join(rows[at]) for at in (0, 1, 2, 3, 7, 8)] == [
        ".imp,.id,id,größe,smoker,n",
        "0,1,007,1.5,yes,1",
        "0,2,008,,yes,2",
        "0,3,009,1.75,,3",
        "1,2,008,1.6125,yes,2",
        "1,3,009,1.75,no,3",
    ]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("is_long", [False, True])
def test_labels_dates_and_whole_numbers_come_back(tmp_path, suffix, is_long):
    days = [datetime.date(1931, 5, day) for day in (1, 2, 3)] + [None]
    moments = pd.to_datetime(["2024-01-31 08:30"] * 3 + ["2024-02-01 00:00"])
    frame = pd.DataFrame({"smokes": pd.array([1, 2, None, 1], "Int32"), "born": days, "seen": moments})
    labels, description = {1: "never", 2: "former", 3: "current"}, "Курит ли пациент " * 4 + "сейчас"
    about = {"column_labels": {"smokes": description}, "variable_value_labels": {"smokes": labels}}
    getattr(pyreadstat, f"write_{suffix}")(frame, source := tmp_path / f"in.{suffix}", **about)
    table, path = read_table(source), tmp_path / f"out.{suffix}"
    written_long(table, path, {"smokes": "former"}) if is_long else written(table, path, smokes="former")
    back, about = READERS[suffix](path)
    assert back["smokes"][-4:].tolist() == [1, 2, 2, 1]
    assert about.variable_value_labels == {"smokes": labels}
    assert about.column_names_to_labels["smokes"] == description
    assert (back["born"][:3].tolist(), back["seen"][:4].tolist()) == (days[:3], moments.tolist())
    assert about.original_variable_types["born"] == {"sav": "DATE11", "dta": "%td"}[suffix]
    if suffix == "dta":
        assert b"<release>118<" in path.read_bytes()[:40]
        assert about.readstat_variable_types["smokes"] == "int32"


@pytest.mark.parametrize("letter", ["a", "ж"])
def test_long_labels_stay_apart_in_spss(tmp_path, letter):
    side = letter * 150
    labels = {1: f"{side} one {side}", 2: f"{side} two {side}", 3: f"{side} left", 4: f"{side} right"}
    frame = pd.DataFrame({"answer": [1.0, 2, 3, 4]})
    pyreadstat.write_dta(frame, tmp_path / "in.dta", variable_value_labels={"answer": labels})
    path = written(read_table(tmp_path / "in.dta"), tmp_path / "out.sav")
    back = pyreadstat.read_sav(path)[1].variable_value_labels["answer"]
    assert [label.split()[-1] for label in back.values()] == ["[1]", "[2]", "left", "right"]


def test_parquet_keeps_declared_levels_and_narrow_types(tmp_path):
    columns = {
        "stage": pa.array(["low", None, "high", "low"]),
        "count": pa.array([3, None, 7, 12], pa.int32()),
        "dose": pa.array([1.1, 2.2, None, 4.4], pa.float32()),
        "born": pa.array([datetime.date(1950, 1, day) for day in (1, 2, 3)] + [None]),
    }
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet", ReadOptions(keep=["count", "dose"]))
    table = with_column(table, "stage", levels=("low", "middle", "high"))
    back = pq.read_table(written(table, tmp_path / "out.parquet", stage="high", count=5, dose=3.3))
    stage = back["stage"].to_pandas()
    assert list(stage.cat.categories) == ["low", "middle", "high"]
    assert stage.tolist() == ["low", "high", "high", "low"]
    assert back.schema.types[1:] == [pa.int32(), pa.float32(), pa.date32()]
    assert back["count"].to_pylist() == [3, 5, 7, 12]


def test_parquet_keeps_the_order_of_value_labels(tmp_path):
    labels = {"smokes": {10: "current", 2: "former", 1: "never", 99: "refused"}}
    frame, source = pd.DataFrame({"smokes": [10.0, 2, 1, 99]}), tmp_path / "in.sav"
    pyreadstat.write_sav(frame, source, variable_value_labels=labels, missing_ranges={"smokes": [99]})
    back = pd.read_parquet(written(read_table(source), tmp_path / "out.parquet", smokes="never"))
    assert list(back["smokes"].cat.categories) == ["never", "former", "current"]


def test_numbers_that_are_categories_stay_so_in_parquet(tmp_path):
    frame = pd.DataFrame({"ward": pd.Categorical([*range(1, 30), None] * 3), "age": np.arange(90) / 2})
    path = written(read_table(frame), tmp_path / "out.parquet", ward="7")
    assert pd.read_parquet(path)["ward"][28:30].tolist() == [29, 7]
    assert read_table(path).decisions["ward"].kind == "category"
