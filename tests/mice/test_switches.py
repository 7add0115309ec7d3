import numpy as np
import pandas as pd
import pytest

import suture
from suture.mice.chained.nesting import Groups, Nesting
from suture.mice.chained.switches import Switches


def switchers(seed, share=0.08):
    """Six visits of 200 patients, of whom a few change drug for good."""
    rng, patient, visit = (
        np.random.default_rng(seed),
        np.repeat(np.arange(200), 6),
        np.tile(np.arange(6), 200),
    )
    switch = np.where(rng.random(200) < share, rng.integers(1, 6, 200), 9)
    drug = (rng.integers(0, 2, 200)[patient] + (visit >= switch[patient])) % 2
    sbp = 140 - 10 * drug + rng.normal(0, 12, 200)[patient] + rng.normal(0, 3, 1200)
    return pd.DataFrame({"patient": patient + 1, "visit": visit + 1, "drug": drug, "sbp": sbp.round(1)})


def test_a_few_switches_give_the_effect_within_patients():
    truth, formula = switchers(0), "sbp ~ drug + (1 | patient)"
    table = truth.assign(drug=truth["drug"].mask(np.random.default_rng(1).random(1200) < 0.3))
    full, pooled = (
        suture.pool_formula(one, formula, draws=3, random_state=0).table() for one in (truth, table)
    )
    assert pooled["estimate"].iloc[-1] == pytest.approx(full["estimate"].iloc[-1], abs=0.8)


def test_a_path_is_drawn_with_its_exact_chance():
    count, moves = 4_000, np.array([[0.9, 0.1], [0.3, 0.7]])
    nesting = Nesting(Groups(np.repeat(np.arange(count), 3)), np.tile([2.0, 1, 0], count))
    switches = Switches(nesting, np.ones(3 * count), np.arange(0, 3 * count, 3), 2)
    first, evidence = np.array([0.8, 0.2]), np.array([1, 2.0])
    utilities = switches.utilities(
        np.log(first)[:, None].repeat(count, axis=1),
        np.log(moves)[..., None].repeat(3 * count, axis=2),
        np.log(evidence)[:, None].repeat(3 * count, axis=1),
        np.random.default_rng(0),
    )
    last, second, start = utilities.argmax(axis=0).reshape(-1, 3).T
    exact = (first * evidence)[:, None] * moves * evidence * moves[:, 1]
    assert last.all()
    assert np.bincount(2 * start + second) / count == pytest.approx(exact.ravel() / exact.sum(), abs=0.025)


def test_an_outcome_that_changes_in_one_patient_is_drawn_at_each_visit():
    table = switchers(0, share=0).drop(columns="sbp").rename(columns={"drug": "ok"})
    table.loc[:5, "ok"] = [0, 0, 0, 0, 0, 1]
    table["ok"] = table["ok"].mask((table["patient"] > 100) & (table["visit"] > 1))
    imputer = suture.MultipleImputer(formula="ok ~ visit + (1 | patient)", draws=3, random_state=0)
    assert any(one.groupby("patient")["ok"].nunique().iloc[1:].max() == 2 for one in imputer.impute(table))
