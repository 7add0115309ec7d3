"""`suture predict`, from files as people make them."""

import numpy as np
import pandas as pd
import pytest
from support import run

import suture
from suture import SutureError, SutureWarning, simulate_clinic
from suture.tables.reading.interpreting import read_table

NEW = simulate_clinic(30, seed=5).table.drop(columns="died")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its table wrote an unknown age as 999, and its threshold is 0.3."""
    table, path = simulate_clinic(240, seed=1).table, tmp_path_factory.mktemp("fit") / "model.suture"
    table.loc[:2, "age"] = 999
    stages = suture.Classifier(estimator="logistic")
    suture.fit(table, "died", model=stages, threshold=0.3, folds=2, repeats=1).model.save(path)
    return path


@pytest.fixture
def predict(model, tmp_path):
    def from_file(table, *flags, model=model, **dialect):
        table.to_csv(tmp_path / "new.csv", index=False, **dialect)
        printed = run("predict", model, tmp_path / "new.csv", "-o", tmp_path / "risks.csv", *flags)
        return pd.read_csv(tmp_path / "risks.csv", **dialect), printed

    return from_file


def assert_same(found, expected):
    blank_as_none = (table.astype(object).where(table.notna(), None) for table in (found, expected))
    for row, wanted in zip(*(table.to_dict("records") for table in blank_as_none), strict=True):
        assert row == pytest.approx(wanted, abs=1e-9)


def test_one_row_for_each_in_order_with_the_models_risks(predict, model):
    risks, printed = predict(NEW)
    assert list(risks.columns[:10]) == [
        "patient_id", "risk", "gaps", "unusual", "range_low", "range_high",
        "decision", "change_chance", "next_test", "next_test_chance",
    ]  # fmt: skip
    assert risks["patient_id"].tolist() == NEW["patient_id"].tolist()
    assert risks["risk"].to_numpy() == pytest.approx(suture.load(model).predict_proba(NEW)[:, 1])
    assert risks["gaps"].tolist() == NEW.isna().sum(axis=1).tolist()
    assert (risks.filter(like="assumed_").notna().to_numpy() == NEW.iloc[:, 1:].isna().to_numpy()).all()
    assert (risks["next_test"] == "none needed").tolist() == (risks["change_chance"] <= 0.05).tolist()
    assert "From 30% on, the decision is 'yes'" in printed


@pytest.mark.parametrize("row", [0, 7, 19])
def test_one_row_alone_gives_what_it_gives_in_a_batch(predict, row):
    assert_same(predict(NEW.iloc[[row]], "--explain")[0], predict(NEW, "--explain")[0].iloc[[row]])


def test_column_order_extra_columns_and_dialect_change_nothing(predict):
    other = NEW.assign(ward="B", weight=999)[["ward", *NEW.columns[::-1], "weight"]]
    risks, printed = predict(other, sep=";", decimal=",")
    assert_same(risks, predict(NEW)[0])
    assert "ward" not in printed


def test_python_gives_what_the_command_writes(predict, model):
    result = suture.predict(suture.load(model), NEW, explain=True, costs={"troponin": 9})
    assert_same(result.risks, predict(NEW, "--explain", "--cost", "troponin=9")[0])


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "sav", "dta"])
def test_other_formats_hold_the_advice(model, tmp_path, suffix):
    risks = suture.predict(model, NEW, tmp_path / f"risks.{suffix}", explain=True).risks
    written = read_table(tmp_path / f"risks.{suffix}").frame
    assert written["range_high"].to_numpy() == pytest.approx(risks["range_high"].to_numpy())
    assert written["next_test"].tolist() == risks["next_test"].tolist()


def test_a_gap_in_a_column_that_was_complete_is_filled(predict):
    risks, _ = predict(NEW.assign(sex=None))
    assert risks["assumed_sex"].isin(["male", "female"]).all()
    assert risks["risk"].between(0, 1).all()


def test_a_missing_code_of_training_is_a_gap_in_a_single_row(predict):
    assert_same(predict(NEW.head(1).assign(age=999))[0], predict(NEW.head(1).assign(age=None))[0])


def test_an_unseen_level_is_a_named_gap_and_is_never_advised(predict):
    blank, _ = predict(NEW.assign(nyha_class=None))
    risks, printed = predict(NEW.assign(nyha_class="V"))
    assert "'nyha_class' holds values not seen in training, such as 'V'" in printed
    assert risks["risk"].tolist() == blank["risk"].tolist()
    assert risks["unusual"].str.contains("nyha_class").all()
    assert "nyha_class" in set(blank["next_test"]) - set(risks["next_test"])


def test_what_is_not_applicable_is_never_advised_or_assumed(predict):
    table = NEW.assign(nyha_class=None)
    risks, _ = predict(table, "--not-applicable", "nyha_class: sex = male")
    assert risks["assumed_nyha_class"].isna().tolist() == (NEW["sex"] == "male").tolist()
    assert set(NEW["sex"][risks["next_test"] == "nyha_class"]) == {"female"}


def test_a_missing_column_is_refused_with_the_files_name(model, tmp_path):
    NEW.drop(columns="urea").to_csv(tmp_path / "ward.csv", index=False)
    printed = run("predict", model, tmp_path / "ward.csv", "-o", tmp_path / "risks.csv", expect=1)
    assert "ward.csv. It lacks columns that the model uses: 'urea'" in printed
    assert not (tmp_path / "risks.csv").exists()


def test_another_unit_is_flagged_in_its_row(predict):
    table = simulate_clinic(4, seed=5).complete
    table.loc[2, "creatinine"] *= 88.4
    risks, printed = predict(table, "--risk-only")
    assert list(risks.columns) == ["patient_id", "risk", "gaps", "unusual"]
    assert risks["unusual"].fillna("").tolist() == ["", "", "creatinine", ""]
    assert "'creatinine' holds values far outside the training range, such as '76.908'" in printed
    assert "(line 4)" in printed


def test_the_tails_of_skewed_tests_raise_no_alarm(model):
    assert not suture.predict(model, simulate_clinic(20_000, seed=3).complete, risk_only=True).cautions


def test_a_row_without_any_predictor_is_named(predict):
    table = NEW.head(3).copy()
    table.iloc[1, 1:] = None
    assert "No predictor is known in 1 row (line 3)" in predict(table)[1]


def test_a_shifted_column_is_flagged_though_each_value_is_possible(model):
    assert not suture.predict(model, NEW).cautions
    with pytest.warns(SutureWarning, match="'sodium' has a median of 151"):
        assert suture.predict(model, NEW.assign(sodium=151)).risks["unusual"].isna().all()


def test_the_threshold_flag_overrides_the_models(predict):
    for flags, threshold in (((), 0.3), (("--threshold", 0.1), 0.1)):
        risks, _ = predict(NEW, *flags)
        assert (risks["decision"] == "yes").tolist() == (risks["risk"] >= threshold).tolist()


def test_a_model_from_python_reads_a_file_as_it_read_its_frame(predict, clinic, tmp_path):
    def retyped(table):
        return table.assign(diabetes=table["diabetes"] == "yes", sex=(table["sex"] == "male") + 1)

    fitted = suture.Classifier(estimator="logistic", random_state=0)
    fitted.fit(retyped(clinic.table).drop(columns="died"), clinic.table["died"]).save(tmp_path / "own.suture")
    risks, printed = predict(
        retyped(NEW).assign(smoking=NEW["smoking"].str.upper()), model=tmp_path / "own.suture"
    )
    assert risks["risk"].to_numpy() == pytest.approx(fitted.predict_proba(retyped(NEW))[:, 1])
    assert "From 50% on" in printed


def test_several_classes_get_a_range_each_and_the_likeliest_as_decision():
    table = simulate_clinic(200).complete
    fitted = suture.Classifier(estimator="logistic", random_state=0).fit(
        table[["age", "urea"]], table["rhythm"]
    )
    with pytest.warns(SutureWarning, match="No predictor is known"):
        risks = suture.predict(fitted, NEW.assign(age=None), explain=True).risks
    assert risks["decision"].tolist() == fitted.predict(NEW.assign(age=None)).tolist()
    for name in fitted.classes_:
        assert risks[f"risk_{name}"].between(risks[f"range_low_{name}"], risks[f"range_high_{name}"]).all()
    assert risks["reason_3"].isna().all()
    with pytest.raises(SutureError, match="A threshold needs one event"):
        suture.predict(fitted, NEW, threshold=0.2)


def test_a_model_of_arrays_takes_arrays():
    values = np.random.default_rng(0).normal(size=(80, 3))
    fitted = suture.Classifier(estimator="logistic", random_state=0).fit(values, values[:, 0] > 0)
    assert suture.predict(fitted, values).risks["risk"].to_numpy() == pytest.approx(
        fitted.predict_proba(values)[:, 1]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cost", "troponin"], "Write it like --cost"),
        (["--cost", "12"], "Write it like --cost"),
        (["--explain", "--risk-only"], "Give one of them"),
    ],
)
def test_bad_flags_are_refused(model, clinic_csv, tmp_path, flags, message):
    assert message in run("predict", model, clinic_csv, "-o", tmp_path / "risks.csv", *flags, expect=1)


def test_the_input_is_never_overwritten(model, clinic_csv):
    assert "is an input" in run("predict", model, clinic_csv, "-o", clinic_csv, expect=1)
