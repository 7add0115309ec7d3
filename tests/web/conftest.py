import pytest

import suture
from suture import ReadOptions, simulate_clinic


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    """Some names and levels look like markup, 70 stands for an unknown age, and paced hearts get no echo."""
    table = simulate_clinic(240, seed=1).table.rename(columns={"urea": "<script>alert(1)</script>"})
    table["smoking"] = table["smoking"].replace({"former": '<img src=x onerror="alert(1)"> $x_1$'})
    reading = ReadOptions(missing={"age": 70}, not_applicable={"ejection_fraction": "rhythm = paced"})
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
