"""Somebody who holds a default model tries to read a patient out of it, and fails."""

import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

import suture
from suture import Classifier, Imputer, SutureError, SutureWarning
from suture.engines.coding import fit_coding
from suture.engines.normal import NormalModel, fit_normal
from suture.tables.matrix.encoding import encode, infer_schema

NUMBERS = ["age", "bmi", "sodium", "haemoglobin", "urea"]
LONE = 17


def ward(visits=1, **columns):
    table = suture.simulate_clinic(300, seed=5).complete[["patient_id", *NUMBERS, "diabetes", "died"]]
    table = table.assign(**{name: make(table, table.index == LONE) for name, make in columns.items()})
    rows = table.loc[table.index.repeat(visits)]
    return rows.assign(urea=rows["urea"] + np.arange(len(rows)) % visits / 10)


def covariance_of(normal):
    """The stored covariance with its shrinkage undone, which its diagonal of ones gives away."""
    covariance = normal.distribution.covariance
    return covariance - np.diag(np.diag(covariance))


def best_recovery(model, table):
    """How closely any row of the covariance, or difference of two, follows the lone patient's record."""
    schema, normal = model.inputs.schema, model.normal
    record = normal.coding.expand(encode(table.loc[[LONE]], schema, warn=False)).mean(0)
    wanted = normal.coding.starts[[schema.names.index(name) for name in NUMBERS]]
    others = np.setdiff1d(np.arange(normal.coding.width), wanted)
    rows = (covariance_of(normal) * normal.coding.scale[:, None])[np.ix_(others, wanted)]
    guesses = [*rows, *(first - second for first in rows for second in rows)]
    truth = record[wanted] / np.linalg.norm(record[wanted])
    return max(abs(guess @ truth) / np.linalg.norm(guess) for guess in guesses if np.abs(guess).max() > 1e-9)


MARKS = {
    "level": lambda table, lone: np.where(lone, "positive", "negative"),
    "third level": lambda table, lone: np.where(
        lone, "Atlantis", np.where(table.index % 2, "north", "south")
    ),
    "dose": lambda table, lone: np.where(lone, 412.5, 0.0),
    "all but a copy": lambda table, lone: np.where((table["diabetes"] == "yes") ^ lone, "yes", "no"),
}


@pytest.mark.parametrize("mark", MARKS)
def test_a_lone_patients_record_is_not_in_the_covariance(mark, tmp_path):
    table = ward(mark=MARKS[mark])
    suture.fit(table, "died", repeats=1).model.save(tmp_path / "model.suture")
    assert best_recovery(suture.load(tmp_path / "model.suture").model_, table) < 0.99


@pytest.mark.parametrize("mark", MARKS)
def test_the_attack_works_on_an_unprotected_covariance(mark):
    table = ward(mark=MARKS[mark])
    schema = infer_schema(table[[*NUMBERS, "diabetes", "mark"]], table.columns)[0]
    coding = fit_coding(values := encode(table, schema), schema, "compressed")
    normal = NormalModel(coding, fit_normal(coding.expand(values), 0.05))
    model = SimpleNamespace(inputs=SimpleNamespace(schema=schema), normal=normal)
    assert best_recovery(model, table) > 0.9999


def test_nor_is_the_mean_record_of_three():
    table = ward(
        mark=lambda table, _: np.where((table["diabetes"] == "yes") ^ (table.index < 3), "yes", "no")
    )
    normal = Classifier(random_state=0).fit(table.drop(columns="died"), table["died"]).model_.normal
    diabetes, mark = (covariance_of(normal) * normal.coding.scale[:, None])[-2:, : len(NUMBERS)]
    assert diabetes == pytest.approx(mark, abs=1e-9)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize("visits", [1, 6])
def test_no_rare_level_value_or_extreme_is_saved(visits, tmp_path):
    table = ward(
        visits,
        born=MARKS["third level"],
        hiv=MARKS["level"],
        dose=MARKS["dose"],
        titre=lambda table, lone: np.where(lone, 731.25, np.nan),
        age=lambda table, lone: table["age"].mask(lone, 107),
    )
    model = suture.fit(table, "died", tmp_path, repeats=1).model.model_
    state = contents(tmp_path / "model.suture")["state.json"].decode()
    assert not any(text in state for text in ("Atlantis", "positive", "412.5", "731.25", "107.0"))
    age, coding = model.inputs.schema[0], model.normal.coding
    assert age.high == table.groupby("patient_id")["age"].max().nlargest(5).min()
    assert coding.unscale(coding.high[None] - 1)[0, 0] == pytest.approx(age.high)


def test_no_leaf_describes_one_patients_visits():
    table = ward(visits=6).reset_index(drop=True)
    model = Classifier(random_state=0).fit(table.drop(columns="died"), table["died"]).model_
    ensemble = model.chain.predictor
    features = ensemble.inputs.expand(encode(table, model.inputs.schema))
    for trees in (ensemble.forest.trees, ensemble.boosted.trees):
        for root in trees.roots[::10]:
            nodes = np.full(len(table), root)
            while (splits := trees.feature[nodes] >= 0).any():
                at = nodes[splits]
                nodes[splits] = trees.child[at] + (
                    features[splits, trees.feature[at]].astype("f") > trees.threshold[at]
                )
            assert table.groupby(nodes)["patient_id"].nunique().min() >= 5


def test_a_saved_imputer_names_no_rare_level_and_no_far_extreme(tmp_path):
    table = ward(born=MARKS["third level"], dose=MARKS["dose"], age=lambda t, lone: t["age"].mask(lone, 187))
    imputer = Imputer(random_state=0).fit(table)
    imputer.save(tmp_path / "imputer.suture")
    state = contents(tmp_path / "imputer.suture")["state.json"].decode()
    assert not any(text in state for text in ("Atlantis", "412.5", "187.0"))
    assert imputer.transform(table).equals(table)


def test_an_imputer_that_needs_a_lone_value_fills_but_is_not_saved(tmp_path):
    table = ward(titre=lambda table, lone: np.where(lone, 731.25, np.nan))
    imputer = Imputer(random_state=0).fit(table)
    assert imputer.transform(table)["titre"].notna().all()
    with pytest.raises(SutureError, match="Under five patients inform 'titre'"):
        imputer.save(tmp_path / "imputer.suture")
    with pytest.warns(SutureWarning, match="Guard the saved imputer"):
        Imputer(random_state=0).fit(table[NUMBERS][:30]).save(tmp_path / "imputer.suture")
