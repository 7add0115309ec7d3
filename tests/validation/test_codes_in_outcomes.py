"""Cells that are no grade, number or weight must not be taken for one, nor a worst grade for a gap."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import suture
from suture import Outcome, ReadOptions, SutureError
from suture.base.questions import OpenQuestions
from suture.tables.settings.columns_file import write_columns_file
from suture.tasks.pool.words import coefficient_table
from suture.validation.cohort import CohortOptions, read_cohort
from suture.validation.leaks import find_leaks

ROWS = 120
RNG = np.random.default_rng(0)
AGE, PRESSURE = RNG.normal(60, 9, ROWS).round(1), RNG.normal(130, 9, ROWS).round(1)
WEIGHTS = RNG.uniform(0.5, 3, ROWS).round(2)
HEALTH = {1: "Excellent", 2: "Good", 3: "Fair", 4: "Poor"}
GRADES = tuple(HEALTH.values())


def table(**columns):
    return pd.DataFrame({"age": AGE} | columns)


def cohort(source, weights=None, **reading):
    return read_cohort(source, CohortOptions("y", weights=weights), ReadOptions(**reading))


def labelled(folder, labels, suffix="sav"):
    frame, path = table(y=np.resize(list(labels), ROWS)), folder / f"t.{suffix}"
    if suffix == "sav":
        pyreadstat.write_sav(
            frame, path, variable_value_labels={"y": labels}, variable_measure={"y": "ordinal"}
        )
    else:
        pyreadstat.write_dta(frame, path, variable_value_labels={"y": labels})
    return path


@pytest.mark.parametrize(
    "extra",
    [
        {8: "Don’t know/Not sure", 9: "Refused"},
        {5: "Unable to assess"},
        {9: "Unknown"},
        {9: "Missing"},
        {-1: "Item not applicable", 7: "7. Prefer not to say"},
    ],
)
def test_a_label_that_is_no_answer_is_a_gap_in_a_scale(tmp_path, extra):
    labels = HEALTH | extra
    codes = np.resize(list(labels), ROWS)
    right = np.where(np.isin(codes, list(extra)), -1, codes - 1).tolist()
    spss, stata = cohort(labelled(tmp_path, labels)), cohort(labelled(tmp_path, labels, "dta"), ordered="y")
    factor = cohort(table(y=pd.Categorical([labels[one] for one in codes], [*labels.values()], ordered=True)))
    write_columns_file(spss.table.decisions, filed := tmp_path / "c.toml")
    for found in (spss, stata, factor, cohort(tmp_path / "t.sav", columns=filed)):
        assert found.outcome.classes == GRADES and found.outcome.labels.tolist() == right
    for later in (codes, [labels[one] for one in codes]):
        assert suture.read(table(y=later), decisions=spss.table.decisions)["y"].count() == ROWS - right.count(
            -1
        )
    assert cohort(tmp_path / "t.dta", numbers="y").outcome.known.sum() == ROWS - right.count(-1)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Agree", 2: "Not sure", 3: "Disagree"},
        {1: "Improved", 2: "Stable", 3: "Declined"},
        {1: "Complete", 2: "Partial", 3: "No response"},
        {-1: "Dead", 0: "Unable to walk", 1: "Aided", 2: "Alone"},
    ],
)
def test_a_grade_that_sounds_like_no_answer_stays(tmp_path, labels):
    outcome = cohort(labelled(tmp_path, labels)).outcome
    assert outcome.kind.is_ordered and outcome.classes == tuple(labels.values())


@pytest.mark.parametrize("extra", [{5: "Other"}, {9: "Vet ikke"}])
def test_a_doubtful_level_is_ranked_only_on_request(tmp_path, extra):
    path, (level,) = labelled(tmp_path, HEALTH | extra), extra.values()
    assert cohort(path).outcome.kind.name == "multiclass"
    with pytest.raises(SutureError, match=f"lacks '{level}'"):
        cohort(path, ordered="y")
    assert cohort(path, missing={"y": level}).outcome.classes == GRADES
    assert cohort(path, not_missing={"y": [*extra]}).outcome.classes == (*GRADES, level)
    assert cohort(path, ordered={"y": [level, *GRADES]}).outcome.classes == (level, *GRADES)


def test_a_later_file_s_unknown_is_a_gap_in_a_scale():
    decisions = suture.read_table(
        table(y=np.resize(GRADES, ROWS)), ReadOptions(ordered={"y": GRADES})
    ).decisions
    later = suture.read_table(pd.DataFrame({"y": ["Fair", "unknown", "Not assessed"]}), decisions=decisions)
    assert later.frame["y"].isna().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("scale", "code", "rows"), [(1, 99, 6), (1, 999, 1), (9000, 999999, 4), (1, 9998, 3)]
)
def test_a_missing_code_among_weights_is_asked_about(scale, code, rows):
    weights = np.r_[[code] * rows, scale * WEIGHTS[rows:]]
    frame = table(y=PRESSURE, w=weights)
    with pytest.raises(OpenQuestions, match=f"w != {code}"):
        cohort(frame, "w")
    kept = cohort(frame, "w", not_missing={"w": code}).outcome.case_weights
    assert kept == pytest.approx(weights / weights.mean())
    rest = cohort(frame, "w", where=f"w != {code}").outcome.case_weights
    assert rest == pytest.approx(WEIGHTS[rows:] / WEIGHTS[rows:].mean())


def test_a_weight_among_others_is_asked_about_only_if_it_is_labelled_missing(tmp_path):
    frame = table(y=PRESSURE, w=np.r_[99, 99, 50 * WEIGHTS[2:]])
    assert cohort(frame, "w").outcome.known.all()
    pyreadstat.write_sav(frame, path := tmp_path / "t.sav", variable_value_labels={"w": {99: "Missing"}})
    with pytest.raises(OpenQuestions, match="missing code in 2 rows"):
        suture.pool_table(path, "y ~ age", weights="w")


@pytest.mark.parametrize(("cell", "code"), [("<110", "bound"), ("died", "unread")])
def test_a_limit_or_word_in_an_outcome_stops_however_its_kind_was_chosen(tmp_path, cell, code):
    frame, numbers = table(y=[cell] * 6 + [*PRESSURE[6:].astype(str)]), ReadOptions(numbers="y")
    for run in (
        lambda: suture.fit(frame, target="y", model=suture.Regressor(estimator="ridge")),
        lambda: suture.fit(frame, target="y", reading=numbers),
        lambda: suture.pool_table(frame, "y ~ age"),
        lambda: suture.pool_table(frame, "log(y) ~ age", reading=numbers),
        lambda: suture.impute_draws(frame, tmp_path / "long.csv", formula="y ~ age", reading=numbers),
    ):
        with pytest.raises(OpenQuestions) as stop:
            run()
        assert [one.code for one in stop.value.questions] == [code] and "numbers" not in str(stop.value)
    settled = suture.pool_table(frame, "y ~ age", reading=ReadOptions(recode={"y": {cell: 105}}))
    slope = np.polyfit(AGE, np.r_[[105] * 6, PRESSURE[6:]], 1)[0]
    assert settled.estimates.table()["estimate"]["age"] == pytest.approx(slope)


@pytest.mark.parametrize(("name", "lowest", "rows"), [("free_days", 2, 30), ("score", 0, 3)])
def test_minus_one_in_an_outcome_may_be_its_worst_value(name, lowest, rows):
    frame = table(**{name: np.r_[[-1] * rows, np.resize(np.arange(lowest, 12), ROWS - rows)]})
    for kind in ({}, {"ordered": name}):
        with pytest.raises(OpenQuestions, match=f"{name}.* {rows} rows"):
            read_cohort(frame, CohortOptions(name), ReadOptions(**kind or {"numbers": name}))
        with pytest.raises(OpenQuestions, match=f"{name}.* {rows} rows"):
            suture.pool_table(frame, f"{name} ~ age", reading=ReadOptions(**kind))
    for answer, known in (("not_missing", ROWS), ("missing", ROWS - rows)):
        reading = ReadOptions(ordered=name, **{answer: {name: -1}})
        assert read_cohort(frame, CohortOptions(name), reading).outcome.known.sum() == known


def test_a_rare_minus_one_far_below_a_measurement_is_a_gap():
    assert cohort(table(y=np.r_[-1, -1, PRESSURE[2:]])).outcome.known.sum() == ROWS - 2


@pytest.mark.parametrize(("form", "advice"), [("{}+{}", "275 days"), ("{}:0{}", "185 minutes")])
def test_numbers_in_two_parts_are_not_to_be_grouped(form, advice):
    with pytest.raises(SutureError, match=advice):
        cohort(table(y=[form.format(10 + row % 11, row % 7) for row in range(ROWS)]))


def test_a_poisson_model_of_an_event_gives_risk_ratios():
    frame = table(died=np.resize([0, 1, 0], ROWS), falls=np.resize([0, 1, 2], ROWS))
    for name, effect in (("died", "Risk ratio"), ("falls", "Rate ratio")):
        estimates = suture.pool_table(frame, f"{name} ~ age", model="poisson").estimates
        assert coefficient_table(estimates).headers[1].startswith(effect)


def test_rows_of_weight_zero_do_not_hide_a_leak():
    died, is_weighed = pd.Series(np.resize([0, 1], ROWS), name="died"), np.arange(ROWS) < 60
    frame = table(cause=np.where(is_weighed, np.where(died, "stroke", None), AGE.astype(str)), x=3 * died)
    found = find_leaks(frame, died, Outcome.of(died, weights=is_weighed * 1.0))
    assert found == find_leaks(frame[:60], died[:60]) and "cause" in found.left_out
