"""A patient's rows are told by their values, whatever the key is called, and with none."""

import numpy as np
import pandas as pd
import pytest
from support import SHARED, run, shared
from visits import KEYS, simulate_visits

import suture
from suture import Classifier, OpenQuestions
from suture.tables.patients import Patients
from suture.validation.cohort import CohortOptions, examine_cohort

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")


def saved(frame, folder):
    frame.to_csv(folder / "visits.csv", index=False)
    return folder / "visits.csv"


def are_together(patients, groups):
    return (pd.Series(np.asarray(groups)).groupby(np.asarray(patients)).nunique(dropna=False) == 1).all()


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("key", [*KEYS, None])
def test_no_patient_is_parted_whatever_the_key(key, shuffled, tmp_path):
    visits = simulate_visits(key, shuffled=shuffled)
    cohort = examine_cohort(saved(visits, tmp_path), CohortOptions("died"), suture.ReadOptions())
    assert are_together(visits.index, cohort.groups) and cohort.groups.notna().all()
    found = suture.evaluate(
        Classifier(estimator="naive-bayes"),
        visits.drop(columns="died"),
        visits["died"],
        repeats=1,
        baseline=False,
    )
    assert are_together(visits.index, found.trial.fold_of[0])


@pytest.mark.parametrize("key", ["hosp_no", "HastaNo", "name", "patient_id"])
def test_a_key_does_not_predict_and_a_coin_toss_validates_as_one(key, tmp_path):
    visits = simulate_visits(key, seed=1)
    result = suture.fit(saved(visits, tmp_path), "died", repeats=1)
    assert result.card.decisions.group == key
    assert key not in result.model.model_.inputs.schema.names
    assert result.evaluation.figures.loc["auc", "low"] < 0.55
    assert key in Classifier(estimator="logistic").fit(visits.drop(columns="died"), visits["died"]).carried_


def test_alike_neighbours_that_nothing_parts_are_asked_about(tmp_path):
    visits = simulate_visits(None, constants=False)
    printed = run("fit", saved(visits, tmp_path), "--target", "died", "-o", tmp_path / "out", expect=1)
    assert "no column tells the patients apart" in printed and "--group none" in printed
    with pytest.raises(OpenQuestions):
        suture.evaluate(Classifier(), visits.drop(columns="died"), visits["died"])
    assert "Logistic" in run("pool", tmp_path / "visits.csv", "--formula", "died ~ sbp", "--group", "none")


@pytest.mark.parametrize("key", ["HastaNo", None])
def test_pooling_counts_patients_and_not_visits(key):
    visits = simulate_visits(key).reset_index(drop=True)
    apart = suture.pool_formula(visits, "died ~ age", groups="none").table()["std_error"]
    for found in (
        suture.pool_formula(visits, "died ~ age"),
        suture.pool_table(visits, "died ~ age").estimates,
    ):
        assert found.table()["std_error"].to_numpy() == pytest.approx(np.sqrt(5) * apart, rel=0.12)


def test_a_key_on_each_patients_first_row_only_still_groups():
    visits = simulate_visits("dossier")
    visits.loc[visits.index.duplicated(), "dossier"] = None
    cohort = examine_cohort(visits.reset_index(drop=True), CohortOptions("died"), suture.ReadOptions())
    assert are_together(visits.index, cohort.groups) and cohort.groups.notna().all()


def test_a_baseline_measurement_is_no_key():
    visits = simulate_visits(None, patients=200)
    visits["grams"] = np.random.default_rng(0).normal(3_300, 500, 200).round().astype(int)[visits.index]
    assert "grams" in suture.read_table(visits.reset_index(drop=True)).decisions.predictors


def test_centres_with_traits_of_their_own_are_no_patients():
    table = suture.simulate_clinic(900, seed=4).table
    centre, rng = np.arange(900) // 30, np.random.default_rng(0)
    table = table.assign(unit=100 + 3 * centre, beds=rng.integers(90, 900, 30)[centre], teaching=centre % 2)
    assert not examine_cohort(table, CohortOptions("died"), suture.ReadOptions()).grouping.repeats


