"""The kind of outcome that a column holds, and a column of weights."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from suture import ReadOptions, SutureError
from suture.base.questions import OpenQuestions
from suture.cli.reading import with_ordered_target
from suture.tables.settings.columns_file import write_columns_file
from suture.validation.cohort import CohortOptions, read_cohort
from suture.validation.leaks.notices import UNTIMED

ROWS = 200


def table(**columns):
    rng = np.random.default_rng(0)
    base = {"age": rng.normal(60, 9, ROWS).round(1), "died": rng.integers(0, 2, ROWS)}
    return pd.DataFrame(base | columns)


def drawn(levels, shares=None):
    return np.random.default_rng(1).choice(levels, ROWS, p=shares)


def cohort(frame, target="y", weights=None, **reading):
    return read_cohort(frame, CohortOptions(target, weights=weights), ReadOptions(**reading))


@pytest.mark.parametrize(
    ("levels", "reading", "kind", "classes"),
    [
        ([1, 2, 10], {"ordered": "y"}, "ordinal", ("1", "2", "10")),
        (["b", "c", "a"], {"ordered": {"y": "c,A,b"}}, "ordinal", ("c", "a", "b")),
        (["mild", "none", "severe"], {"ordered": "y"}, "ordinal", ("none", "mild", "severe")),
        ([1, 2, 3], {"numbers": "y"}, "continuous", ("measured",)),
        ([0.5, 1.5, 2.5], {"categories": "y"}, "multiclass", ("0.5", "1.5", "2.5")),
    ],
)
def test_a_setting_gives_the_kind(levels, reading, kind, classes):
    outcome = cohort(table(y=drawn(levels)), **reading).outcome
    assert (outcome.kind.name, outcome.classes) == (kind, classes)


def test_weights_are_exact_and_never_predict():
    weights = np.r_[[999] * 30, 1e7, drawn([1, 2, 3])[31:]]
    found = cohort(table(w=weights), "died", "W", not_missing={"w": 999})
    assert found.decisions.predictors == ["age"] and found.options.weights == "w"
    assert found.outcome.case_weights == pytest.approx(weights / weights.mean())
    assert not [notice for notice in found.notices if notice.column == "w"]


@pytest.mark.parametrize(
    ("cell", "fault"), [("", "blank"), ("heavy", "not numbers"), ("<5", "not numbers"), ("-1", "negative")]
)
def test_a_faulty_weight_is_located_in_the_file(tmp_path, cell, fault):
    table(w=["1.5", "2", cell, *["3"] * (ROWS - 3)]).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(SutureError, match=f"t.csv.*'w' are {fault}.*line 4"):
        cohort(path, "died", "w")


def said(found, column="y"):
    return " ".join(notice.text for notice in found.notices if notice.column == column)


def test_a_file_declares_the_order(tmp_path):
    grades = pd.Categorical(drawn(["a", "b", "c"]), ["c", "a", "b"], ordered=True)
    table(y=grades, x=grades[::-1]).to_parquet(path := tmp_path / "t.parquet")
    found = cohort(path)
    assert found.outcome.kind.is_ordered and found.outcome.classes == ("c", "a", "b")
    assert found.predictors["x"].cat.ordered
    assert not cohort(path, categories="y").outcome.kind.is_ordered


@pytest.mark.parametrize(("measure_of_pairs", "is_ordered"), [("nominal", True), ("ordinal", False)])
def test_spss_s_ordinal_measure_counts_unless_it_is_on_everything(tmp_path, measure_of_pairs, is_ordered):
    pyreadstat.write_sav(
        table(y=drawn([1, 2, 3])),
        path := tmp_path / "t.sav",
        variable_measure={"y": "ordinal", "died": measure_of_pairs, "age": "scale"},
        variable_value_labels={"y": {1: "home", 2: "ward", 3: "dead"}},
    )
    outcome = cohort(path).outcome
    assert outcome.kind.is_ordered == is_ordered
    assert (outcome.classes == ("home", "ward", "dead")) == is_ordered


def test_the_columns_file_keeps_an_order(tmp_path):
    frame = table(y=drawn(["a", "b", "c"]))
    write_columns_file(cohort(frame, ordered={"y": "b,c,a"}).table.decisions, path := tmp_path / "c.toml")
    assert cohort(frame, columns=path).outcome.classes == ("b", "c", "a")


@pytest.mark.parametrize(("ordered", "fault"), [("y", "cannot be told"), ({"y": "a,b"}, "lacks 'c'")])
def test_an_order_must_be_known_and_whole(ordered, fault):
    with pytest.raises(SutureError, match=fault):
        cohort(table(y=drawn(["a", "b", "c"])), ordered=ordered)


def test_a_bare_flag_means_the_target():
    assert with_ordered_target(["--ordered", "--target", "y"]) == ["--ordered=y", "--target", "y"]
    assert with_ordered_target(["--target=y", "--ordered", "x", "--ordered"])[1:] == [
        "--ordered",
        "x",
        "--ordered=y",
    ]
    assert with_ordered_target(["--formula", "`a b` ~ cr(x, df=3)", "--ordered"])[2] == "--ordered=a b"
    assert with_ordered_target(["--ordered", "--formula=y~x"])[0] == "--ordered=y"


def test_whole_numbers_are_a_quantity_only_with_evidence():
    frame = table()
    steps = (frame["age"] + np.random.default_rng(2).normal(0, 4, ROWS)).rank() * 12 // (ROWS + 1)
    codes = np.random.default_rng(3).permutation(12)[steps.astype(int)]
    kinds = {
        name: cohort(frame.assign(**{name: cells}), name).outcome.kind.name
        for name, cells in {"q": steps, "r": codes, "diagnosis": steps, "n_falls": drawn(range(5))}.items()
    }
    assert kinds == {"q": "continuous", "r": "multiclass", "diagnosis": "multiclass", "n_falls": "continuous"}
    assert "--categories q" in said(cohort(frame.assign(q=steps), "q"), "q")


@pytest.mark.parametrize(
    ("name", "levels", "is_suggested"),
    [
        ("mrs_90_days", range(7), True),
        ("y", ["I", "II", "III", "IV"], True),
        ("y", ["mild", "moderate", "severe"], True),
        ("y", ["colon", "lung", "skin"], False),
        ("tumour_type", [1, 2, 3], False),
    ],
)
def test_a_scale_is_suggested_and_never_assumed(name, levels, is_suggested):
    found = cohort(table(**{name: drawn(levels)}), name)
    assert found.outcome.kind.name == "multiclass"
    assert any(one.doubtful and "--ordered" in one.text for one in found.notices) == is_suggested


MEASURED = np.random.default_rng(4).normal(12, 2, ROWS).round(1)


@pytest.mark.parametrize(
    ("cells", "code", "answer"),
    [
        (np.r_[1e6, MEASURED[1:]], "far-values", {"missing": {"y": 1e6}}),
        (np.r_[MEASURED[:60] * 88.4, MEASURED[60:]], "two-units", {"convert": {"y": "> 100: /88.4"}}),
        (["haemolysed", *MEASURED[1:].astype(str)], "unread", {"missing": {"y": "haemolysed"}}),
        (["<5", *MEASURED[1:].astype(str)], "bound", {"recode": {"y": {"<5": 2.5}}}),
        (np.r_[[99] * 4, (MEASURED[4:] * 3).round()], "suspected-code", {"trust": "y"}),
    ],
)
def test_a_doubtful_cell_in_a_number_to_predict_stops_until_it_is_settled(cells, code, answer):
    with pytest.raises(OpenQuestions) as stop:
        cohort(table(y=cells))
    assert code in [one.code for one in stop.value.questions]
    assert cohort(table(y=cells), **answer).outcome.known.sum() >= ROWS - 1


def test_a_long_tail_in_rising_order_is_a_number():
    costs = np.sort(np.random.default_rng(5).lognormal(9, 1.5, ROWS).round()).astype(int)
    assert cohort(table(y=costs)).outcome.numbers.tolist() == costs.tolist()


def test_a_follow_up_time_is_said_to_be_censored():
    found = cohort(table(futime=MEASURED), "futime")
    assert "censored where 'died'" in found.notices[0].text
    assert not [
        one for one in cohort(table(length_of_stay=MEASURED), "length_of_stay").notices if one.code == UNTIMED
    ]


def test_patients_are_found_from_a_number_that_changes_between_visits():
    rng = np.random.default_rng(6)
    frame = pd.DataFrame(rng.normal(100, 15, (80, 4)).round(1), columns=[*"abcy"]).loc[
        np.arange(80).repeat(4)
    ]
    frame["y"] += rng.normal(0, 5, len(frame))
    assert cohort(frame.reset_index(drop=True)).groups.nunique() == 80
