"""The imputers that train a support vector machine or a network."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVR

from suture import Imputer


def curve(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, rows)
    shapes = {"x": x, "cube": x**3, "wave": np.sin(2 * x), "square": x**2}
    table = pd.DataFrame(shapes) + rng.normal(scale=0.02, size=(rows, 4))
    return table.assign(side=np.array(["left", "middle", "right"])[np.digitize(x, [-0.3, 0.3])])


@pytest.mark.parametrize("name", ["svm", "mlp", "nlpca"])
def test_a_curve_and_its_category_are_followed(name):
    imputer, new = Imputer(name, random_state=0).fit(curve(500, 0)), curve(200, 1)
    squares = imputer.transform(new.assign(square=np.nan))["square"]
    assert (squares - new["square"]).std() < 0.5 * new["square"].std()
    assert (imputer.transform(new.assign(side=None))["side"] == new["side"]).mean() > 0.85


def test_svm_fills_are_scikit_learns_regression_on_the_other_columns():
    table = curve(150, 0).drop(columns="side")
    inputs = (table - table.mean()) / table.std(ddof=0)
    target = inputs.pop("wave")
    expected = SVR(gamma=1 / 3).fit(inputs, target).predict(inputs) * table["wave"].std(ddof=0)
    fills = Imputer("svm").fit(table).transform(table.assign(wave=np.nan))["wave"]
    np.testing.assert_allclose(fills, expected + table["wave"].mean(), atol=0.01)
