import csv

import pandas as pd
import pytest
from support import run, shared


def cells(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_gaps_are_filled_and_other_cells_come_back_as_typed(clinic, tmp_path):
    table = clinic.table.rename(columns={"age": "âge, ans"})
    table.to_csv(tmp_path / "in.csv", index=False, float_format="%.3f")
    printed = run("impute", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--mask", tmp_path / "mask.csv")

    for typed, filled in zip(cells(tmp_path / "in.csv"), cells(tmp_path / "out.csv"), strict=True):
        assert all(after == before if before else after for before, after in zip(typed, filled, strict=True))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "mask.csv"), table.isna().astype(int))
    assert f"troponin {table['troponin'].isna().sum()} ±" in printed
    assert "% wrong" in printed


def test_two_runs_write_the_same_bytes(clinic_csv, tmp_path):
    for name, jobs in [("a.csv", 1), ("b.csv", 2)]:
        run("impute", clinic_csv, "-o", tmp_path / name, "--jobs", jobs)
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()


def test_gaps_that_are_left_are_named(clinic, tmp_path):
    clinic.table.assign(blank=None).to_csv(tmp_path / "in.csv", index=False)
    printed = run(
        "impute", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--imputer", "mean", "--drop", "bmi"
    )
    left = pd.read_csv(tmp_path / "out.csv").isna().sum()
    assert left[left > 0].index.tolist() == ["bmi", "blank"]
    assert "Left 240 gaps in 'blank'" in printed


def test_the_input_is_never_overwritten(clinic_csv, tmp_path):
    before = clinic_csv.read_bytes()
    assert "is an input" in run("impute", clinic_csv, "-o", clinic_csv, expect=1)
    assert "is an input" in run(
        "impute", clinic_csv, "-o", tmp_path / "x.csv", "--mask", clinic_csv, expect=1
    )
    assert clinic_csv.read_bytes() == before


def test_an_imputer_that_reads_the_outcome_is_refused(clinic_csv, tmp_path):
    assert "would leak" in run(
        "impute", clinic_csv, "-o", tmp_path / "x.csv", "--imputer", "concept-mean", expect=1
    )


def test_a_real_table_is_filled_with_its_own_codes(tmp_path):
    run("impute", shared("data/heart_uci.csv"), "-o", tmp_path / "filled.csv")
    filled = pd.read_csv(tmp_path / "filled.csv")
    assert filled.notna().all(axis=None)
    assert set(filled["thal"]) == {3, 6, 7}
    assert filled["cholesterol"].min() > 0


@pytest.mark.parametrize("flags", [(), ("--draws", 2)])
def test_a_mistyped_value_that_would_shape_the_fills_is_named(clinic, tmp_path, flags):
    clinic.table.loc[3, "age"] = 130
    clinic.table.to_csv(tmp_path / "in.csv", index=False)
    printed = run("impute", tmp_path / "in.csv", "-o", tmp_path / "out.csv", *flags)
    assert "'age' has 1 implausible value, outside 0 to 120 (line 5)" in printed
