import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from suture import SutureError, simulate_clinic
from suture.tables.files.streams import stream_sheets
from suture.tables.reading.chunks import read_chunks, read_sample
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.writing import check_format, write_sheet
from suture.tables.writing.appending import appending
from suture.tables.writing.exports import Export
from suture.tables.writing.styles import Styles

ROWS = 2_600


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    table = simulate_clinic(ROWS).table[["patient_id", "age", "sex", "bmi", "smoking"]].assign(note="plain")
    table.loc[::97, "note"] = 'two\n"lines"'
    table.loc[ROWS - 1, "note"] = "très tard à Besançon"
    text = table.to_csv(index=False, sep=";", decimal=",")
    (folder / "table.csv").write_text(
        f"The clinic\n\n{text}\nMade by hand in the winter of that year\n", "cp1252"
    )
    (folder / "parts").mkdir()
    table[:1_000].to_parquet(folder / "parts" / "1.parquet")
    table[1_000:].to_parquet(folder / "parts" / "2.parquet")
    table.drop(columns="note").to_parquet(folder / "by_sex", partition_cols=["sex"])
    return folder


@pytest.mark.parametrize("name", ["table.csv", "parts", "by_sex"])
@pytest.mark.parametrize("where", [(), "age > 85"])
def test_chunks_add_up_to_the_whole(files, name, where):
    options = ReadOptions(where=where)
    whole = read_table(files / name, options)
    parts = list(read_chunks(files / name, options, whole.decisions, 292))
    assert all(0 < len(part.frame) <= 292 for part in parts)
    pd.testing.assert_frame_equal(pd.concat([part.frame for part in parts], ignore_index=True), whole.frame)
    assert np.concatenate([part.sheet.places for part in parts]).tolist() == whole.sheet.places.tolist()


@pytest.mark.parametrize("name", ["table.csv", "parts"])
def test_a_sample_is_spread_over_the_file(files, name):
    sample, whole = read_sample(files / name, ReadOptions(), 400, scanned=500), read_table(files / name)
    quarters = np.bincount((sample.frame["patient_id"].str[3:].astype(int) - 1) * 4 // ROWS)
    assert (len(sample.frame), sample.rows_in_file) == (400, ROWS)
    assert np.ptp(quarters) <= 24
    assert sample.decisions.predictors == whole.decisions.predictors
    assert read_sample(files / name, ReadOptions(), ROWS).frame.equals(whole.frame)
    old = read_sample(files / name, ReadOptions(where="age > 85"), 400)
    assert len(old.frame) == (whole.frame["age"] > 85).sum()


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_appending_equals_writing_at_once(files, tmp_path, suffix):
    whole, fills = read_table(files / "table.csv"), {"bmi": 27.12345, "smoking": "never"}
    form = check_format(f"a.{suffix}")
    write_sheet(Export.of(whole, whole.frame.fillna(fills)).sheet(form), tmp_path / f"whole.{suffix}")
    with appending(tmp_path / f"parts.{suffix}") as output:
        for part in read_chunks(files / "table.csv", ReadOptions(), whole.decisions, 700):
            export = Export.of(part, part.frame.fillna(fills), Styles(whole, list(fills)))
            output.add(export.sheet(form))
    assert read_table(tmp_path / f"parts.{suffix}").frame.equals(
        read_table(tmp_path / f"whole.{suffix}").frame
    )


def test_a_huge_row_group_is_never_held_whole(tmp_path):
    numbers = np.random.default_rng(0).normal(size=2_000_000)
    pd.DataFrame({"x": numbers}).to_parquet(tmp_path / "one.parquet", row_group_size=len(numbers))
    before = pa.total_allocated_bytes()
    sheets = stream_sheets(tmp_path / "one.parquet", ReadOptions(), (), 20_000)
    assert max(pa.total_allocated_bytes() for _ in sheets) - before < numbers.nbytes / 2


def test_a_workbook_cannot_be_appended_to(files, tmp_path):
    sheet = read_table(files / "parts").sheet.take(slice(5))
    with appending(tmp_path / "out.xlsx") as output:
        output.add(sheet)
        with pytest.raises(SutureError, match="in chunks"):
            output.add(sheet)


def test_no_stretch_of_a_file_is_judged_alone(tmp_path):
    rows = [[str(row % 70), "1,5", "25/01/2024"] for row in range(1_000)]
    rows[400:600] = [["see note", "1,250", "01/02/2024"] for _ in range(200)]
    rows[500][1] = "2.5"
    path, options = tmp_path / "table.csv", ReadOptions(keep="seen")
    path.write_text("".join(";".join(row) + "\n" for row in [["age", "urea", "seen"], *rows]))
    whole = read_table(path, options)
    parts = list(read_chunks(path, options, read_sample(path, options, 500).decisions, 200))
    pd.testing.assert_frame_equal(pd.concat([part.frame for part in parts], ignore_index=True), whole.frame)
    assert whole.frame.loc[400, "urea"] == 1.25
    assert "'see note' (lines 402" in parts[2].notices[0].text


@pytest.mark.parametrize(("share", "rows"), [(1, ROWS), (0.5, ROWS + 1)])
def test_a_last_row_of_sums_is_left_out_of_a_stream_as_of_the_whole(tmp_path, share, rows):
    table = simulate_clinic(ROWS).table[["patient_id", "age", "bmi"]]
    table["rare"] = (table.index < 5) * 1
    sums = ",".join(f"{share * total:.1f}" for total in table.iloc[:, 1:].sum())
    (path := tmp_path / "summed.csv").write_text(f"{table.to_csv(index=False)},{sums}\n")
    assert len(read_table(path).frame) == rows
    assert sum(len(sheet.places) for sheet in stream_sheets(path, ReadOptions(), (), 700)) == rows
