import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.special import expit

import suture
from suture import SutureError, simulate_clinic
from suture.estimators.classifier import Classifier
from suture.methods.contracts import Training
from suture.methods.default.equation import Equation
from suture.tables.matrix.encoding import encode, infer_schema

CURVED = (
    "died ~ cr(age, df=4) * sex + log(nt_probnp) + diabetes * I(urea / creatinine) + smoking"
    " + poly(sodium, 2) + scale(bmi) + cr(log(troponin))"
)


def fitted(table, formula, **options):
    method = Equation(formula, **{"draws": 4} | options)
    return Classifier(estimator=method, random_state=0).fit(table[method.predictors], table[method.outcome])


def equation(model):
    return model.model_.chain.predictor


def test_without_shrinkage_or_gaps_the_coefficients_are_statsmodels(clinic):
    table = clinic.complete.astype({"age": float, "nt_probnp": float})
    terms = "diabetes + smoking + np.log(nt_probnp) + age + diabetes:age"
    theirs = smf.logit(f"dead ~ {terms}", table.assign(dead=(table["died"] == "yes") * 1)).fit(disp=False)
    ours = equation(fitted(table, f"died ~ {terms}", shrink=False))
    assert ours.coefficients().to_numpy() == approx(theirs.params.to_numpy(), rel=1e-6)


def test_row_weights_count_as_in_statsmodels(clinic):
    table, labels = clinic.complete[["age", "urea"]], (clinic.complete["died"] == "yes").to_numpy() * 1
    schema, weights = infer_schema(table)[0], np.linspace(0.2, 1.8, len(table))
    training = replace(Training.of(encode(table, schema), schema, labels=labels), weights=weights)
    theirs = sm.GLM(
        labels, sm.add_constant(training.values), sm.families.Binomial(), var_weights=weights
    ).fit()
    assert Equation("y ~ age + urea", shrink=False).fit(training).coefficients().to_numpy() == approx(
        theirs.params
    )
    risks = Equation("y ~ age + urea").fit(training).predict(training.values)[:, 1]
    assert risks @ weights == approx(labels @ weights)


@pytest.mark.parametrize("event", [0, 1])
def test_the_printed_equation_gives_the_risks(clinic, event):
    state = equation(model := fitted(clinic.table, CURVED))
    score = " ".join(state.text(event).partition("score =")[2].partition("\n\n")[0].split()).replace(
        "^", "**"
    )
    score = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", score)
    by_hand = [eval(score, {"log": np.log}, row) for row in clinic.complete.to_dict("records")]
    assert expit(by_hand) == approx(model.predict_proba(clinic.complete)[:, event], abs=2e-6)


def test_a_patient_with_gaps_gets_one_risk_alone_in_a_batch_and_after_loading(clinic, tmp_path):
    model = fitted(clinic.table, CURVED)
    new = simulate_clinic(12, seed=5).table.drop(columns="died")
    new.iloc[0] = None
    risks = model.predict_proba(new)
    assert np.vstack([model.predict_proba(new[at : at + 1]) for at in range(12)]) == approx(risks, abs=1e-9)
    assert risks[0, 1] == approx((clinic.table["died"] == "yes").mean(), abs=0.1)
    model.save(tmp_path / "model.suture")
    assert (suture.load(tmp_path / "model.suture").predict_proba(new) == risks).all()


def test_a_gap_is_averaged_over_and_not_filled_with_its_mean():
    rng = np.random.default_rng(0)
    x, z, rare = rng.normal(size=4000), rng.normal(size=4000), rng.random(4000) < 0.1
    table = pd.DataFrame(
        {"x": x + z, "z": z, "rare": rare, "y": rng.random(4000) < expit(2 * (x + z) + 3 * rare - 3)}
    )
    model = fitted(table, "y ~ x + z + rare")
    risk = model.predict_proba(pd.DataFrame({"x": [np.nan], "z": [0.5], "rare": [None]}))[0, 1]
    assert risk == approx(expit(2 * (x + 0.5) + 3 * rare - 3).mean(), abs=0.025)


def test_imputing_with_the_outcome_does_not_weaken_the_slopes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    table = pd.DataFrame({"x": np.where(rng.random(4000) < 0.5, np.nan, x), "y": rng.random(4000) < expit(x)})
    assert equation(fitted(table, "y ~ x")).coefficients()["x"] == approx(1, abs=0.12)


def test_shrinkage_is_strong_for_noise_and_keeps_a_level_without_events_possible():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(300, 8))).add_prefix("x").assign(y=rng.random(300) < 0.3)
    assert equation(fitted(table, "y ~ " + " + ".join(table.columns[:8]))).shrinkage < 0.5
    table["spared"] = ~table["y"] & (table.index < 20)
    table["x0"] += 2 * table["y"]
    assert fitted(table, "y ~ x0 + spared").predict_proba(table[:1].assign(spared=True, x0=1))[0, 1] > 0.005


def test_numbers_in_c_are_levels_and_an_unseen_one_is_a_gap(clinic):
    table = clinic.table.assign(stage=clinic.table["nyha_class"].map({"I": 1, "II": 2, "III": 5, "IV": 5}))
    model = fitted(table, "died ~ C(stage, ref=5)")
    assert list(equation(model).coefficients().index) == ["Intercept", "stage[1]", "stage[2]"]
    unseen, blank = model.predict_proba(pd.DataFrame({"stage": [3, np.nan]}))
    assert unseen == approx(blank)


@pytest.mark.parametrize("labels", [[0, 1] * 10, [0] * 20])
def test_empty_constant_and_repeated_columns_get_no_slope(clinic, labels):
    table = clinic.complete[["age", "urea", "bmi", "sex"]][:20]
    schema = infer_schema(table)[0]
    values = encode(table.assign(urea=np.nan, bmi=25.0, sex="male"), schema)
    training = replace(Training.of(values, schema, labels=np.array(labels)), classes=2)
    state = Equation("y ~ age + cr(urea) + bmi + sex + I(2 * age)").fit(training)
    assert (state.slopes[1:] == 0).all()
    assert np.isfinite(state.predict(values)).all()


def test_refusals(clinic):
    with pytest.raises(SutureError, match="one column"):
        Equation("I(sbp > 140) ~ age")
    with pytest.raises(SutureError, match="two classes"):
        fitted(clinic.complete, "smoking ~ age")
    with pytest.raises(SutureError, match=r"log\(urea\) is undefined for 1 value"):
        fitted(clinic.table, "died ~ log(urea)").predict_proba(pd.DataFrame({"urea": [0.0, 5.0]}))


def test_a_column_of_scattered_whole_numbers_does_not_disturb_the_scenarios_for_gaps(clinic):
    table = clinic.complete.assign(dose=np.resize([0, 5, 20], len(clinic.complete)))
    formula, patients = "died ~ dose + sodium + age", table.head(10).assign(sodium=np.nan)
    whole, fractional = (fitted(table.astype({"dose": kind}), formula, shrink=False) for kind in (int, float))
    assert whole.predict_proba(patients) == approx(fractional.predict_proba(patients))
