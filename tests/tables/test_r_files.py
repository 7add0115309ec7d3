"""The files were written by R 4.5, with files/r_frames.R."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

from suture import SutureError
from suture.tables.files import read_sheet
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions

FILES = Path(__file__).with_name("files")
STORED = {
    "count": [3, None, 7, 1],
    "down": [4, 3, 2, 1],
    "bmi": [21.5, None, None, 30],
    "town": ["Zürich", None, "Besançon", ""],
    "code": ["10", None, "30", "40"],
    "alive": [True, False, None, True],
    "region": ["NA", "EU", None, "EU"],
    "smoking": ["current", "never", "former", None],
    "seen": [pd.Timestamp("2024-02-01"), None, pd.Timestamp("1959-12-31"), pd.Timestamp("2024-03-01")],
    "taken": [pd.Timestamp("2024-07-01 00:30"), None, pd.Timestamp("2024-01-01 12:00"), None],
    "stay": [1.5, 0.5, None, 2],
    "clock": ["01:00:00", None, "12:34:56", "00:00:00"],
    "sex": [2, 1, None, 2],
    "pain": [1, 9, -2, 4],
    "record": [90071992547409931, 90071992547409932, None, 1],
    "y.time": [5, 8, 2, 9],
    "y.status": [1, 0, 1, 0],
    "drugs": ["a, b", None, "c", None],
}


def values(cells):
    return [None if pd.isna(cell) else cell for cell in cells]


@pytest.fixture(scope="module")
def columns():
    return {cells.name: cells for cells in read_sheet(FILES / "types.rds", ReadOptions()).columns}


def test_each_type_and_its_gaps(columns):
    assert {name: values(cells.stored) for name, cells in columns.items()} == STORED


def test_levels_and_labels_are_declared(columns):
    assert columns["region"].levels == ("NA", "EU", "Asia")
    assert columns["smoking"].levels == ("never", "former", "current")
    assert (columns["bmi"].description, columns["sex"].description) == ("Body mass index", "Sex at birth")
    frame = read_table(FILES / "types.rds").frame
    assert values(frame["sex"]) == ["female", "male", None, "female"]
    assert values(frame["pain"]) == [1, None, None, 4]


def test_a_workspace_gives_its_first_table_and_names_the_others():
    table = read_table(FILES / "workspace.RData")
    assert table.frame.iloc[0].tolist() == ["P1", 61, 70.5]
    assert table.notices[0].doubtful
    assert "'patients' is read, and not 'notes', 'visits'. --sheet" in table.notices[0].text


@pytest.mark.parametrize("sheet", ["visits", 3])
def test_a_data_frame_is_chosen_by_name_or_number(sheet):
    frame = read_table(FILES / "workspace.RData", ReadOptions(sheet=sheet)).frame
    assert frame.to_dict("list") == {"sbp": [120, 135, 150, 110]}


def test_what_is_no_data_frame_is_refused(typed):
    with pytest.raises(SutureError, match="Did you mean 'visits'"):
        read_table(FILES / "workspace.RData", ReadOptions(sheet="visit"))
    with pytest.raises(SutureError, match="holds no data frame"):
        read_table(FILES / "vector.rds")
    whole = gzip.decompress((FILES / "types.rds").read_bytes())
    for content in (b"", b"a,b\n1,2\n", *(whole[:size] for size in range(5, len(whole), 211))):
        with pytest.raises(SutureError, match="damaged"):
            typed(content, "table.rds")
