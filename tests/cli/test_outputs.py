"""What the commands that write one table or file keep, guard and hide."""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from support import run

import suture
from suture.tables.writing import write_frame

LINK = '=HYPERLINK("#A1","x")'


@pytest.fixture
def table(clinic):
    return clinic.table[["patient_id", "age", "bmi", "smoking", "died"]]


@pytest.fixture
def source(table, tmp_path):
    table.to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_a_columns_file_is_replaced_until_it_is_edited(source, tmp_path):
    columns = tmp_path / "columns.toml"
    run("profile", source, "-o", columns)
    run("profile", source, "--categories", "age", "-o", columns)
    assert '[columns.age]\nkind = "category"' in columns.read_text()
    columns.write_text(edited := columns.read_text().replace('"predictor"', '"carried"', 1))
    assert "your edits" in run("profile", source, "-o", tmp_path / "page.html", "-o", columns, expect=1)
    assert columns.read_text() == edited
    assert not (tmp_path / "page.html").exists()


def test_a_columns_file_with_the_same_settings_keeps_its_comments(source, tmp_path):
    run("profile", source, "-o", columns := tmp_path / "columns.toml")
    columns.write_text(commented := "# Agreed with the ward.\n" + columns.read_text().partition("\n")[2])
    run("profile", source, "-o", columns)
    assert columns.read_text() == commented


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_a_private_table_gives_private_outputs(table, source, tmp_path):
    model = suture.Classifier(estimator="logistic").fit(table[["age", "bmi"]], table["died"])
    model.save(tmp_path / "model.suture")
    source.chmod(0o600)
    out = tmp_path / "out"
    run("impute", source, "--imputer", "mean", "-o", out / "filled.parquet", "--mask", out / "mask.csv")
    run("impute", source, "--draws", 2, "-o", out / "long.sav")
    run("predict", tmp_path / "model.suture", source, "--risk-only", "-o", out / "risks.xlsx")
    run("pool", source, "--formula", "died ~ age", "-o", out / "pooled.csv")
    run("profile", source, "-o", out / "profile.json")
    assert [path.stat().st_mode & 0o777 for path in out.iterdir()] == [0o600] * 6


@pytest.mark.parametrize("flags", [("--imputer", "mean"), ("--draws", 2)])
def test_a_workbooks_text_is_guarded_and_reads_back(table, tmp_path, flags):
    write_frame(table.replace({"never": LINK}).rename(columns={"smoking": "=1+1"}), tmp_path / "in.xlsx")
    run("impute", tmp_path / "in.xlsx", *flags, "-o", tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv")["'=1+1"].dropna()) == {f"'{LINK}", "former", "current"}
    assert set(suture.read_table(tmp_path / "out.csv").frame["=1+1"].dropna()) == {LINK, "former", "current"}


def test_draws_of_a_file_with_semicolons_are_the_librarys(table, tmp_path):
    table.assign(double=None).to_csv(source := tmp_path / "in.csv", index=False, sep=";", decimal=",")
    options = {"passive": ["third = bmi / 3", "double = 2 * bmi"], "delta": {"bmi": 0.123}}
    drawn = suture.impute_draws(source, tmp_path / "long.csv", draws=2, **options)
    back, long = pd.read_csv(tmp_path / "long.csv"), drawn.imputations.long()
    pd.testing.assert_frame_equal(back, long.astype(back.dtypes))


def test_json_is_utf_8_whatever_the_terminal(table, tmp_path):
    table.rename(columns={"age": "yaş é"}).to_csv(source := tmp_path / "in.csv", index=False)
    command = [sys.executable, "-m", "suture", "profile", source, "--json"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, env=env, capture_output=True, check=True).stdout
    assert "yaş é" in json.loads(printed)["columns"]


@pytest.mark.parametrize("flags", [("--imputer", "mean"), ("--draws", 2)])
def test_an_ordered_category_stays_so_in_parquet(table, tmp_path, flags):
    kind = pd.CategoricalDtype(["never", "former", "current", "heavy"], ordered=True)
    table.astype({"smoking": kind}).to_parquet(tmp_path / "in.parquet")
    run("impute", tmp_path / "in.parquet", *flags, "-o", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["smoking"].dtype == kind
