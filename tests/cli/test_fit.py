import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss
from support import run, shared

import suture

QUICK = ("--model", "logistic", "--repeats", 1)


def fit(table, folder, *flags, target="died", expect=0):
    return run("fit", table, "--target", target, "-o", folder, *flags, expect=expect)


def results(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def test_the_main_job(clinic, tmp_path):
    table, out = clinic.table.rename(columns={"sodium": "Na+ [mmol/L]", "age": "âge, ans"}), tmp_path / "out"
    table.loc[:4, "died"] = None
    table.to_csv(tmp_path / "clinic.csv", index=False)
    printed = fit(tmp_path / "clinic.csv", out, "--repeats", 1, "--drop", "âge, ans", "--drop", "bmi,urea")

    found, held_out = results(out), pd.read_csv(out / "predictions.csv")
    assert "the risk that 'died' is 'yes'" in printed
    assert "5 rows without an outcome" in printed
    assert f"AUC {found['figures']['auc']['value']:.3f}" in printed
    assert set(table) - set(found["predictors"]) == {"patient_id", "died", "âge, ans", "bmi", "urea"}
    assert held_out["patient_id"].tolist() == table["patient_id"].tolist()
    assert held_out["risk"].isna().tolist() == table["died"].isna().tolist()
    brier = brier_score_loss(table["died"][5:] == "yes", held_out["risk"][5:])
    assert found["figures"]["brier"]["value"] == pytest.approx(brier)

    run("predict", out / "model.suture", tmp_path / "clinic.csv", "-o", tmp_path / "risks.csv")
    in_python = suture.load(out / "model.suture").predict_proba(table)[:, 1]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "risks.csv")["risk"], in_python, atol=1e-6)


def test_the_event_is_the_risk_that_predict_gives(clinic, clinic_csv, tmp_path):
    result = suture.fit(
        clinic_csv, "died", event="no", repeats=1, model=suture.Classifier(estimator="logistic")
    )
    assert suture.predict(result.model, clinic_csv).risks["risk"].mean() == pytest.approx(
        (clinic.table["died"] == "no").mean(), abs=0.01
    )


def test_several_classes_and_several_levels_as_one(clinic_csv, tmp_path):
    fit(clinic_csv, tmp_path / "three", *QUICK, target="rhythm")
    assert {"risk_sinus", "risk_paced", "risk_fibrillation"} < set(
        pd.read_csv(tmp_path / "three/predictions.csv")
    )
    fit(clinic_csv, tmp_path / "two", *QUICK, "--event", "paced,fibrillation", target="rhythm")
    assert set(results(tmp_path / "two")["classes"]) == {"sinus", "fibrillation or paced"}


def test_follow_up_with_a_rival_score_and_a_given_split(tmp_path):
    table = suture.simulate_clinic(500, censored=0.3).table.assign(period=np.repeat(["early", "late"], 250))
    table.to_csv(tmp_path / "cohort.csv", index=False)
    flags = "--time", "years", "--horizon", 3, "--holdout", "period=late", "--against", "age"
    printed = fit(tmp_path / "cohort.csv", tmp_path / "out", *QUICK, *flags)

    found, censored = results(tmp_path / "out"), ((table["died"] == "no") & (table["years"] < 3)).sum()
    assert f"{censored} were censored" in printed
    assert not {"years", "period"} & set(found["predictors"])
    assert (
        pd.read_csv(tmp_path / "out/predictions.csv")["risk"].notna().tolist() == [False] * 250 + [True] * 250
    )
    assert set(found["differences"]["age"]) == {"auc", "brier", "log_loss", "net_benefit"}


def test_a_formula_names_the_outcome_and_is_held_against_the_default_model(clinic_csv, tmp_path):
    formula = "died ~ age + log(nt_probnp) + sex*diabetes"
    printed = run("fit", clinic_csv, "--formula", formula, "--repeats", 1, "-o", tmp_path / "out")
    assert "risk = 1 / (1 + exp(-score))" in printed
    assert "the default model on the same columns" in printed
    assert results(tmp_path / "out")["predictors"] == ["age", "sex", "diabetes", "nt_probnp"]
    assert suture.predict(tmp_path / "out/model.suture", clinic_csv).risks["risk"].between(0, 1).all()


def test_choices_and_kept_rows_are_reported(clinic_csv, tmp_path):
    printed = fit(clinic_csv, tmp_path / "out", *QUICK, "--imputer", "mean,knn:k=9", "--folds", 2)
    assert "Chosen imputer: knn:k=9 (folds won: knn:k=9 2)" in printed
    assert "holds training rows" in printed


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("dead", (), "no column 'dead'. Did you mean 'died'?"),
        ("died", ("--event", "maybe"), "no outcome level 'maybe'"),
        ("died", ("--drop", "agee"), "Did you mean 'age'?"),
        ("died", ("--threshold", 30), "between 0 and 1"),
        ("died", ("--recipe", "hpm"), "Did you mean 'hpm-mi'?"),
        ("died", ("--time", "age", "--horizon", 200), "not within the follow-up"),
        ("died", ("--formula", "sex ~ age"), "name different outcomes"),
        ("died", ("--formula", "died ~ age", "--model", "svm"), "is the whole model"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(clinic_csv, tmp_path, target, flags, message):
    assert message in fit(clinic_csv, tmp_path / "out", *flags, target=target, expect=1)
    assert not (tmp_path / "out").exists()


def test_an_input_in_the_output_folder_is_safe(clinic_csv, tmp_path):
    table = clinic_csv.rename(tmp_path / "predictions.csv")
    assert "is an input" in fit(table, tmp_path, expect=1)


def test_an_identifier_that_looks_like_a_formula_stays_text(clinic, tmp_path):
    clinic.table.replace({"SIM000001": "=1+1"}).to_csv(tmp_path / "clinic.csv", index=False)
    fit(tmp_path / "clinic.csv", tmp_path / "out", *QUICK)
    assert pd.read_csv(tmp_path / "out/predictions.csv")["patient_id"][:2].tolist() == ["'=1+1", "SIM000002"]


def test_ctrl_c_ends_cleanly(clinic_csv, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("suture.tasks.fit.run.results_json", interrupt)
    assert "Stopped" in fit(clinic_csv, tmp_path / "out", *QUICK, expect=130)
    assert list(tmp_path.iterdir()) == [clinic_csv]


def test_four_year_mortality_from_the_raw_music_file():
    result = suture.fit(
        shared("files/raw/music_subject-info.csv"), "Cause of death", event="1,3,6,7", repeats=1,
        time="Follow-up period from enrollment (days)", horizon=1461,
        model=suture.Classifier(estimator="logistic"),
    )  # fmt: skip
    assert result.evaluation.trial.outcome.counts[True] == 251
    assert 0.75 < result.evaluation.figures.loc["auc", "value"] < 0.83
