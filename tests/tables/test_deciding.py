from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from suture import SutureError, SutureWarning
from suture.base.notices import Notice, merged
from suture.tables.reading.interpreting import not_applicable, read, read_table
from suture.tables.settings.options import ReadOptions

RNG = np.random.default_rng(0)
AGES = RNG.integers(30, 90, 200).tolist()
MEASURED = RNG.normal(120, 20, 200).round().tolist()
COUNTS = RNG.poisson(2.5, 200).tolist()
SKEWED = np.exp(RNG.normal(5.5, 1.2, 400)).round().tolist()
SIGNED = RNG.normal(0, 4, 200).round().tolist()


def column(cells, name="x", **options):
    return read_table(pd.DataFrame({name: cells}), ReadOptions(**options))


def values(table):
    return [None if pd.isna(cell) else cell for cell in table.frame.iloc[:, 0]]


def said(table, doubtful=None):
    return " ".join(notice.text for notice in table.notices if doubtful in (None, notice.doubtful))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((gap, None) for gap in ("?", "NA", "n/a", ".", " ", "-", "#DIV/0!", "NULL", "not done", "unknown")),
        *((">89", 89), ("<0.01", 0.01), ("≥ 60", 60), ("90+", 90), ("12 %", 12), ("1,234.5", 1234.5)),
        *(("1.234,5", 1234.5), ("1 234", 1234), ("7,5", 7.5), ("−3", -3), ("(3)", -3), ("3-", -3)),
        *(("1e2", 100), ("5.9 (haemolysed)", 5.9), ("see note", None), ("5 mmol/L", None), ("inf", None)),
        *(("3-4", None), ("120/80", None), ("1,2,3", None), ("10²", None)),
    ],
)
def test_a_cell_among_numbers(text, value):
    table = column([text, *map(str, AGES)], keep_codes=True)
    assert table.decisions["x"].is_numeric
    assert values(table)[:2] == [value, AGES[0]]


def test_unreadable_cells_are_named_by_row():
    assert "'see note' (row 3)" in said(column(["1", "2", "see note", *map(str, AGES)]), doubtful=True)
    with pytest.warns(SutureWarning, match="see note"):
        read(pd.DataFrame({"x": ["see note", *map(str, AGES)]}))


def test_a_unit_on_most_cells_is_dropped():
    assert values(column(["70 kg", "81.5 kg", "64kg", "150 lb"]))[:4] == [70, 81.5, 64, None]


def test_an_ambiguous_comma_is_doubted_and_can_be_settled():
    assert "--decimal" in said(column(["1,200", "950"]), doubtful=True)
    assert values(column(["1,200", "950"], decimal=",")) == [1.2, 950]


@pytest.mark.parametrize(
    "levels",
    [
        ["none", "mild", "severe"],
        ["1", "2", "3a", "3b"],
        ["0", "1", "2", ">2"],
        ["AA", "Aa", "aa"],
        ["-", "+", "++"],
        ["01", "02", "10"],
        ["250.1", "250.10", "428", "414", "V45", "V27", "E909"],
        ["yes", "no", "unknown"],
    ],
)
def test_levels_that_stay_apart(levels):
    assert values(column(levels * 10)) == levels * 10


@pytest.mark.parametrize("spelling", ["yes ", "YES", "Y", "true", "Yes.", "Ｙｅｓ"])
def test_spellings_of_one_level(spelling):
    assert values(column([spelling, "Yes", "Yes", "No"]))[0] == "Yes"


def test_gap_words_are_listed_and_one_can_be_kept():
    regions = ["EU", "NA", "", "EU"]
    assert values(column(regions, "region")) == ["EU", None, None, "EU"]
    assert "'NA' (1)" in said(column(regions, "region"))
    assert values(column(regions, "region", not_missing={"region": "NA"})) == ["EU", "NA", None, "EU"]


@pytest.mark.parametrize(
    "text",
    ["2024-01-31", "31/01/2024", "1/31/2024", "31.01.24", "31 Jan 2024", "January 31st, 2024", "31JAN2024"],
)
def test_dates_are_recognised_and_carried(text):
    table = column([text])
    assert values(table) == [pd.Timestamp("2024-01-31")]
    assert table.decisions.carried == {"x": "date"}


