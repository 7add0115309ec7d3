import csv
from math import inf

import pandas as pd
import pytest

from suture import SutureError
from suture.tables.formula.conditions import columns_in, rows_meeting
from suture.tables.reading.table import not_applicable
from suture.tables.settings.declared_files import apply_columns_file
from suture.tables.writing.exports import Export

DOWNLOADED = (
    "Variable / Field Name|Form Name|Field Type|Field Label|Choices, Calculations, OR Slider Labels"
    "|Text Validation Type OR Show Slider Number|Text Validation Min|Text Validation Max|Identifier?"
    "|Branching Logic (Show field only if...)"
)
FROM_THE_API = (
    "field_name|form_name|field_type|field_label|select_choices_or_calculations"
    "|text_validation_type_or_show_slider_number|text_validation_min|text_validation_max|identifier"
    "|branching_logic"
)
FIELDS = [
    ("nr", "entry", "text", "Number"),
    ("intro", "entry", "descriptive", "Welcome"),
    ("ward", "entry", "text", "Ward", "", "integer", "", "", "y"),
    ("sex", "entry", "radio", "<p>Sex at <b>birth</b></p>", "2, Male | 1, Female, or unsure | 3, Other"),
    ("age", "entry", "text", "Age", "", "integer", "18"),
    ("pain", "entry", "dropdown", "Pain", "1, 0 | 2, 1 | 3, 2"),
    ("smokes", "entry", "yesno", "Smokes?"),
    ("drugs", "entry", "checkbox", "Drugs", "A, Aspirin | -9, Other"),
    ("seen", "entry", "text", "Seen", "", "date_dmy"),
    ("job", "entry", "text", "Job"),
    ("absent", "entry", "truefalse", "Not exported"),
]
RAW = """nr,ward,sex,age,pain,smokes,drugs___a,drugs____9,seen,job,dose,entry_complete
7,4,1,30,1,1,1,0,01/02/2024,cook,,2
9,5,2,70,2,0,0,1,03/04/2024,nurse,,2
4,6,1,65,3,0,0,0,05/06/2024,cook,,0
5,4,,,2,,1,1,07/08/2024,nurse,,2
8,5,3,41,1,1,0,0,09/10/2024,cook,2.5,1
6,6,2,55,3,1,1,0,11/12/2024,cook,3.5,2
"""
LABELLED = """Number,Ward,Sex at birth,Age,Pain,Smokes?,Drugs (choice=Aspirin),Drugs (choice=Other),Seen,Job,Age,Complete?
7,4,"Female, or unsure",30,0,Yes,Checked,Unchecked,01/02/2024,cook,,Complete
9,5,Male,70,1,No,Unchecked,Checked,03/04/2024,nurse,,Complete
4,6,"Female, or unsure",65,2,No,Unchecked,Unchecked,05/06/2024,cook,,Incomplete
5,4,,,1,,Checked,Checked,07/08/2024,nurse,,Complete
8,5,Other,41,0,Yes,Unchecked,Unchecked,09/10/2024,cook,2.5,Unverified
6,6,Male,55,2,Yes,Checked,Unchecked,11/12/2024,cook,3.5,Complete
"""  # noqa: E501


@pytest.fixture
def dictionary(tmp_path):
    """Write the dictionary. Its last field, which shares the label of age, has the given logic."""

    def write(logic="", headings=DOWNLOADED, separator=",", form="entry"):
        dose = ("dose", form, "text", "Age", "", "number_1dp", "0.5", "10", "", logic)
        with (tmp_path / "dictionary.csv").open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=separator).writerows([headings.split("|"), *FIELDS, dose])
        return tmp_path / "dictionary.csv"

    return write


@pytest.mark.parametrize(("headings", "separator"), [(DOWNLOADED, ","), (FROM_THE_API, ";")])
@pytest.mark.parametrize("export", [RAW, LABELLED], ids=["raw", "labels"])
def test_each_field_is_read_as_declared(typed, dictionary, export, headings, separator):
    table = typed(export, columns=dictionary("", headings, separator))
    assert table.frame.iloc[0, :10].tolist() == [
        *("7", "4", "Female, or unsure", 30, "0", "Yes", "Checked", "Unchecked"),
        *(pd.Timestamp("2024-02-01"), "cook"),
    ]
    roles = [column.role for column in table.decisions]
    assert roles == [*["identifier"] * 2, *["predictor"] * 6, "carried", "carried", "predictor", "carried"]
    sex = table.sheet.columns[2]
    assert (sex.description, sex.levels) == ("Sex at birth", ("Male", "Female, or unsure", "Other"))


def test_ranges_are_declared(typed, dictionary):
    declared = apply_columns_file(dictionary(), typed(RAW).sheet, "export", ())[1]
    assert {name: one.limits for name, one in declared.items() if one.limits} == {
        "age": (18, inf),
        "dose": (0.5, 10),
    }


def test_a_tick_may_be_its_label_or_a_blank(typed, dictionary):
    frame = typed("nr,drugs___a\n1,Aspirin\n2,\n3,Aspirin\n", columns=dictionary()).frame
    assert frame["drugs___a"].tolist() == ["Checked", "Unchecked", "Checked"]


