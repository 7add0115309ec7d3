"""A flag means the same in every command, and none is silently ignored."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import run

import suture
from suture.validation.cohort import CohortOptions, read_cohort

QUICK = ("--model", "logistic", "--repeats", 1, "--folds", 2)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("flags") / "clinic.csv"
    frame = suture.simulate_clinic(200, seed=1).table
    frame.rename(columns={"nt_probnp": "NT proBNP", "died": "Died"}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def model(table):
    run("fit", table, "--target", "died", *QUICK, "-o", table.parent / "fitted")
    return table.parent / "fitted/model.suture"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_cost_names_its_column_in_any_style(table, model, tmp_path):
    def advised(*flags):
        run("predict", model, table, *flags, "-o", tmp_path / "risks.csv")
        return (tmp_path / "risks.csv").read_text()

    flags = "--tolerance", 0, "--cost"
    assert advised(*flags, "nt_probnp=0.001") == advised(*flags, "NT proBNP=0.001") != advised(*flags[:2])


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [
        ("--cost", "age=1", "age=2"),
        ("--cost", "age=1", "AGE=2"),
        ("--blank", "sex=male", "sex=female"),
        ("--not-applicable", "urea: sex = male", "urea: rhythm = paced"),
    ],
)
def test_a_second_value_for_a_column_is_refused(table, model, tmp_path, flag, first, second):
    command = ["predict", model, table, flag, first, flag, second, "-o", tmp_path / "risks.csv"]
    assert "twice" in run(*command, expect=1)


def test_two_spellings_cannot_shift_one_column(table):
    flags = ["--formula", "died ~ bmi", "--delta", "bmi=1", "--delta", "BMI=2"]
    assert "'bmi' twice" in run("pool", table, *flags, expect=1)


def test_a_dropped_column_is_no_auxiliary(table):
    def pooled(*flags):
        return run("pool", table, "--formula", "died ~ urea", "--draws", 2, *flags)

    both = ("--auxiliary", "age,creatinine")
    assert pooled(*both, "--drop", "creatinine") == pooled("--auxiliary", "age") != pooled(*both)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--subgroup", "died"], "cannot define a subgroup"),
        (["--group", "died"], "is the outcome"),
        (["--group", "sex,ward"], "no column 'ward'"),
    ],
)
def test_validate_refuses_what_fit_refuses(table, model, tmp_path, flags, words):
    for command in (["fit", table, "--target", "died"], ["validate", model, table]):
        assert words in run(*command, *flags, "-o", tmp_path, expect=1)


def test_a_comparison_names_the_outcome_as_the_table_does(table):
    stages = {"imputer": "mean", "selector": "none", "model": "logistic"}
    assert suture.compare(table, "died", folds=2, **stages).target == "Died"


def test_reading_flags_need_a_table():
    assert "table of your own" in run("reproduce", "julie2011", "--where", "age > 70", expect=1)


def test_no_command_replaces_the_results_of_another(table, model, tmp_path):
    pd.read_csv(table)[1:].to_csv(other := tmp_path / "other.csv", index=False)
    commands = {
        "fit": ["fit", table, "--target", "died", *QUICK],
        "validate": ["validate", model, other, "--recalibrate"],
        "reproduce": ["reproduce", "julie2011", "--folds", 2],
    }
    shutil.copytree(model.parent, tmp_path / "fit")
    for name, command in commands.items():
        run(*command, "-o", tmp_path / name)
    before = contents(tmp_path)
    for name, command in commands.items():
        for other in commands.keys() - {name}:
            assert "would be lost" in run(*command, "-o", tmp_path / other, expect=1)
    assert "add --recalibrate" in run("validate", model, table, "-o", tmp_path / "validate", expect=1)
    assert contents(tmp_path) == before


def test_the_time_and_the_group_never_predict():
    rng, frame = np.random.default_rng(0), suture.simulate_clinic(200, seed=1).table[["age", "died"]]
    frame = frame.assign(seen=rng.uniform(1, 9, 200).round(2), ward=rng.integers(10, 40, 200))
    cohort = read_cohort(frame, CohortOptions("died", time="seen", horizon=5, group="ward"))
    assert list(cohort.predictors) == ["age"]


def test_a_patients_repeated_rows_widen_a_validations_interval(table, model):
    once = suture.read(table).drop(columns="patient_id").assign(code=np.arange(200) + 0.5)
    visits = pd.concat([once.assign(age=once["age"] + visit / 100) for visit in range(4)], ignore_index=True)

    def width(**flags):
        auc = suture.validate(model, visits, **flags).figures.loc["auc"]
        return auc["high"] - auc["low"]

    assert width(group="code") == width() > 1.5 * width(group="none")


@pytest.mark.parametrize("typed", ["Weight, kg,Age", "age, weight,KG"])
def test_a_name_with_a_comma_is_listed_alike_for_every_flag(clinic, typed, tmp_path):
    frame = clinic.table.rename(columns={"bmi": "Weight, kg", "age": "Age"})
    frame.to_csv(path := tmp_path / "commas.csv", index=False)
    both = {"Weight, kg", "Age"}

    def roles(flag):
        columns = json.loads(run("profile", path, "--target", "died", flag, typed, "--json"))["columns"]
        return {name: column["reason"] for name, column in columns.items()}

    assert {name for name, reason in roles("--drop").items() if reason == "dropped"} == both
    assert {name for name, reason in roles("--use").items() if not reason} == both
    assert {roles("--identifiers")[name] for name in both} == {"identifier"}
    assert set(suture.read_table(frame, suture.ReadOptions(keep=typed)).decisions.kept) == both


def test_a_table_without_predictors_is_refused_with_the_reasons():
    frame = pd.DataFrame({"dose": 1, "scan": np.nan, "died": np.arange(40) % 2})
    with pytest.raises(suture.SutureError, match=r"no column left.*'dose' never varies.*'scan' is empty"):
        suture.fit(frame, "died")