def test_day_and_month_are_never_guessed():
    dates = ["01/02/2024", "03/04/2024"]
    assert values(column(dates)) == dates
    assert "--date-order" in said(column(dates), doubtful=True)
    assert values(column(dates, date_order="mdy"))[0] == pd.Timestamp("2024-01-02")
    assert values(column([*dates, "13/04/2024"]))[0] == pd.Timestamp("2024-02-01")
    assert values(column([*dates, "13/04/2024", "04/13/2024"]))[0] == dates[0]
    with pytest.raises(SutureError, match="--date-order"):
        column(dates, keep="x")


def test_a_kept_date_is_a_number_of_days():
    table = column(["1970-01-11", "1970-01-02 12:00"], keep="x")
    assert (values(table), table.decisions.predictors) == ([10, 1.5], ["x"])


@pytest.mark.parametrize(
    ("name", "real", "code", "times"),
    [
        ("age", AGES, 999, 1),
        ("x", AGES, 999, 2),
        ("x", AGES, -9, 4),
        ("x", AGES, -1, 4),
        ("x", COUNTS, 99, 4),
        ("x", MEASURED, 999.9, 4),
        ("x", SIGNED, -999, 1),
        ("x", SKEWED, 999, 60),
        ("x", [1, 2, 2] * 30, 9, 5),
        ("sofa_score", COUNTS, -1, 4),
        ("SerumGlucose", MEASURED, 0, 1),
        ("systolic_bp", MEASURED, 0, 4),
        ("x", ["yes", "no"] * 30, "-99", 4),
    ],
)
def test_a_clear_code_becomes_a_gap(name, real, code, times):
    cells = [code] * times + real
    table = column(cells, name)
    assert values(table) == [None] * times + real
    assert str(code) in said(table, doubtful=False)
    assert values(column(cells, name, keep_codes=True)) == cells
    assert values(column(cells, name, not_missing={name: code})) == cells


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("age", [99, *AGES]),
        ("spo2", [99] * 40 + [88, 90, 92, 94, 95, 96, 97, 98] * 10),
        ("x", [999, *SKEWED]),
        ("x", [9, *np.minimum(COUNTS, 7).tolist()]),
        ("x", [-9, -1, *SIGNED]),
        ("x", [-1, 0, 1] * 30),
        ("x", [-1, 1] * 30),
        ("x", [-3, -2, -1, 0, 1, 2, 3] * 10),
        ("pregnancies", COUNTS),
        ("pack_years", [0] * 100 + AGES),
        ("calcium_score", [0] * 100 + SKEWED),
        ("insulin_dose", [0] * 50 + AGES),
        ("weight_change", [0] * 50 + AGES),
        ("albumin", [0, 1, 2, 3, 4, 5] * 20),
        ("age", [0, 0, *range(1, 18)] * 5),
    ],
)
def test_real_values_stay(name, cells):
    assert values(column(cells, name)) == cells


def test_a_doubtful_code_is_named_with_its_flag():
    cells = [0, 0, *MEASURED]
    assert "--missing heart_rate=0" in said(column(cells, "heart_rate"), doubtful=True)
    declared = column(cells, "heart_rate", missing={"heart_rate": 0})
    assert (values(declared)[0], said(declared, doubtful=True)) == (None, "")


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [f"P{number}" for number in range(30)], "identifier"),
        ("RecordID", RNG.permutation(10**5)[:30], "identifier"),
        ("x", RNG.permutation(300), "identifier"),
        ("x", RNG.integers(10**9, 10**10, 30), "identifier"),
        ("surname", ["Ash", "Birch", "Cedar"] * 10, "identifier"),
        ("x", range(1, 31), "row number"),
        ("x", [f"seen after {number} falls at home" for number in range(30)], "free text"),
        ("x", [f"{hour}:30" for hour in range(24)], "time of day"),
        ("visit_date", RNG.integers(44000, 45000, 30), "date"),
        ("x", ["Leeds"] * 30, "constant"),
        ("x", ["x", None] * 15, "one value or blank"),
        ("x", [None] * 30, "empty"),
        ("site_id", [1, 2, 3] * 10, None),
        ("pid", [0, 1] * 15, None),
        ("platelets", sorted(RNG.integers(150_000, 450_000, 30)), None),
        ("x", RNG.normal(size=30), None),
    ],
)
def test_columns_that_must_not_predict(name, cells, reason):
    assert column(cells, name).decisions.carried.get(name) == reason
    if reason != "empty":
        assert column(cells, name, keep=name).decisions.predictors == [name]