@pytest.mark.parametrize("export", [RAW, LABELLED], ids=["raw", "labels"])
@pytest.mark.parametrize(
    ("logic", "shown"),
    [
        ("[sex] = '1'", [0, 2]),
        ('[sex]<>"1"', [1, 3]),
        ("[sex] = ''", [3]),
        ("[age] <> ''", [0, 1, 2]),
        ("[pain] >= 2", [1, 2, 3]),
        ("[age] < 66", [0, 2]),
        ("[drugs(A)] = '1' AND [drugs(-9)] = '0'", [0]),
        ("[smokes] = 1 or [sex] = 2 and [age] > 80", [0]),
        ("# Older patients\n(([smokes]=1) or [sex] = 2) and\n([age] > '60')", [1]),
    ],
)
def test_a_hidden_field_is_not_applicable(typed, dictionary, export, logic, shown):
    table = typed(export, columns=dictionary(logic))
    (hidden,) = not_applicable(table.frame, table.decisions).to_numpy().T
    assert [row for row in range(4) if not hidden[row]] == shown


@pytest.mark.parametrize(
    "logic",
    [
        "datediff([seen], 'today', 'y') > 1",
        "[baseline_arm_1][sex] = '1'",
        "[age] > [ward]",
        "[age] + 1 > 60",
        "[age] > 60 * 2",
        "[absent] = '1'",
        "[sex] = '7'",
        "[job] = 'cook'",
        "([sex] = '1'",
        "[sex] = '1' and",
    ],
)
def test_logic_that_cannot_be_followed_gives_a_notice_and_no_rule(typed, dictionary, logic):
    table = typed(RAW, columns=dictionary(logic))
    assert not table.decisions["dose"].not_applicable
    assert any(one.doubtful and "branching logic of 'dose'" in one.text for one in table.notices)


def test_logic_may_name_the_event_but_no_field_outside_a_repeating_form(typed, dictionary):
    export = "nr,redcap_event_name,redcap_repeat_instrument,sex,dose\n1,a_arm_1,,1,\n1,b_arm_1,visit,,\n"
    table = typed(export, columns=dictionary("[event-name] = 'b_arm_1'", form="visit"))
    assert not_applicable(table.frame, table.decisions)["dose"].tolist() == [True, False]
    assert not typed(export, columns=dictionary("[sex] = '1'", form="visit")).decisions["dose"].not_applicable


def test_a_later_file_follows_the_saved_rules_in_either_form(typed, dictionary):
    first = typed(RAW, columns=dictionary("[sex] = '1'"))
    for export, options in ((RAW, {}), (LABELLED, {"columns": dictionary("[sex] = '1'")})):
        later = typed(export, decisions=first.decisions, **options)
        pd.testing.assert_frame_equal(later.frame.iloc[:, :-1], first.frame.iloc[:, :-1])
        assert not_applicable(later.frame, later.decisions)["dose"][:4].tolist() == [False, True, False, True]


def test_a_rule_may_name_a_choice_that_nobody_made(typed, dictionary):
    table = typed("nr,sex,dose\n1,1,\n2,2,\n3,1,\n", columns=dictionary("[sex] = '3'"))
    assert not_applicable(table.frame, table.decisions)["dose"].all()


def test_a_filled_export_keeps_its_codes_and_its_hidden_blanks(typed, dictionary):
    table = typed(RAW, columns=dictionary("[sex] = '1'"))
    sheet = Export.of(table, table.frame.fillna({"smokes": "No", "dose": 3.0})).sheet("text")
    stored = {cells.name: cells.stored.fillna("").tolist() for cells in sheet.columns}
    assert stored["smokes"] == ["1", "0", "0", "0", "1", "1"]
    assert stored["dose"][:4] == ["3.0", "", "3.0", ""]


def test_another_table_or_another_csv_file_is_refused(typed, dictionary, tmp_path):
    with pytest.raises(SutureError, match="None of its fields"):
        typed("a,b\n1,2\n", columns=dictionary())
    with pytest.raises(SutureError, match="no REDCap data dictionary"):
        typed(RAW, columns=tmp_path / "table.csv")


PEOPLE = pd.DataFrame({"Age (years)": [9, 40, 70, None], "race": ["Other (state)", "a or b", "c", "c"]})


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("(Age (years) < 18 or Age (years) > 65) and race = c", [2]),
        ("not (Age (years) >= 18)", [0, 3]),
        ("not (race = Other (state) or ('race' = 'a or b')) and not (Age (years) is missing)", [2]),
    ],
)
def test_conditions_take_brackets_and_not(condition, rows):
    assert rows_meeting(condition, PEOPLE).nonzero()[0].tolist() == rows
    assert "Age (years)" in columns_in(condition, PEOPLE)


def test_a_declared_level_need_not_occur():
    assert not rows_meeting("race = d", PEOPLE, levels={"race": ("c", "d")}).any()
    for condition in ("race = d", "(" * 2_000 + "race = c" + ")" * 2_000, "not ()"):
        with pytest.raises(SutureError):
            rows_meeting(condition, PEOPLE)
