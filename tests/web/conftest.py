import numpy as np
import pandas as pd
import pytest

import suture
from suture import ReadOptions, simulate_clinic


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    """Some names and levels look like markup, 70 stands for an unknown age, and paced hearts get no echo."""
    table = simulate_clinic(240, seed=1).table.rename(columns={"urea": "<script>alert(1)</script>"})
    table["smoking"] = table["smoking"].replace({"former": '<img src=x onerror="alert(1)"> $x_1$'})
    columns = tmp_path_factory.mktemp("labels") / "columns.toml"
    columns.write_text('[columns.sodium]\nlabel = "Serum sodium (mmol/L)"')
    rules = {"ejection_fraction": "rhythm = paced"}
    reading = ReadOptions(missing={"age": 70}, not_applicable=rules, columns=columns)
    stages, path = suture.Classifier(estimator="logistic"), tmp_path_factory.mktemp("fit") / "model.suture"
    suture.fit(table, "died", model=stages, threshold=0.3, folds=2, repeats=1, reading=reading).model.save(
        path
    )
    return path


@pytest.fixture
def ward_csv(tmp_path):
    table = simulate_clinic(12, seed=4).table.rename(columns={"urea": "<script>alert(1)</script>"})
    table.to_csv(tmp_path / "ward.csv", index=False, sep=";", decimal=",")
    return tmp_path / "ward.csv"


@pytest.fixture(scope="package")
def curves(tmp_path_factory):
    """A model of relapse at 1 and 3 years, with death as a competing event."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("curves") / "model.suture"
    table = pd.DataFrame({"age": rng.normal(60, 9, 200).round(), "size": rng.normal(30, 6, 200).round()})
    scales = [5 * np.exp((30 - table["size"]) / 8), 9 * np.exp((60 - table["age"]) / 10)]
    ends = np.array([*rng.exponential(scales), rng.uniform(2, 8, 200)])
    table = table.assign(
        years=ends.min(axis=0), status=np.array(["relapse", "dead", "well"])[ends.argmin(axis=0)]
    )
    follow_up = {"time": "years", "horizon": [1, 3], "event": "relapse", "competing": "dead"}
    suture.fit(table, "status", model="cox", threshold=0.3, folds=2, repeats=1, **follow_up).model.save(path)
    return path


@pytest.fixture(scope="package")
def by_kind():
    """Models of a number, and of grades whose names a browser would sort the other way."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(60, 9, 200).round(), "size": rng.normal(30, 6, 200).round()})
    score = (table["age"] - 60) / 9 + (table["size"] - 30) / 3 + rng.normal(size=200)
    grades = suture.Outcome.of(3 - np.digitize(score, [-2, 0, 2]), ordered=[3, 2, 1, 0])
    return {
        "number": suture.Regressor(estimator="ridge", random_state=0).fit(table, 7.4 + score / 20),
        "scale": suture.Classifier(estimator="logistic", random_state=0).fit(table, grades),
    }
