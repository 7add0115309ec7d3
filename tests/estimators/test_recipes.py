import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import suture
from suture.base.errors import SutureError
from suture.estimators.recipes import RECIPES, recipe_named


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_predicts_new_patients_and_saves(name, clinic, tmp_path):
    model = suture.Classifier(**RECIPES[name].parameters, random_state=0)
    model.fit(clinic.table.drop(columns="died"), clinic.table["died"]).save(tmp_path / "model.suture")
    new = suture.simulate_clinic(600, seed=2).table
    risks = model.predict_proba(new)
    np.testing.assert_allclose(suture.load(tmp_path / "model.suture").predict_proba(new), risks)
    assert roc_auc_score(new["died"] == "yes", risks[:, 1]) > 0.55


def test_a_mistyped_recipe_is_named():
    with pytest.raises(SutureError, match="Did you mean 'hpm-mi'"):
        recipe_named("hpmmi")
