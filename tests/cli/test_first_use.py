"""What a newcomer types, and what they must be told."""

import errno
import io
import json
import os
import subprocess
import sys

import numba
import numpy as np
import pandas as pd
import pytest
from support import run

import suture
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.cli.app import main
from suture.cli.compiling import NOTE, announcing
from suture.outcomes import Outcome
from suture.reporting.sections.notices import first_notices
from suture.tables.sheets.names import find_column
from suture.tasks.profile.run import profile
from suture.validation.diagnostics.effects import study_effects
from suture.validation.held_out import HeldOut

QUICK = ("--repeats", 1, "--folds", 2)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    age, pressure = rng.normal(65, 10, 120).round(1), rng.normal(130, 15, 120).round(1)
    died = rng.random(120) < 1 / (1 + np.exp((65 - age) / 8))
    columns = {"Age": age, "Systolic BP": pressure, "Weight, kg": rng.normal(80, 9, 120).round(1)}
    frame = pd.DataFrame(columns | {"Centre": rng.choice(["A", "B"], 120), "DIED": died.astype(int)})
    frame.loc[::9, "Systolic BP"] = None
    return frame


@pytest.fixture
def saved(tmp_path):
    def save(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return save


def results(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def test_flags_name_columns_in_any_style(table, saved, tmp_path):
    flags = ["--target", "died", "--drop", "systolic_bp", "--site", "centre", "--where", "age > 50"]
    flags += ["--numbers", "weight, kg", "--against", "weight, kg", "--model", "logistic"]
    run("fit", saved(table), *flags, *QUICK, "-o", tmp_path / "out")
    found = results(tmp_path / "out")
    assert (found["target"], found["predictors"]) == ("DIED", ["Age", "Weight, kg"])
    assert found["rows"]["read"] == (table["Age"] > 50).sum()
    model = tmp_path / "out/model.suture"
    assert "'DIED'" in run("validate", model, saved(table), "--target", "died", "-o", tmp_path / "checked")


def test_formulas_name_columns_in_any_style(table, saved, tmp_path):
    def pooled(formula, pressure):
        flags = ["--delta", f"{pressure}=5", "--passive", f"half = `{pressure}` / 2", "--draws", 2]
        return run("pool", saved(table), "--formula", formula, *flags)

    typed = pooled("died ~ age + systolic_bp", "systolic_bp")
    assert typed == pooled("DIED ~ Age + `Systolic BP`", "Systolic BP")
    run("fit", saved(table), "--formula", "died ~ age", *QUICK, "-o", tmp_path / "out")
    assert results(tmp_path / "out")["predictors"] == ["Age"]


def test_a_name_that_fits_two_columns_is_refused():
    assert find_column("Ca", ["CA", "Ca"]) == "Ca"
    with pytest.raises(SutureError, match="no column 'ca'"):
        find_column("ca", ["CA", "Ca"])


def test_the_verdict_waits_for_suspects_and_results_quote_no_cell(table, saved, tmp_path):
    table["follow_up_days"] = np.random.default_rng(1).integers(30, 900, 120)
    table["Age"] = ["ask Mrs Example", *table["Age"][1:]]
    flags, out = ["--target", "died", "--model", "logistic", *QUICK], tmp_path / "out"
    printed = run("fit", saved(table), *flags, "-o", out)
    assert "Mrs Example" in printed
    assert "Do not trust these figures yet: 'follow_up_days'" in printed.partition("AUC")[0]
    assert '"lead">Do not trust these figures' in (out / "report.html").read_text(encoding="utf-8")
    assert list(results(out)["suspects"]) == ["follow_up_days"]
    run("validate", out / "model.suture", saved(table), "-o", tmp_path / "checked")
    for folder in (out, tmp_path / "checked"):
        notices = " ".join(results(folder)["notices"])
        assert "cannot be read as numbers" in notices
        assert "Mrs Example" not in notices
    run("fit", saved(table), *flags, "--keep", "follow_up_days", "-o", out)
    assert "Do not trust" not in (out / "report.html").read_text(encoding="utf-8")


def test_a_summary_keeps_the_first_notices_and_counts_the_rest():
    notices = [Notice("", f"Notice {number}.", number < 15) for number in range(30)]
    *shown, rest = first_notices(notices)
    assert shown == notices[:11]
    assert rest.text.startswith("19 more notices, 4 to check")
    assert first_notices(notices[:12]) == notices[:12]


def test_a_coded_outcome_is_not_doubted_as_a_quantity(table, saved):
    path = saved(table.assign(cause_of_death=table.pop("DIED") * np.tile([1, 2], 60)))
    assert "as a quantity" in run("profile", path)
    assert "as a quantity" not in run("profile", path, "--target", "cause_of_death")
    assert "as a quantity" not in run("pool", path, "--formula", "cause_of_death ~ Age", "--event", "1,2")


def test_a_mistyped_number_is_named_beside_the_estimate(table, saved):
    table.loc[3, "Age"] = 130
    printed = run("pool", saved(table), "--formula", "DIED ~ Age")
    assert "'Age' has 1 implausible value, outside 0 to 120 (line 5)" in printed


@pytest.mark.parametrize(("events", "code", "words"), [(1, 1, "no interval"), (7, 0, "may be exaggerated")])
def test_ratios_need_events(table, saved, events, code, words):
    path = saved(table.assign(DIED=(table.index < events).astype(int)))
    assert words in run("pool", path, "--formula", "DIED ~ Age + `Weight, kg`", expect=code)


@pytest.mark.parametrize("unit", [1e-200, 1e158, 1e200])
def test_a_unit_beyond_arithmetic_is_refused(table, saved, unit):
    path = saved(table.assign(dose=table["Age"] * unit))
    assert "'dose' is too extreme" in run("pool", path, "--formula", "DIED ~ dose", expect=1)


@pytest.mark.parametrize("events", [1, 4, 5])
def test_an_auc_needs_five_cases_for_an_interval(events):
    risks = np.random.default_rng(0).random(80)
    outcome = Outcome.of(pd.Series(np.arange(80) < events).astype(int))
    auc = HeldOut.once(outcome, np.column_stack([1 - risks, risks])).interval("auc")
    assert 0 < auc.value < 1
    assert np.isnan(auc.low) == (events < 5)


def test_help_offers_only_what_works():
    printed = run("reproduce", "--help")
    assert "suture[studies]" in printed
    assert not any(word in printed for word in ("--horizon", "--competing", "<bool>"))


def test_compiling_is_announced_once(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    with announcing():
        assert first() + second() == 3
    assert capsys.readouterr().err.count(NOTE) == 1
    with announcing():
        first()
    assert not capsys.readouterr().err


def test_a_home_that_cannot_be_written_draws_no_complaint(clinic_csv, tmp_path):
    blocked = dict.fromkeys(
        ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "MPLCONFIGDIR"), str(clinic_csv / "x")
    )
    command = [sys.executable, "-m", "suture", "profile", clinic_csv, "-o", tmp_path / "page.html"]
    done = subprocess.run(command, env=os.environ | blocked, capture_output=True, text=True, check=True)
    assert "matplotlib" not in done.stderr.lower()


def noise(rows, columns, gaps):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(2)).add_prefix("x")
    return frame.mask(rng.random(frame.shape) < gaps)


def test_random_gaps_in_a_wide_table_have_no_predictor():
    frame = noise(60, 400, 0.1)
    frame.loc[:19, ["x0", "x1"]] = None
    assert {name for name, clues in profile(frame).clues.items() if clues} == {"x0", "x1"}


def test_a_table_too_wide_to_model_is_still_profiled(monkeypatch):
    for module in (
        "tables.matrix.encoding",
        "tasks.profile.table_profile",
        "validation.diagnostics.not_applicable",
    ):
        monkeypatch.setattr(f"suture.{module}.MOST_MODELLED_COLUMNS", 10)
    found = profile(noise(30, 12, 0.1))
    assert len(found.kinship.columns) == 10
    assert "A model takes 10 columns" in found.notices[0].text


def test_screening_by_blocks_finds_the_column_that_matters(monkeypatch):
    monkeypatch.setattr("suture.validation.diagnostics.effects._MOST_SCREENED", 20)
    frame = noise(150, 60, 0)
    frame["y"] = frame["x47"] + frame.pop("x0") / 2 > 0
    result = suture.fit(frame, "y", model=suture.Classifier(estimator="logistic"), folds=2, repeats=1)
    ranked = study_effects(result).ranked
    assert (ranked[0], len(set(ranked))) == ("x47", 59)


def test_a_full_disk_behind_standard_output_gives_no_traceback(monkeypatch, capsys):
    def fail(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("suture.cli.app.app", fail)
    monkeypatch.setattr("sys.stdout", io.StringIO())
    with pytest.raises(SystemExit, match="1"):
        main()
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_encoding_loses_no_text(encoding):
    def printed(encoding):
        command, env = (
            [sys.executable, "-m", "suture", "methods"],
            os.environ | {"PYTHONIOENCODING": encoding},
        )
        return subprocess.run(command, env=env, capture_output=True, check=True).stdout

    whole = printed("utf-8").decode()
    assert "ş" in whole
    assert printed(encoding).split() == whole.encode(encoding, "backslashreplace").split()


def test_rows_that_are_left_out_make_no_suspects(table):
    empty = pd.DataFrame({"DIED": 1, "Centre": ["A", "B"] * 20})
    cohort, model = pd.concat([table, empty], ignore_index=True), suture.Classifier(estimator="logistic")
    assert "Age" in profile(cohort, target="DIED").leaks.suspects
    result = suture.fit(cohort, "DIED", model=model, holdout="Centre = B")
    assert (result.evaluation.trial.without_predictors, result.suspects) == (40, {})


def test_a_recalibrated_model_says_so(table, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("suture.web.server.serve", lambda _, on_ready, **__: on_ready("address"))
    path, first, second = saved(table), tmp_path / "first", tmp_path / "second"
    run("fit", path, "--target", "DIED", "--model", "logistic", *QUICK, "-o", first)
    table.iloc[1:].to_csv(other := tmp_path / "other.csv", index=False)
    run("validate", first / "model.suture", other, "--recalibrate", "-o", second)
    for command, *rest in (["serve"], ["predict", path, "--risk-only", "-o", tmp_path / "risks.csv"]):
        assert "recalibrated to 119 rows" in run(command, second / "model.suture", *rest)
        assert "recalibrated to" not in run(command, first / "model.suture", *rest)
