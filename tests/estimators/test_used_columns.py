"""A model asks new patients only for the columns that it uses."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import suture
from suture.web.bedside.form import Form

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["idle", "b", "a"])
NUMBER = 2 * TABLE["a"] - TABLE["b"] + RNG.normal(size=200)
TABLE["idle"] = TABLE["idle"].mask(RNG.random(200) < 0.6)
TABLE["b"] = TABLE["b"].mask(RNG.random(200) < 0.05)
TABLE["ward"] = pd.Series(RNG.choice(["Larch", "Rowan"], 200)).mask(RNG.random(200) < 0.6)
MODELS = {
    "points": suture.Classifier(estimator="points:items=2"),
    "selector": suture.Classifier(selector="t-test:k=2", estimator="logistic"),
    "selector and imputer": suture.Classifier(imputer="mean", selector="missing-share", estimator="logistic"),
    "equation": suture.Classifier(estimator=suture.Equation("y ~ a + b", draws=2, ratios=False)),
    "number": suture.Regressor(selector="missing-share", estimator="ridge"),
}


def fitted(model):
    is_number = isinstance(model, suture.Regressor)
    model.set_params(random_state=0).fit(TABLE, NUMBER if is_number else NUMBER > 0)
    return model, "predict_interval" if is_number else "predict_proba"


@pytest.mark.parametrize("name", MODELS)
def test_the_other_columns_are_neither_needed_nor_saved(name, tmp_path):
    model, method = fitted(MODELS[name])
    model.save(tmp_path / "model.suture")
    predict = getattr(suture.load(tmp_path / "model.suture"), method)
    found = predict(TABLE[["a", "b"]])

    np.testing.assert_allclose(found, getattr(model, method)(TABLE))
    np.testing.assert_allclose(found, predict(TABLE.to_numpy()))
    assert np.corrcoef(found[:, 1], NUMBER)[0, 1] > 0.75
    assert set(model.carried_) == {"idle", "ward"}
    with zipfile.ZipFile(tmp_path / "model.suture") as archive:
        assert not any(b"Larch" in archive.read(member) for member in archive.namelist())
    with pytest.raises(suture.SutureError, match="lacks columns that the model uses: 'b'"):
        predict(TABLE[["a"]])


def test_a_named_imputer_needs_the_columns_that_it_fills_from():
    model = fitted(suture.Classifier(imputer="normal", selector="t-test:k=2", estimator="logistic"))[0]
    with pytest.raises(suture.SutureError, match="'idle', 'ward'"):
        model.predict_proba(TABLE[["a", "b"]])


def visits(patients=120):
    """The outcome follows the trend of ``marker``, and the level of ``size``."""
    rng, day = np.random.default_rng(0), np.tile([0, 10, 20], patients)
    slope, size, idle, luck = rng.normal(size=(4, patients)).repeat(3, axis=1)
    table = pd.DataFrame({"patient_id": np.arange(patients).repeat(3), "day": day})
    noise = rng.normal(size=(3, len(day)))
    table = table.assign(
        idle=idle + noise[0] / 5, marker=slope * (day - 20) + noise[1], size=size + noise[2] / 5
    )
    table["size"] = table["size"].mask((day > 0) & (rng.random(len(day)) < 0.3))
    return table.assign(died=(slope + size + luck > 0).astype(int))


@pytest.mark.parametrize("settings", [{"landmark": 20}, {}], ids=["landmark", "earlier visits"])
def test_visits_need_only_the_columns_behind_those_in_use(settings):
    table, model = visits(), suture.Classifier(selector="t-test:k=2", estimator="logistic")
    model = suture.fit(table, "died", model=model, visit="day", folds=2, repeats=1, **settings).model
    risks = [suture.predict(model, own).risks["risk"] for own in (table, table.drop(columns="idle"))]

    np.testing.assert_array_equal(*risks)
    assert (
        model.model_.landmark.trends.keys() <= {"marker", "size"}
        if settings
        else model.model_.carrying.normal
    )


def test_a_value_or_a_cost_may_still_be_given_for_another_column():
    model, _ = fitted(MODELS["selector"])
    advised = suture.predict(model, TABLE.head(20), costs={"idle": 5}).risks

    assert advised["next_test"].equals(suture.predict(model, TABLE.head(20)).risks["next_test"])
    assert Form(model.model_).checked({"a": 1, "idle": 2}) == {"a": 1}
