"""A later file is read as the first was, and a columns file stands in for the reader's decisions."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from suture import SutureError
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.columns_file import write_columns_file
from suture.tables.settings.options import ReadOptions

FIRST = "patient_id;age;glucose;gravity;smoker;diabetic;seen\n" + "".join(
    f"{row:03};{40 + row};{0 if row < 3 else 90 + 3 * row};1,0{10 + row % 7};"
    f"{('Yes', 'No')[row % 2]};{row % 2};{row % 28 + 1}/02/2024\n"
    for row in range(30)
)


@pytest.fixture
def first(typed):
    return typed(FIRST, keep="seen").decisions


def test_one_row_is_read_by_the_first_files_rules(typed, first):
    table = typed(
        "patient_id;age;glucose;gravity;smoker;diabetic;seen\n007;61;0;1,020;YES;no;01/02/2024\n",
        decisions=first,
    )
    days = (pd.Timestamp("2024-02-01") - pd.Timestamp("1970-01-01")).days
    assert table.frame.iloc[0].tolist() == ["007", 61, pd.NA, 1.02, "Yes", 0, days]
    assert table.decisions.predictors == first.predictors


def test_another_dialect_other_spellings_of_names_and_new_columns(typed, first):
    table = typed("Gravity,AGE,Smoker,Patient ID,ward\n1.020,61.5,1,12,B\n", decisions=first)
    assert table.frame.to_dict("records") == [
        {"gravity": 1.02, "age": 61.5, "smoker": "Yes", "patient_id": "12", "ward": "B"}
    ]


def test_a_blank_column_keeps_its_type_and_role(typed, first):
    table = typed("age,smoker,gravity\n,,1.02\n", decisions=first)
    assert table.frame.dtypes.astype(str).tolist() == ["Int64", "str", "float64"]
    assert table.decisions.carried == {}


def test_words_in_place_of_numbers_are_refused(typed, first):
    with pytest.raises(SutureError, match="'age' must hold numbers"):
        typed("age,smoker\nold,No\nyoung,No\nold,Yes\n", decisions=first)


def test_blanks_do_not_excuse_a_column_in_another_unit(typed, first):
    with pytest.raises(SutureError, match="'age' must hold numbers, but holds '6 months'"):
        typed("age,smoker\n" + "6 months,No\n,Yes\n" * 4, decisions=first)


def spss(path, sex, labels):
    frame = pd.DataFrame({"sex": sex, "age": [999.0, 30, 40, 50][: len(sex)]})
    pyreadstat.write_sav(frame, path, variable_value_labels={"sex": labels}, missing_ranges={"age": [999]})
    return path


def test_labels_and_codes_are_interchangeable(typed, tmp_path):
    labelled = read_table(spss(tmp_path / "a.sav", [1.0, 2, 1, 2], {1: "male", 2: "female"}))
    assert labelled.frame["age"].mean() == 40
    assert "'999', which the file declares missing" in labelled.notices[0].text
    later = typed("sex,age\n2,999\nMale,20\n", decisions=labelled.decisions).frame
    assert later.to_dict("list") == {"sex": ["female", "male"], "age": [None, 20]}
    recoded = spss(tmp_path / "b.sav", [1.0], {1: "Female", 2: "Male"})
    assert read_table(recoded, decisions=labelled.decisions).frame["sex"].tolist() == ["female"]
    coded = typed("sex,age\n1,30\n2,40\n1,50\n").decisions
    assert read_table(tmp_path / "a.sav", decisions=coded).frame["sex"].tolist() == [1, 2, 1, 2]


def test_leaving_out_keeps_the_order_and_the_reasons(first):
    fewer = first.leaving_out({"age": "a leak", "patient_id": "dropped"})
    assert fewer.carried == {"patient_id": "identifier", "age": "a leak"}
    assert fewer.names == first.names


def test_an_unedited_columns_file_changes_nothing(typed, tmp_path):
    table = typed(FIRST, keep="seen", not_applicable={"glucose": "diabetic = 0"})
    write_columns_file(table.decisions, tmp_path / "columns.toml")
    again = typed(FIRST, columns=tmp_path / "columns.toml")
    pd.testing.assert_frame_equal(again.frame, table.frame)
    assert again.decisions == table.decisions


def test_an_edited_columns_file_is_obeyed_and_flags_win(typed, tmp_path):
    path = tmp_path / "columns.toml"
    path.write_text(
        '[columns.glucose]\nmissing = []\n[columns.diabetic]\nkind = "category"\n'
        '[columns.age]\nrole = "carried"\n[columns.gravity]\nrole = "carried"\n'
    )
    table = typed(FIRST, columns=path, keep="gravity")
    assert table.frame.loc[0, ["glucose", "diabetic"]].tolist() == [0, "0"]
    assert table.decisions.predictors == ["glucose", "gravity", "smoker", "diabetic"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[columns.age", "not valid TOML"),
        ("[age]\nkind = 'number'", r"\[columns.age\]"),
        ("[columns.age]\nkind = 'numeric'", "kind of 'age'"),
        ("[columns.age]\nmising = [9]", "Did you mean 'missing'"),
        ("[columns.age]\n[columns.AGE]", "Two of its sections stand for 'age'"),
        ("[columns.agee]\nkind = 'number'", "Did you mean 'age'"),
    ],
)
def test_a_bad_columns_file_is_refused(typed, tmp_path, content, cause):
    (tmp_path / "columns.toml").write_text(content)
    with pytest.raises(SutureError, match=cause):
        typed(FIRST, columns=tmp_path / "columns.toml")


@pytest.mark.parametrize("gap", ["", "NA", "see note"])
def test_numbers_that_never_repeat_are_read_exactly(typed, gap):
    numbers = np.random.default_rng(0).normal(size=3_000).tolist()
    rows = "".join(f"{gap if row % 2_500 == 2_400 else repr(value)},1\n" for row, value in enumerate(numbers))
    numbers[2_400] = np.nan
    np.testing.assert_array_equal(typed("x,y\n" + rows).frame["x"], numbers)


def test_a_bad_option_is_refused():
    with pytest.raises(SutureError, match="decimal mark"):
        ReadOptions(decimal=";")


def test_no_means_zero_only_in_a_column_of_ones_and_zeros(typed, first):
    assert typed("age,diabetic\nno,no\n", decisions=first).frame.iloc[0].tolist() == [pd.NA, 0]


def test_a_later_file_may_type_the_unit_that_a_name_states(typed):
    first = typed("Height (cm),weight\n170,60\n181,70\n165,80\n").decisions
    later = typed("Height (cm),weight\n176 cm,150 lb\n", decisions=first)
    assert later.frame.astype(object).iloc[0].tolist() == [176, pd.NA]


def test_a_columns_file_names_columns_in_any_style(typed, tmp_path, first):
    (path := tmp_path / "columns.toml").write_text('[columns."AGE "]\nmissing = [40]\n')
    for decisions in (None, first):
        assert typed(FIRST, decisions=decisions, columns=path).frame["age"].tolist()[:2] == [pd.NA, 41]
