import math
import warnings

import pandas as pd
import pytest
from pytest import approx
from support import run

from suture import SutureWarning
from suture.cli.console import running
from suture.tasks.impute.multiple import impute_draws

FORMULA = "died ~ age + smoking + log(nt_probnp)"


def test_pool_prints_and_writes_odds_ratios(clinic_csv, tmp_path):
    printed = run("pool", clinic_csv, "--formula", FORMULA, "--draws", 3, "-o", tmp_path / "found.csv")
    found = pd.read_csv(tmp_path / "found.csv", index_col="term")
    ratio, low, high = found.loc["log(nt_probnp)", ["odds_ratio", "ratio_low", "ratio_high"]] ** math.log(2)
    assert f"nt_probnp, per doubling {ratio:.2f} ({low:.2f} to {high:.2f})" in printed
    assert "The event is died = yes" in printed and "smoking = current" in printed
    assert found["joint_p_value"].notna().tolist() == [False, False, True, True, False]


@pytest.mark.parametrize("name", ["long.csv", "long.dta"])
def test_pooling_a_written_long_table_equals_pooling_the_original(clinic_csv, tmp_path, name):
    long, first, second = tmp_path / name, tmp_path / "first.csv", tmp_path / "second.csv"
    impute_draws(clinic_csv, long, draws=3, formula=FORMULA)
    assert "robust" not in run("pool", long, "--formula", FORMULA, "-o", first)
    run("pool", clinic_csv, "--formula", FORMULA, "--draws", 3, "-o", second)
    assert pd.read_csv(first)["std_error"].tolist() == approx(pd.read_csv(second)["std_error"].tolist())


def test_odd_names_stay_text_in_flags_and_on_the_page(clinic, tmp_path):
    names = {"sodium": "Na+ [mmol/L]", "smoking": "<b>$smoking$"}
    clinic.table[["died", *names]].rename(columns=names).to_csv(table := tmp_path / "odd.csv", index=False)
    printed = run(
        "pool", table, "--formula", "died ~ `Na+ [mmol/L]` + `<b>$smoking$`", "--draws", 2,
        "--delta", "Na+ [mmol/L]=-2", "--delta", "<b>$smoking$[never]=1",
        "--diagnostics", tmp_path / "page.html",
    )  # fmt: skip
    assert "'Na+ [mmol/L]', '<b>$smoking$' are shifted" in printed
    page = (tmp_path / "page.html").read_text()
    assert page.count("<img") == 2 and "&lt;b&gt;$smoking$" in page and "<b>" not in page


def test_repeated_patients_get_robust_errors(clinic, tmp_path):
    visits = pd.concat([clinic.complete, clinic.complete.assign(age=clinic.complete["age"] + 1)])
    visits.to_csv(table := tmp_path / "visits.csv", index=False)
    assert "within 'patient_id'" in run("pool", table, "--formula", "died ~ age")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Name the model"),
        (["--formula", "died ~ open(age)"], "not allowed"),
        (["--formula", "died ~ patient_id"], "identifier"),
        (["--formula", FORMULA, "--delta", "bmi"], "Cannot read --delta"),
        (["--formula", FORMULA, "--delta", "bmi=1", "--delta", "bmi=2"], "twice"),
        (["--formula", FORMULA, "--delta", "smoking=1"], "needs a level"),
        (["--formula", FORMULA, "--auxiliary", "urae"], "Did you mean 'urea'"),
    ],
)
def test_refusals(clinic_csv, flags, message):
    assert message in run("pool", clinic_csv, *flags, expect=1)


def test_the_input_is_never_replaced(clinic_csv):
    assert "is an input" in run("pool", clinic_csv, "--formula", FORMULA, "-o", clinic_csv, expect=1)


def test_only_sutures_own_warnings_are_shown(capsys):
    with running():
        warnings.simplefilter("always")
        warnings.warn("Check mle_retvals", stacklevel=1)
        warnings.warn("Check the unit", SutureWarning, stacklevel=1)
    assert capsys.readouterr().err == "Note: Check the unit\n"
