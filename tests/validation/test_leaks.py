import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import run, shared

from suture.base.errors import SutureError
from suture.outcomes import Outcome
from suture.tables.settings.options import ReadOptions
from suture.validation.cohort import CohortOptions, read_cohort
from suture.validation.leaks import Sign, find_leaks, names


def patients(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.35
    frame = pd.DataFrame({"age": rng.normal(60 + 5 * y, 10).round(), "marker": rng.normal(y, 1), "y": y * 1})
    return frame, y, rng


def cohort(frame, reading=None, **options):
    return read_cohort(frame, CohortOptions("y", **options), reading)


def with_slips(values, count):
    return np.concatenate([1 - values[:count], values[count:]])


DETERMINING = {
    "recoded": lambda y, rng: np.where(y, "b", "a"),
    "recoded with slips": lambda y, rng: with_slips(y * 1, 2),
    "recoded where recorded": lambda y, rng: np.where(rng.random(len(y)) < 0.4, np.nan, y),
    "cause in words": lambda y, rng: np.where(y, rng.choice(list("abcdef"), len(y)), "none"),
    "cause in scattered codes": lambda y, rng: np.where(
        y, rng.choice([1, 3, 5], len(y)), 2 + 2 * (rng.random(len(y)) < 0.5)
    ),
    "filled for one class": lambda y, rng: np.where(y, rng.normal(size=len(y)), np.nan),
    "filled for most of one class": lambda y, rng: np.where(
        y & (rng.random(len(y)) < 0.85), rng.normal(size=len(y)), np.nan
    ),
    "defining score": lambda y, rng: rng.random(len(y)) + y,
    "both ends of a range": lambda y, rng: (rng.random(len(y)) + y) * rng.choice([-1, 1], len(y)),
}


@pytest.mark.parametrize("kind", DETERMINING)
def test_a_column_that_determines_the_outcome_is_left_out_and_named(kind):
    frame, y, rng = patients()
    found = cohort(frame.assign(x=DETERMINING[kind](y, rng)))
    assert found.decisions.predictors == ["age", "marker"]
    assert "--keep x brings it back" in found.notices[0].text


def test_keep_brings_a_leak_back_with_a_warning_but_use_does_not():
    frame, y, rng = patients()
    frame["x"] = DETERMINING["filled for one class"](y, rng)
    kept = cohort(frame, ReadOptions(keep="x"))
    assert "x" in kept.decisions.predictors
    assert "kept as asked" in kept.notices[0].text
    assert cohort(frame, use=["age,x"]).decisions.predictors == ["age"]
    with pytest.raises(SutureError, match=r"no column left.*--keep x"):
        cohort(frame, use=["x"])


@pytest.mark.parametrize("rows", [16, 30, 60, 120, 500])
def test_strong_honest_markers_survive_tables_of_any_size(rows):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = np.arange(rows) % (2 if seed % 2 else 5) == 0
        markers = pd.DataFrame(rng.normal(2.77 * y[:, None], 1, (rows, 10))).add_prefix("m")  # AUC 0.975
        assert not find_leaks(markers, pd.Series(y, name="y")).left_out


def test_a_small_table_needs_a_telling_name_to_lose_a_column():
    frame, y, _ = patients(30)
    found = cohort(frame.assign(test=y * 1, vital=np.where(y, "Dead", "Alive"))).leaks
    assert found.left_out == {"vital": Sign.VALUE}
    assert found.suspects == {"test": Sign.NEARLY}


def test_a_cause_of_death_is_left_out_although_half_of_the_deaths_lack_it():
    frame, y, rng = patients()
    cause = np.where(y & (rng.random(400) < 0.5), rng.choice(["a", "b"], 400), None)
    found = cohort(frame.assign(cause_of_death=cause, scan=cause)).leaks
    assert (found.left_out, found.suspects) == ({"cause_of_death": Sign.FILLED}, {"scan": Sign.BLANKS})


def test_death_by_another_day_is_left_out_but_a_sign_of_one_class_is_not():
    frame, y, rng = patients()
    early, ever = y & (rng.random(400) < 0.4), y | (rng.random(400) < 0.5)
    found = cohort(frame.assign(icu_death=early, died_ever=ever, discharge=early, sibling_death=early)).leaks
    assert found.left_out == {"icu_death": Sign.PART, "died_ever": Sign.PART}


def test_more_visits_of_the_same_patients_prove_nothing():
    frame, y, rng = patients(20)
    frame = frame.assign(patient_id=range(20), height=150 + 20 * y + rng.integers(0, 20, 20))
    visits = frame.loc[frame.index.repeat(20)].assign(marker=rng.normal(size=400))
    assert "height" in cohort(visits).decisions.predictors


@pytest.mark.parametrize("event", [(), ("I", "III"), ("IV",)])
def test_a_score_that_defines_several_classes_is_left_out_however_they_are_merged(event):
    frame, _, rng = patients()
    score = rng.uniform(0, 4, len(frame))
    frame = frame.assign(score=score, y=np.array(["I", "II", "III", "IV"])[score.astype(int)])
    assert cohort(frame, event=event).leaks.left_out == {"score": Sign.VALUE}


def test_one_class_of_several_is_left_out_only_under_a_telling_name():
    frame, _, rng = patients()
    y = rng.integers(0, 4, len(frame))
    found = cohort(frame.assign(y=y, sign=(y == 1) * 1, died=(y >= 2) * 1)).leaks
    assert (found.left_out, found.suspects) == ({"died": Sign.PART}, {"sign": Sign.NEARLY})


def test_with_a_horizon_every_form_of_the_follow_up_is_left_out():
    frame, _, rng = patients(800)
    ending, closing = rng.exponential(1500, 800), rng.uniform(300, 2000, 800)
    y = np.where(ending < closing, rng.choice([1, 1, 2], 800), 0)
    t = np.minimum(ending, closing).round()
    leaks = {
        "copy": np.array(["a", "b", "c"])[y],
        "cause": np.where(y == 1, rng.choice(["x", "z"], 800), None),
        "in_months": (t / 30.4).round(),
        "cut_short": np.minimum(t, 400) / 7,
        "other_endpoint": np.where(rng.random(800) < 0.4, (t * rng.random(800)).round(), t),
        "early": ((y == 1) & (t < 90)) * 1,
        "hospital_death": ((y == 1) & (rng.random(800) < 0.3)) * 1,
    }
    frame = frame.assign(y=y, t=t, enrolled=2000 - closing, **leaks)
    found = cohort(frame, event=["1"], competing=["2"], time="t", horizon=700)
    assert found.decisions.predictors == ["age", "marker", "enrolled"]


def test_suspects_head_the_notices_and_still_predict():
    frame, y, rng = patients()
    late = np.where(rng.random(400) < np.where(y, 0.4, 0.01), np.nan, rng.normal(size=400))
    found = cohort(frame.assign(id=range(400), fu_days=rng.integers(1, 900, 400), day_3=late))
    assert found.leaks.suspects == {"fu_days": Sign.MAYBE_FOLLOW_UP, "day_3": Sign.BLANKS}
    assert {"fu_days", "day_3"} <= set(found.decisions.predictors)
    assert [notice.doubtful for notice in found.notices[:4]] == [True] * 4
    assert "Only you know" in found.notices[3].text


@pytest.mark.parametrize(
    "name", ["time", "OS_MONTHS", "FollowUp (days)", "days_to_relapse", "Length of stay"]
)
def test_names_of_follow_up(name):
    assert names.names_follow_up(name)


@pytest.mark.parametrize(
    "name",
    ["prothrombin_time", "EF-TTE", "family_history_sudden_death", "nipple discharge", "smoking_status"],
)
def test_honest_names(name):
    assert not names.names_follow_up(name)
    assert not names.names_outcomes(name, [])


def ordered_after_the_diagnosis(classes):
    frame, _, rng = patients(500)
    y = rng.integers(0, classes, 500)
    chances = {f"test {n}": np.where(y == 1, 0.75, 0.1) for n in range(5)} | {"sodium": 0.8}
    tests = {
        name: np.where(rng.random(500) < p, rng.normal(140, 3, 500), np.nan) for name, p in chances.items()
    }
    return frame.assign(y=y, **tests)


@pytest.mark.parametrize("classes", [2, 4])
def test_gaps_that_separate_the_classes_stop_the_run_until_dropped_or_accepted(classes):
    frame = ordered_after_the_diagnosis(classes)
    with pytest.raises(SutureError, match="--accept-gaps") as stop:
        cohort(frame)
    flag = shlex.split(str(stop.value.questions[0].settings[0]))
    assert flag[0] == "--drop"
    assert "sodium" not in flag[1]
    assert cohort(frame, drop=flag[1:]).leaks.gaps_alone.auc.value < 0.85
    assert "gaps alone" in cohort(frame, accept_gaps=True).notices[0].text


def test_many_random_gaps_stop_nothing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 150))).mask(rng.random((100, 150)) < 0.3).add_prefix("x")
    found = find_leaks(frame, pd.Series(np.arange(100) % 2, name="y"))
    assert not found.left_out
    assert not found.suspects
    assert found.gaps_alone.auc.value < 0.7


