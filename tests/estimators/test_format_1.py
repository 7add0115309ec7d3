"""Models of format 1, fitted to a small simulated clinic, must open and predict alike in every release.

Never write these files again: a change that breaks them needs a new format number and a migration.
"""

import json
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import suture
import suture.estimators.loading
from suture.base.states import STATES

KEPT = Path(__file__).parent / "format_1"
RISKS = json.loads((KEPT / "risks.json").read_text())


@pytest.mark.parametrize("name", RISKS)
def test_a_kept_model_gives_its_recorded_risks(name):
    result = suture.predict(KEPT / f"{name}.suture", KEPT / "patients.csv", risk_only=True)
    np.testing.assert_allclose(result.risks.filter(regex="^risk").to_numpy().ravel(), RISKS[name], atol=1e-5)


def test_a_kept_imputer_gives_its_recorded_fill():
    filled = suture.load(KEPT / "lone-imputer.suture").transform(suture.read(KEPT / "patients.csv"))
    assert filled.loc[0, "creatinine"] == pytest.approx(1.0034877, abs=1e-5)


def test_no_stored_tag_or_field_is_renamed():
    stored = json.loads((KEPT / "fields.json").read_text())
    del stored["notice"]  # It had a tag, but no model held one.
    stored["classifier"] = set(stored["classifier"]) - {"classes", "event"}  # The migration moves these.
    stored["card"] = set(stored["card"]) - {"target", "levels", "event", "time", "horizon", "competing"}
    for tag, names in stored.items():
        assert set(names) <= {field.name for field in fields(STATES[tag])}, tag


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("default", "binary", "the risk that 'died' is 'yes'"),
        ("follow-up", "survival", "the risk that 'status' is 'died' by 3 (years)"),
        ("from-python", "binary", "the risk that the outcome is 'yes'"),
        ("three-classes", "multiclass", "the class of"),
    ],
)
def test_a_kept_model_gains_its_kind_of_outcome_and_saves_with_it(name, kind, words, tmp_path):
    model = suture.load(KEPT / f"{name}.suture")
    model.save(tmp_path / "again.suture")
    again = suture.load(tmp_path / "again.suture").model_
    assert again.kind == model.model_.kind and again.kind.name == kind
    assert again.kind.describe().startswith(words)
    assert again.card is None or again.card.kind == again.kind