def test_diagnosis_codes_predict_however_many_they_are():
    rng, table = np.random.default_rng(0), suture.simulate_clinic(4_000).table.drop(columns="patient_id")
    codes = np.array([f"{'CEIJK'[at % 5]}{at // 50:02}.{at // 5 % 10}" for at in range(1_500)])
    table["icd10"] = rng.choice(codes, 4_000)
    decisions = suture.read_table(table).decisions
    assert "icd10" in decisions.predictors and decisions.group is None
    assert "icd10" not in suture.Imputer("mean").fit(table).carried_


def test_surnames_neither_predict_nor_show(tmp_path):
    surnames = KEYS["Soyad"](np.random.default_rng(0), 17)
    table = suture.simulate_clinic(18).table.assign(name_last=[*surnames, surnames[0]])
    assert "name_last" not in suture.read_table(table).decisions.predictors
    printed = run("profile", saved(table, tmp_path))
    assert not any(surname in printed for surname in surnames)


def test_patients_who_agree_by_chance_are_no_copies():
    use = "year,age,meno,size,grade,nodes,pgr,er,hormon,chemo"
    result = suture.fit(
        shared("data/rotterdam.csv"), "death", use=use, model=Classifier(estimator="logistic")
    )
    assert result.evaluation.trial.copies == 0


@pytest.mark.parametrize("path", sorted((SHARED / "data").glob("*.csv")), ids=lambda path: path.stem)
def test_no_real_table_of_one_row_a_patient_is_grouped(path):
    table = suture.read_table(path)
    assert table.decisions.group == ("patient_id" if path.stem == "opt_visits" else None)
    two_valued = [name for name in table.frame if table.frame[name].nunique() == 2]
    for target in two_valued[-2:] if path.stem != "opt_visits" else ():
        assert not Patients.of(table.frame.drop(columns=target), table.frame[target]).notices


def test_a_number_within_a_centre_is_found_or_can_be_named():
    visits = simulate_visits(None, shuffled=True, constants=False)
    visits = visits.assign(zentrum=visits.index // 15, lfd=visits.index % 15)
    for group in (None, "zentrum,lfd"):
        options = CohortOptions("died", group=group)
        cohort = examine_cohort(visits.reset_index(drop=True), options, suture.ReadOptions())
        assert are_together(visits.index, cohort.groups) and cohort.groups.nunique() == 120


def test_a_named_index_is_a_key():
    visits = simulate_visits(None, shuffled=True, constants=False).rename_axis("patient_id")
    assert are_together(visits.index, Patients.of(visits, None).numbers)
    assert Patients.of(visits, None).repeats and not Patients.of(visits, None, "none").repeats


@pytest.mark.parametrize(("patients", "visits"), [(7, 10), (12, 3), (20, 2)])
def test_a_key_is_found_among_few_patients(patients, visits):
    assert Patients.of(simulate_visits("HastaNo", patients=patients, visits=visits), None).key == "HastaNo"


def test_values_that_go_with_the_outcome_are_no_patients():
    table, rng = suture.simulate_clinic().table.drop(columns="patient_id"), np.random.default_rng(0)
    table["cigs"] = np.where(
        table["died"] == "no", rng.choice([0, 12, 20, 7, 15], 600), rng.integers(5, 40, 600)
    )
    assert not Patients.of(table.drop(columns="died"), table["died"]).repeats


def test_a_table_knows_its_patients_constant_columns_and_order_of_visits():
    frame = pd.DataFrame(
        {
            "patient_id": np.repeat(np.arange(101, 131), 3),
            "sex": np.repeat(["f", "m"] * 15, 3),
            "seen": pd.to_datetime(["2020-03-01", "2020-01-01", "2020-02-01"] * 30),
            "weight": np.arange(90) / 2 + 50,
            "height": [170.5, None, None] * 30,
        }
    )
    frame.loc[4, "sex"] = None
    table = suture.read_table(frame)
    patients = table.patients
    assert patients.key == "patient_id"
    assert patients.constant_columns(table.frame) == ["sex", "height"]
    assert patients.visits(table.frame).numbers.tolist() == [2, 0, 1] * 30
    undated = table.frame.drop(columns="seen")
    assert patients.visits(undated).questions
    assert patients.visits(undated, "rows").numbers.tolist() == [0, 1, 2] * 30