def test_use_asks_for_a_date():
    frame, _, _ = patients()
    frame["seen"] = pd.date_range("2020-01-01", periods=400).strftime("%Y-%m-%d")
    assert "seen" not in cohort(frame).decisions.predictors
    assert cohort(frame, use=["seen", "age"]).decisions.predictors == ["age", "seen"]


def test_a_predictor_that_cannot_be_modelled_is_named():
    frame, _, _ = patients()
    frame = frame.assign(
        y=frame["y"].mask(frame.index < 50), pilot=frame["age"].mask(frame.index >= 50) + 0.5
    )
    found = cohort(frame)
    assert found.decisions.carried["pilot"] == "empty"
    assert any("'pilot' cannot be modelled" in notice.text for notice in found.notices)


def test_fit_stops_on_the_meningitis_table_and_writes_nothing(tmp_path):
    said = run("fit", shared("files/raw/abm.dta"), "--target", "abm", "-o", tmp_path / "out", expect=1)
    assert "--drop compns," in said
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("table", "target", "left_out"),
    [
        ("wdbc", "diagnosis", []),
        ("dermatology", "class", []),
        ("flchain", "death", ["futime", "chapter"]),
        ("heart_failure", "death_event", ["time"]),
        ("autism_child", "class_asd", ["result"]),
    ],
)
def test_real_tables_lose_only_their_leaks(table, target, left_out):
    assert list(read_cohort(shared(f"data/{table}.csv"), CohortOptions(target)).leaks.left_out) == left_out