def test_decisions_hold_no_identifier_or_free_text():
    people = [f"Zebedee{number}" for number in range(30)]
    table = read_table(
        pd.DataFrame({"id": people, "note": [f"{name} fell" for name in people], "by": "Zebedee"})
    )
    assert "zebedee" not in f"{asdict(table.decisions)} {table.notices}".lower()


def test_long_identifiers_keep_every_digit(typed):
    ids = ["12345678901234567890", "12345678901234567891", "00045678901234567892"]
    assert typed("id,x\n" + "".join(f"{text},1\n" for text in ids)).frame["id"].tolist() == ids


def test_only_a_repeated_patient_identifier_groups():
    visits = pd.DataFrame({"visit_id": range(100, 160), "patient_id": np.repeat(range(20), 3)})
    assert read_table(visits).decisions.group == "patient_id"
    assert read_table(visits.assign(patient_id=range(60), study_id=[1, 2, 3] * 20)).decisions.group is None


def test_number_coded_categories_are_named_and_can_be_declared():
    assert "--categories pain_type" in said(column([1, 2, 3] * 10, "pain_type"), doubtful=True)
    assert values(column([1.0, 2.0, 3.0] * 10, "pain_type", categories="pain_type"))[:3] == ["1", "2", "3"]


def test_a_blank_can_be_an_answer():
    assert values(column(["yes", None, "yes"], blank={"x": "no"})) == ["yes", "no", "yes"]
    assert values(column([1, None, 1], blank={"x": 0})) == [1, 0, 1]


def test_every_kind_of_null_is_a_gap_and_the_frame_is_untouched():
    frame = pd.DataFrame({"x": [None, np.nan, pd.NA, 1.5, 2]}, index=list("abcde"))
    assert values(read_table(frame)) == [None, None, None, 1.5, 2]
    assert frame["x"].tolist()[0] is None


def test_names_with_commas_and_mistyped_names():
    assert column(range(30), "âge, ans", keep="âge,ans").decisions.kept == ["âge, ans"]
    with pytest.raises(SutureError, match="Did you mean 'glucose'"):
        column(AGES, "glucose", missing={"glucos": 0})


PEOPLE = pd.DataFrame(
    {
        "age": [10, 18, 999, 70],
        "age>65": [0, 0, 0, 1],
        "site": ["Leeds", "York", "leeds", "Hull and Goole"],
        "seen": ["2020-01-01", "2021-06-01", "2022-01-01", None],
    }
)


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("age >= 18", [2, 4]),
        ("age != 10", [2, 4]),
        ("age is missing", [3]),
        ("age>65 = 1", [4]),
        ("site = LEEDS, York", [1, 2, 3]),
        ("site == 'Hull and Goole' or age < 18 and site = Leeds", [1, 4]),
        (["seen > 2021-01-01", "age is not missing"], [2]),
    ],
)
def test_where_selects_rows(where, rows):
    table = read_table(PEOPLE, ReadOptions(where=where, missing={"age": 999}))
    assert [table.locate(row) for row in table.frame.index] == [f"row {row}" for row in rows]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("age", "Cannot read the condition"),
        ("aeg > 1", "no column 'aeg'"),
        ("age > old", "with a number"),
        ("site = Leds", "Did you mean 'Leeds'"),
        ("site > 3", "holds text"),
        ("age > 5000", "No row meets"),
    ],
)
def test_a_bad_condition_is_refused(where, cause):
    with pytest.raises(SutureError, match=cause):
        read_table(PEOPLE, ReadOptions(where=where))


def test_not_applicable_marks_only_gaps_that_meet_the_rule():
    ecg = pd.DataFrame({"rhythm": ["sinus", "af", "af", None], "pr": [None, None, 160, None]})
    table = read_table(ecg, ReadOptions(not_applicable={"pr": "rhythm != sinus"}))
    assert not_applicable(table.frame, table.decisions).to_dict("list") == {"pr": [False, True, False, False]}


