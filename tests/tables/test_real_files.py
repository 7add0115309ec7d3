import json

import pandas as pd
import pytest
from support import shared

from suture import SutureError
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions

FILES, DATA = shared("files"), shared("data")
EXPECTED = json.loads((FILES / "expected.json").read_text())
TABLES = json.loads((DATA / "tables.json").read_text())
# Its one impossible date may count as a gap.
EXPECTED["formats/spss_datetime.sav"]["missing"] = 1


def read(name, **options):
    return read_table(FILES / name, ReadOptions(**options))


def said(table):
    return " ".join(notice.text for notice in table.notices)


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_what_is_expected(name):
    expected = EXPECTED[name]
    if "refuse" in expected:
        with pytest.raises(SutureError, match=expected["refuse"]):
            read(name)
        return
    table = read(name, keep_codes=True)
    assert table.frame.shape == (expected["rows"], expected["columns"])
    assert table.frame.isna().sum().sum() == expected["missing"]
    assert table.sheet.has_header == expected.get("header", True)
    assert table.sheet.title == expected.get("sheet", table.sheet.title)


@pytest.mark.parametrize("name", [name for name in EXPECTED if "undeclared_codes" in EXPECTED[name]])
def test_undeclared_codes_are_found(name):
    ((code, count),) = EXPECTED[name]["undeclared_codes"].items()
    kept, found = read(name, keep_codes=True).frame, read(name).frame
    assert (kept.astype(object).eq(float(code)) & found.isna()).sum().sum() == count


@pytest.mark.parametrize("name", ["pima", "heart_uci", "music_heart_failure", "physionet2012", "wdbc"])
def test_known_codes_and_identifiers_are_handled_and_no_predictor_is_lost(name):
    known = TABLES[name]
    decisions = read_table(DATA / known["file"]).decisions
    assert all(str(code) in decisions[column].missing for column, code in known["missing_codes"].items())
    assert decisions.identifiers == known["identifiers"]
    lost = {column for column, reason in decisions.carried.items() if reason not in ("empty", "constant")}
    assert lost <= {*known["identifiers"], *known["unusable"]}


def test_stray_commas_shift_nothing():
    kidney = read("raw/chronic_kidney_disease_full.arff")
    assert kidney.frame["class"].value_counts().to_dict() == {"ckd": 250, "notckd": 150}
    assert kidney.frame.loc[369, ["htn", "dm", "cad", "appet"]].tolist() == ["no", "no", "no", "good"]
    echo = read("raw/echocardiogram.data")
    assert echo.frame.loc[49, ["column_3", "column_11"]].tolist() == [77, "name"]
    assert "line 50" in said(echo)


def test_damaged_numbers_are_never_billions():
    name = "Number of ventricular premature contractions per hour"
    table = read("raw/music_subject-info.csv")
    assert table.decisions.carried[name] == "damaged numbers"
    assert table.frame["Age"].max() == 89
    assert read("raw/music_subject-info.csv", numbers=name).frame[name].max() < 10_000


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("spss_ordered_category.sav", "Col1", ["high", "low", "medium", "low"]),
        ("spss_testdata.sav", "factor_n_undeclared2", ["0", "3", "0", "3"]),
        ("stata_encodecp.dta", "num", ["ä", "ö", "ü", "ß", "EUR", "OE"]),
        ("stata_tagged-na-double.dta", "x", [1, 2, 3, 4, 5]),
        ("sas_datetime.sas7bdat", "VAR1", [pd.Timestamp("2015-02-02 14:42:12")]),
        ("sas_sample.xpt", "MYDATE", [pd.Timestamp("2018-05-06")]),
        ("stata_sample.dta", "dtime", [pd.Timestamp("2018-05-06 10:10:10")]),
        ("spss_sample.zsav", "mytime", ["10:10:10"]),
        ("arff_escaped_quotes.arff", "input1", ['"mean"']),
        ("arff_sparse.arff", "V3", ["U", "W"]),
        ("arff_dates.arff", "attr_month", [pd.Timestamp("1999-01-01")]),
        ("excel_messy_bp.xlsx", "Visit 2 HR", [82, 71]),
        ("excel_deaths.xlsx", "Age", [69]),
        ("redcap_decimal-comma.csv", "height", [1.54]),
    ],
)
def test_first_values(name, column, values):
    cells = read(f"formats/{name}").frame[column].dropna().tolist()[: len(values)]
    assert list(map(str, cells)) == list(map(str, values))


def test_the_patient_identifier_groups_rows_and_the_study_identifier_does_not():
    assert read("raw/redcap_longitudinal.csv").decisions.group == "study_id"
    assert read("formats/sas_adsl.xpt").decisions.group is None