def followed(rows=400, seed=0):
    """Patients who die at a steady rate, or are alive when the study closes."""
    frame, _, rng = patients(rows, seed)
    ending, closing = rng.exponential(2500, rows), rng.uniform(700, 1500, rows)
    return frame.assign(y=(ending < closing) * 1), np.minimum(ending, closing).round(), rng


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["time", "years", "futime", "OS_MONTHS", "Follow-up (days)", "days_to_y", "time_5y", "survtime"]
)
def test_a_follow_up_time_is_left_out_and_heads_the_notices(name):
    frame, time, rng = followed()
    found = cohort(frame.assign(status=rng.integers(0, 2, 400), **{name: time}))
    assert found.leaks.left_out == {name: Sign.FOLLOW_UP}
    assert re.search(f'were followed.*--time "?{re.escape(name)}', found.notices[0].text)
    assert re.search("is a follow-up time.*--keep", found.notices[1].text)
    kept = cohort(frame.assign(**{name: time}), ReadOptions(keep=[name]))
    assert name in kept.decisions.predictors
    assert "kept as asked" in kept.notices[1].text


def test_a_follow_up_time_takes_its_copies_with_it():
    frame, time, _ = followed()
    found = cohort(frame.assign(capped=np.minimum(time, 1000), fu_days=time, t=(time / 30.4).round(1)))
    assert found.leaks.left_out == {"capped": Sign.TIME, "fu_days": Sign.FOLLOW_UP, "t": Sign.TIME}


def test_a_follow_up_time_is_found_however_the_outcome_is_put():
    frame, time, rng = followed()
    died = frame["y"]
    causes = (died * rng.integers(1, 4, 400)).rename("cause")
    for target in (causes, (1 - died).rename("survived"), died.map({0: "censored", 1: "dead"})):
        assert find_leaks(pd.DataFrame({"time": time}), target).left_out == {"time": Sign.FOLLOW_UP}


@pytest.mark.parametrize(
    "name",
    [
        "time_since_diagnosis",
        "symptom_duration",
        "prothrombin_time",
        "exercise_time",
        "time_to_treatment",
        "length_of_stay",
        "follow_up_weight",
        "5-FU days",
    ],
)
def test_a_duration_of_something_else_predicts_whatever_its_values(name):
    frame, time, _ = followed()
    assert name in cohort(frame.assign(**{name: time})).decisions.predictors


UNLIKE_FOLLOW_UP = {
    "unrelated": lambda y, rng: rng.exponential(100, len(y)),
    "a little shorter": lambda y, rng: rng.exponential(100 - 40 * y),
    "longer with the event": lambda y, rng: rng.exponential(20 + 100 * y),
    "on a treadmill": lambda y, rng: rng.normal(9.5 - 3.5 * y, 2.5).clip(0.5),
    "of gestation": lambda y, rng: rng.normal(36 - 6 * y, 3).round(),
}


@pytest.mark.parametrize("kind", UNLIKE_FOLLOW_UP)
def test_a_bare_time_that_is_unlike_follow_up_is_only_a_suspect(kind):
    for seed in range(5):
        frame, y, rng = patients(seed=seed)
        found = find_leaks(pd.DataFrame({"time": UNLIKE_FOLLOW_UP[kind](y, rng)}), frame["y"])
        assert (found.left_out, found.suspects) == ({}, {"time": Sign.MAYBE_FOLLOW_UP})


def test_the_music_cohort_loses_its_follow_up_without_a_flag():
    found = read_cohort(shared("files/raw/music_subject-info.csv"), CohortOptions("Cause of death"))
    assert {"Follow-up period from enrollment (days)", "days_4years"} <= found.leaks.left_out.keys()
    assert not found.leaks.suspects


def test_tiny_ragged_tables_of_noise_lose_nothing():
    rng = np.random.default_rng(0)
    for attempt in range(100):
        rows = int(rng.integers(3, 40))
        noise = {
            "a": rng.integers(0, 3, rows),
            "time": rng.normal(size=rows),
            "death": rng.choice(["x", "z"], rows),
            "empty": np.nan,
        }
        frame = pd.DataFrame(noise).mask(rng.random((rows, 4)) < rng.random())
        y = pd.Series([0, 1, *rng.choice([0, 1, 2, np.nan], rows - 2)], name="y")
        timing = {"time": rng.integers(9, 20, rows), "horizon": 9, "censored": set(y.dropna()) - {1}}
        censored = Outcome.of(y, event=1, **timing) if attempt % 2 else None
        groups = pd.Series(rng.integers(0, 3, rows)) if attempt % 3 else None
        assert not find_leaks(frame, y, censored, groups).left_out
