"""Patient numbers that start again in each centre are asked about. One patient's eyes or periods are not."""

import numpy as np
import pandas as pd
import pytest

import suture
from suture import OpenQuestions
from suture.mice.pooling.grouping import patients_in
from suture.tables.formula.parsing import parse_formula
from suture.tables.patients import Patients
from suture.tasks.impute.multiple import impute_draws

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")


def trial(part="centre", *, strangers=True, traits=False, visits=3, parts=3, patients=30, seed=0):
    """Each number in each ``part``, where it names either ``strangers`` or one patient."""
    rng = np.random.default_rng(seed)
    own, number, visit = np.indices((parts, patients, visits)).reshape(3, -1)
    unit, units = own * patients + number, parts * patients
    person = unit if strangers else number
    y = rng.normal(size=units)[person] + 0.5 * rng.normal(size=units)[unit] + 0.7 * rng.normal(size=len(unit))
    frame = pd.DataFrame({"patient": number + 1, part: own + 1, "arm": number % 2, "visit": visit, "y": y})
    if traits:
        frame["sex"], frame["age"] = (
            rng.choice(["F", "M"], units)[person],
            rng.integers(30, 80, units)[person],
        )
    return frame


def advised(frame):
    return [one.settings[0].value for one in Patients.of(frame, None).notices if one.is_open]


@pytest.mark.parametrize("part", ["centre", "Zentrum"])
@pytest.mark.parametrize("traits", [False, True])
def test_strangers_who_share_a_number_are_asked_about(part, traits):
    assert advised(trial(part, traits=traits).sample(frac=1, random_state=0)) == [f"{part},patient"]


def test_sex_and_age_show_it_without_a_visit_column():
    for visits in (1, 3):
        assert advised(trial(traits=True, visits=visits).drop(columns="visit")) == ["centre,patient"]


@pytest.mark.parametrize("part", ["eye", "Auge", "site"])
@pytest.mark.parametrize("traits", [False, True])
def test_parts_of_one_patient_are_not(part, traits):
    assert not advised(trial(part, strangers=False, traits=traits))


def test_patients_who_move_are_not():
    frame = trial(strangers=False)
    assert not advised(frame.assign(visit=frame["visit"] + 3 * frame["centre"], y=np.arange(len(frame)) % 7))


@pytest.mark.parametrize(
    "task",
    [
        lambda frame, _: suture.impute(frame),
        lambda frame, folder: impute_draws(frame, folder / "long.csv", draws=2),
        lambda frame, _: suture.pool_table(frame, "y ~ arm"),
        lambda frame, _: suture.pool_table(frame, "y ~ arm + (1 | patient)"),
        lambda frame, _: suture.pool_table(frame, "y ~ arm", group="centre"),
        lambda frame, _: suture.fit(frame, "arm"),
        lambda frame, _: suture.fit(frame, "arm", visit="visit", landmark=1),
        lambda frame, _: suture.Imputer().fit(frame),
        lambda frame, _: suture.MultipleImputer(formula="y ~ arm + (1 | patient)").impute(frame),
        lambda frame, _: suture.Classifier().fit(frame.drop(columns="arm"), frame["arm"]),
    ],
)
def test_every_task_stops_with_the_one_question(task, tmp_path):
    with pytest.raises(OpenQuestions, match=r"\(1 \| centre/patient\).*--group centre,patient") as stop:
        task(trial(traits=True), tmp_path)
    assert [one.code for one in stop.value.questions] == ["restarted-key"]


@pytest.mark.parametrize(
    ("effect", "groups", "count"),
    [("", "centre,patient", 90), ("+ (1 | patient)", "patient", 30), ("+ (1 | centre/patient)", None, 90)],
)
def test_either_answer_settles_it(effect, groups, count):
    found = patients_in(trial(), parse_formula(f"y ~ arm {effect}"), groups)
    assert not found.notices and len(set(found.numbers)) == count


def test_a_random_effect_may_not_merge_declared_patients():
    with pytest.raises(suture.SutureError, match="would merge patients"):
        patients_in(trial(), parse_formula("y ~ arm + (1 | patient)"), "centre,patient")


@pytest.mark.parametrize(("group", "is_said"), [("patient", True), ("centre,patient", False)])
def test_the_number_is_said_to_name_the_patient_only_where_it_does(group, is_said):
    notices = suture.pool_table(trial(), "y ~ arm", group=group).notices
    assert any(one.code == "patient-key" for one in notices) == is_said