def test_similar_notices_merge_and_doubts_come_first():
    notices = [
        *(Notice(name, f"{name} is empty.", topic="Empty") for name in "abc"),
        Notice("d", "Check d.", True),
    ]
    assert [notice.text for notice in merged(notices)] == ["Check d.", "Empty: 'a', 'b', 'c'."]


def test_a_limit_is_never_a_missing_code():
    assert values(column([">999"] * 3 + AGES, "crp"))[:3] == [999] * 3
    assert values(column([">999", "999", "999", *AGES], "crp"))[:3] == [999, None, None]
    assert values(column([">999", "999", *AGES], missing={"x": ">999"}, keep_codes=True))[:2] == [None, 999]


def test_an_odd_minus_is_doubted_and_is_a_level_of_a_short_scale():
    assert "'(72)' (row 1), read as negative" in said(column(["(72)", *AGES]), doubtful=True)
    grades = ["3", "4-", "4", "5-", "5"] * 10
    assert values(column(grades)) == grades
    assert values(column(["(2)", "(1)", "0", "1", "2"] * 10))[:3] == [-2, -1, 0]


@pytest.mark.parametrize(
    ("text", "value"), [("6 months old", None), ("6 (months)", None), ("6 years old", 6), ("6 my guess", 6)]
)
def test_a_unit_in_a_remark_is_a_unit(text, value):
    assert values(column([text, *map(str, AGES)], "age_years"))[0] == value


@pytest.mark.parametrize(
    ("cells", "doubt"),
    [
        (["55%", "0.6", "60%", "0.45"], "may be fractions (rows 2, 4)"),
        (["1,250", "1.5", "2.25", "0,75"], "--decimal ,"),
        (["normal"] * 300 + AGES, "each value is read as a level"),
        (["55%", "0", "60"], ""),
    ],
)
def test_a_column_typed_in_two_ways_is_doubted(cells, doubt):
    doubts = said(column(cells), doubtful=True)
    assert doubt in doubts if doubt else not doubts


@pytest.mark.parametrize(
    ("spellings", "levels"),
    [
        (["ja", "j", "nein", "N"], 2),
        (["Sí", "si", "no"], 2),
        (["Crohn's", "Crohn’s", "ex-smoker", "ex–smoker"], 2),
        (["WAHR", "FALSCH", "1", "0"], 2),
        (["Y", "yes", "N", "no", "ex"], 3),
        (["M", "male", "F", "Female", "U"], 3),
        (["N", "no", "never", "yes"], 4),
    ],
)
def test_short_and_foreign_spellings(spellings, levels):
    assert len(set(values(column(spellings * 10)))) == levels


def test_a_foreign_word_for_unknown_is_a_gap_among_numbers():
    assert values(column(["unbekannt", "1", "2", "3"] * 10))[:4] == [None, 1, 2, 3]


@pytest.mark.parametrize(
    "name", ["Patienten-Nr", "PatientenID", "id_paciente", "N° patient", "Proband", "subj", "patient_id_hash"]
)
def test_repeated_patients_group_under_other_names(name):
    assert column(np.repeat(RNG.permutation(500)[:30], 3), name).decisions.group == name


def test_a_named_index_is_a_column_and_groups():
    visits = pd.DataFrame({"patient_id": np.repeat(np.arange(50) + 0.1, 4), "age": AGES})
    table = read_table(visits.set_index("patient_id"))
    assert (table.decisions.names, table.decisions.group) == (["patient_id", "age"], "patient_id")


def test_a_spreadsheets_day_counts_are_dates_under_any_name():
    assert column(RNG.integers(44_000, 45_000, 60), "Aufnahme").decisions.carried == {"Aufnahme": "date"}
    assert column(RNG.integers(20_000, 50_000, 60), "income").decisions.predictors == ["income"]


@pytest.mark.parametrize("dtype", ["timedelta64[ns]", object])
def test_a_duration_is_a_number_of_days(dtype):
    stays = pd.Series(pd.to_timedelta(["36h", None, "2D"])).astype(dtype)
    assert values(column(stays)) == [1.5, None, 2]
