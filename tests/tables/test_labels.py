"""Where a column's label and unit come from, and codes that are no quantity."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from suture import ReadOptions, read_table
from suture.tables.settings.columns_file import write_columns_file

FRAME = pd.DataFrame({"id": range(101, 131), "sbp": np.arange(30) % 13 * 3.5 + 100, "sex": ["F", "M"] * 15})
LABELS = {"id": "Mrs Example", "sbp": "Systolic pressure (mmHg)", "sex": "Sex at birth"}
SHOWN = ["id", "Systolic pressure (mmHg)", "Sex at birth"]


def shown(path, **options):
    decisions = read_table(path, ReadOptions(**options)).decisions
    return [*map(decisions.shown, decisions.names)]


def with_rows(path, *rows):
    path.write_text(
        "\n".join(
            ["id,sbp,sex,age", *rows, FRAME.assign(age=FRAME["sbp"] - 50).to_csv(index=False, header=False)]
        )
    )
    return path


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_variable_labels_are_read_but_none_of_an_identifier(tmp_path, suffix):
    getattr(pyreadstat, f"write_{suffix}")(FRAME, path := tmp_path / f"t.{suffix}", column_labels=LABELS)
    assert shown(path) == SHOWN
    assert read_table(path).decisions["sbp"].stated_unit == "mmHg"
    assert shown(path, convert={"sbp": "> 0: /7.5"})[1] == "Systolic pressure"


def test_parquet_fields_give_labels_and_units(tmp_path):
    table = pa.Table.from_pandas(FRAME)
    field = table.field("sbp").with_metadata({"label": "Systolic pressure", "units": "mmHg"})
    pq.write_table(table.cast(table.schema.set(1, field)), path := tmp_path / "t.parquet")
    assert shown(path)[1] == SHOWN[1]


def test_rows_of_questions_and_units_are_labels_and_a_row_of_types_is_not(tmp_path):
    path, units = tmp_path / "t.csv", ",mmHg,,years"
    assert shown(with_rows(path, units)) == ["id", "sbp (mmHg)", "sex", "age (years)"]
    assert shown(with_rows(path, "Number,Systolic pressure,Sex at birth,Age at entry", units)) == [
        *SHOWN,
        "Age at entry (years)",
    ]
    assert shown(with_rows(path, "integer,numeric,text,float")) == ["id", "sbp", "sex", "age"]


def test_a_redcap_dictionary_gives_labels_and_units_but_no_other_notes(tmp_path):
    (dictionary := tmp_path / "dictionary.csv").write_text(
        "field_name,form_name,field_type,field_label,field_note\n"
        "id,a,text,Record,\nsbp,a,text,<b>Systolic</b> pressure,mmHg\nage,a,text,Age,Ask the patient\n"
    )
    found = shown(with_rows(tmp_path / "t.csv"), columns=dictionary)
    assert found == ["id", SHOWN[1], "sex", "Age"]


def test_the_columns_file_holds_labels_and_overrides_the_tables(tmp_path):
    pyreadstat.write_sav(FRAME, path := tmp_path / "t.sav", column_labels=LABELS)
    write_columns_file(read_table(path).decisions, columns := tmp_path / "columns.toml")
    assert shown(FRAME, columns=columns) == SHOWN
    columns.write_text('[columns.sbp]\nunit = "kPa"\n[columns.sex]\nlabel = ""\n')
    assert shown(path, columns=columns) == ["id", "Systolic pressure (kPa)", "sex"]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("thal", [3, 6, 7], "category"),
        ("thal", [1, 2, 3], "whole"),
        ("thal", [1, 2, 4, 8], "whole"),
        ("thal", [10, 25, 50], "whole"),
        ("month", [1, 3, 6], "whole"),
        ("pain_score", [3, 6, 7], "whole"),
    ],
)
def test_a_few_scattered_codes_are_categories(name, values, kind):
    frame = pd.DataFrame({name: values * 20})
    table = read_table(frame)
    assert table.decisions[name].kind == kind
    assert any("scattered" in notice.text for notice in table.notices) == (kind == "category")
    assert read_table(frame, ReadOptions(numbers=[name])).decisions[name].is_numeric
