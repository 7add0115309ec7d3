"""What a file or a frame declares of its columns: levels, dates, and numbers that no float holds."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

import suture
from suture.tables.files import read_sheet
from suture.tables.files.arff import read_arff
from suture.tables.reading.chunks import read_sample
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions

LEVELS = ("never", "NA", "unused", "current")
SMOKING = ["current", "never", None, "NA"]
LONG = [90071992547409931 + at for at in range(40)]


def whole_and_streamed(path):
    return read_table(path), read_sample(path, ReadOptions(), 100, scanned=3)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_categorical_declares_its_levels_in_order(tmp_path, ordered):
    frame = pd.DataFrame(
        {"smoking": pd.Categorical(SMOKING, LEVELS, ordered), "grade": pd.Categorical([10, 2, None, 2])}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    for table in (read_table(frame), *whole_and_streamed(tmp_path / "a.parquet")):
        assert [cells.levels for cells in table.sheet.columns] == [LEVELS, ("2", "10")]


def test_a_polars_enum_declares_its_order_and_a_categorical_is_alphabetical(tmp_path):
    frame = pl.DataFrame({"a": pl.Series(SMOKING, dtype=pl.Enum(LEVELS)), "b": SMOKING})
    frame = frame.cast({"b": pl.Categorical})
    assert [cells.levels for cells in read_table(frame).sheet.columns] == [LEVELS, ("NA", "current", "never")]
    frame.write_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").sheet.columns[0].levels == LEVELS


def test_arff_declares_levels_and_only_a_bare_question_mark_is_a_gap():
    (cells,) = read_arff("@attribute region {NA, EU, '?'}\n@data\nEU\n?\n'?'\nNA\n").columns
    assert cells.levels == ("NA", "EU", "?")
    assert cells.stored.fillna("gap").tolist() == ["EU", "gap", "?", "NA"]


@pytest.mark.parametrize(
    ("form", "cell", "moment"),
    [
        ("d/M/yyyy", "1/2/2024", "2024-02-01"),
        ("M/d/yy % American", "1/2/24", "2024-01-02"),
        ("yyyy-dd-MM", "2024-01-02", "2024-02-01"),
        ("ddMMyyyy", "01022024", "2024-02-01"),
        ("yyyyDDD", "2024032", "2024-02-01"),
        ("'MMMM yyyy'", "'February 2024'", "2024-02-01"),
        ("'EEE, d MMM yyyy h:mm a'", "'Thu, 1 Feb 2024 3:05 PM'", "2024-02-01 15:05"),
        ("\"dd.MM.yyyy 'um' HH:mm:ss.SSSZ\"", "'01.02.2024 um 15:05:00.250+0100'", "2024-02-01 15:05:00.25"),
        ("", "2024-02-01T15:05:00", "2024-02-01 15:05"),
    ],
)
def test_arff_dates_are_read_by_their_format(typed, form, cell, moment):
    table = typed(f"@attribute x date {form}\n@attribute y real\n@data\n{cell},1\n?,2\n", "a.arff")
    assert table.frame["x"].tolist() == [pd.Timestamp(moment), pd.NaT]


@pytest.mark.parametrize(
    ("form", "number", "moment"),
    [
        ("%tm", 601, "2010-02-01"),
        ("%tmMon_CCYY", -1, "1959-12-01"),
        ("%tq", 201, "2010-04-01"),
        ("%-tw", 2_601, "2010-01-08"),
        ("%tw", -1, "1959-12-24"),
        ("%th", 101, "2010-07-01"),
        ("%ty", 2_010, "2010-01-01"),
        *(
            (form, 18_294, "2010-02-01")
            for form in ("YYMON7.", "MMYYS7.", "YYQ6.", "JULIAN7.", "YEAR4.", "NLDATE20.", "EURDFDE9.")
        ),
        *((form, 18_294 * 86_400, "2010-02-01") for form in ("DTMONYY7.", "NLDATM30.", "E8601LX25.")),
    ],
)
def test_periods_of_stata_and_sas_are_dates(tmp_path, form, number, moment):
    is_stata = form.startswith("%")
    path = tmp_path / ("a.dta" if is_stata else "a.xpt")
    write = pyreadstat.write_dta if is_stata else pyreadstat.write_xport
    write(pd.DataFrame({"x": [number, np.nan]}), path, variable_format={"x": form})
    table = read_table(path)
    assert table.frame["x"].tolist() == [pd.Timestamp(moment), pd.NaT]
    assert not table.decisions.predictors


def test_a_parquet_folder_has_the_columns_of_all_its_files(tmp_path):
    pd.DataFrame({"age": [61, 45], "ward": [1, 2], "crp": None}).to_parquet(tmp_path / "1.parquet")
    later = {"bmi": [21.5, 30.0], "age": [70.5, 52.0], "ward": ["A", "B"], "crp": [4.5, 8.0]}
    pd.DataFrame(later).astype({"bmi": "float32"}).to_parquet(tmp_path / "2.parquet")
    for table in whole_and_streamed(tmp_path):
        assert table.frame.fillna(0).to_dict("list") == {
            "age": [61, 45, 70.5, 52],
            "ward": ["1", "2", "A", "B"],
            "crp": [0, 0, 4.5, 8],
            "bmi": [0, 0, 21.5, 30],
        }


def test_a_named_range_index_is_a_column(tmp_path):
    frame = pd.DataFrame({"bmi": np.arange(10) / 2 + 20}, pd.RangeIndex(101, 121, 2, name="patient_id"))
    frame[:4].to_parquet(tmp_path / "1.parquet")
    frame[4:].to_parquet(tmp_path / "2.parquet")
    for table in whole_and_streamed(tmp_path):
        assert table.frame["patient_id"].tolist() == list(map(str, frame.index))


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        (pa.int64(), LONG),
        (pa.uint64(), [number + 2**63 for number in LONG]),
        (pa.decimal128(17), LONG),
        (pa.decimal128(20, 2), LONG),
        (pa.decimal128(30), [number + 10**22 for number in LONG]),
    ],
    ids=str,
)
def test_long_record_numbers_stay_apart(tmp_path, kind, numbers):
    table = pa.table({"patient_id": pa.array([*numbers, None], kind)})
    pq.write_table(table, tmp_path / "a.parquet")
    sheets = [read_table(source).sheet for source in (table, pl.from_arrow(table))]
    sheets += [read_sheet(tmp_path / "a.parquet", ReadOptions())]
    sheets += [read_sample(tmp_path / "a.parquet", ReadOptions(), 100, scanned=20).sheet]
    for sheet in sheets:
        distinct = sheet.columns[0].distinct
        assert distinct.spread(distinct.texts).tolist() == [*map(str, numbers), ""]


def test_record_numbers_that_are_all_one_float_identify_the_rows():
    table = read_table(pd.DataFrame({"hosp": [9 * 10**18 + at for at in range(100)]}))
    assert (table.decisions.identifiers, table.frame["hosp"].nunique()) == (["hosp"], 100)


def test_polars_widest_integers_stay_apart():
    frame = pl.DataFrame({"patient_id": pl.Series([10**25, 10**25 + 1, None], dtype=pl.Int128)})
    assert read_table(frame).sheet.columns[0].stored.tolist() == [10**25, 10**25 + 1, None]


@pytest.fixture
def decimals():
    weights = [None if at % 5 == 0 else Decimal(6_000 + 37 * at) / 100 for at in range(40)]
    return pl.DataFrame({"weight": pl.Series(weights, dtype=pl.Decimal(6, 2)), "age": range(40, 80)})


@pytest.mark.parametrize("is_lazy", [False, True])
def test_polars_decimals_with_nulls_are_read_and_filled(decimals, is_lazy):
    given = decimals.lazy() if is_lazy else decimals
    assert suture.read(given)["weight"].fillna(0).tolist()[:3] == [0, 60.37, 60.74]
    filled = suture.Imputer("mean").fit_transform(given)
    assert filled.schema == decimals.schema
    assert filled["weight"][:3].to_list() == [Decimal("67.40"), Decimal("60.37"), Decimal("60.74")]
    labels = np.arange(40) % 2
    assert suture.Selector("t-test:k=1").fit(given, labels).transform(given).lazy().collect().shape == (40, 1)
