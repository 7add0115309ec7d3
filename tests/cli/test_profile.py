import json

import numpy as np
import pandas as pd
import pytest
from support import run, shared

from suture.reporting.plots.gap_map import gap_map
from suture.reporting.plots.style import as_svg
from suture.tables.formula.conditions import rows_meeting
from suture.tables.settings.options import ReadOptions
from suture.tasks.profile.run import profile
from suture.tasks.profile.words import sections


@pytest.fixture
def ward():
    rng = np.random.default_rng(0)
    age, died = rng.normal(60, 10, 300).round(), rng.random(300) < 0.3
    rhythm = rng.choice(["sinus", "sinus", "fibrillation", "paced"], 300)
    weight = rng.normal(80, 10, 300).round(1)
    return pd.DataFrame(
        {
            "patient_id": [f"SECRET{n}" for n in range(300)],
            "age": age,
            "rhythm": rhythm,
            "pr": np.where(rhythm == "sinus", rng.normal(160, 20, 300).round(), np.nan),
            "walk": np.where(age + rng.normal(0, 5, 300) > 68, np.nan, rng.normal(400, 50, 300)),
            "crp": np.where(rng.random(300) < 0.2, np.nan, rng.lognormal(1, 1.3, 300)),
            "weight": weight,
            "pounds": (weight * 2.2).round(),
            "cause": np.where(died, rng.choice(["stroke", "sepsis"], 300), None),
            "died": died * 1,
        }
    )


@pytest.fixture
def ward_csv(ward, tmp_path):
    ward.to_csv(tmp_path / "ward.csv", index=False)
    return tmp_path / "ward.csv"


def test_patterns_count_every_row(ward):
    patterns = profile(ward).patterns
    assert sorted(patterns.counts) == sorted(ward.isna().value_counts())
    assert patterns.complete_rows == len(ward.dropna())


def test_what_predicts_each_gap(ward):
    from sklearn.metrics import roc_auc_score

    found = profile(ward)
    clue = found.clues["walk"][0]
    assert (clue.column, clue.when) == ("age", "high")
    assert clue.auc == pytest.approx(roc_auc_score(ward["walk"].isna(), ward["age"]))
    assert found.clues["crp"] == []
    assert found.rules == {"pr": "rhythm != sinus", "cause": "died = 0"}
    assert (rows_meeting(found.rules["pr"], found.table.frame) == ward["pr"].isna()).all()
    assert found.randomness.test.p_value < 0.001


def test_a_declared_rule_is_not_suggested_again(ward):
    assert "pr" not in profile(ward, reading=ReadOptions(not_applicable={"pr": "rhythm != sinus"})).rules


def test_implausible_values_are_named_but_a_long_tail_is_not(ward):
    assert not profile(ward).implausible
    ward.loc[3, "age"], ward.loc[5, "weight"] = 130, 812.0
    found = {(each.column, each.reason): each.rows.tolist() for each in profile(ward).implausible}
    assert found[("age", "outside 0 to 120")] == [3]
    assert found[("weight", "far from the rest")] == [5]


def test_copies_are_found_under_another_identifier(ward):
    twice = pd.concat([ward, ward.iloc[[4]].assign(patient_id="SECRET999")]).assign(again=lambda f: f["age"])
    found = profile(twice).duplicates
    assert (found.rows.tolist(), found.originals.tolist(), found.columns) == ([300], [4], {"again": "age"})


def test_an_identifier_that_never_repeats_tells_alike_patients_apart():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({name: rng.integers(20, 70, 400) for name in ("age", "weight", "pulse")})
    rows = pd.concat([rows.drop_duplicates(), rows[:1]], ignore_index=True)
    assert profile(rows).duplicates.rows.tolist() == [len(rows) - 1]
    assert not len(profile(rows.assign(patient_id=rows.index + 1_000)).duplicates.rows)


def test_rotterdams_patients_are_no_copies():
    outcomes = ["rtime", "dtime", "recur", "death", "first_event", "first_event_days"]
    rows = pd.read_csv(shared("data/rotterdam.csv")).drop(columns=outcomes)
    assert not len(profile(rows).duplicates.rows)


def test_a_copied_column_is_found_among_columns_without_ties(ward):
    table = ward.assign(first=ward.index**1.1, second=(ward.index * 7 % 300) ** 1.2)
    assert profile(table.assign(again=table["second"])).duplicates.columns == {"again": "second"}


def test_related_columns_have_spearmans_correlation(ward):
    expected = ward["weight"].corr(ward["pounds"], method="spearman")
    assert profile(ward).kinship.pairs(0.9) == [("weight", "pounds", pytest.approx(expected))]


def test_every_output_is_written_and_holds_no_identifier(ward_csv, tmp_path):
    page, findings, columns = (tmp_path / name for name in ("p.html", "p.json", "c.toml"))
    said = run("profile", ward_csv, "--target", "died", "-o", page, "-o", findings, "-o", columns)
    assert "'cause' determines the outcome by being blank" in said
    assert page.read_text(encoding="utf-8").count("<img") == 2
    assert list(json.loads(findings.read_text(encoding="utf-8"))["leaks"]["left_out"]) == ["cause"]
    assert "SECRET" not in said + "".join(
        path.read_text(encoding="utf-8") for path in (page, findings, columns)
    )
    again = json.loads(run("profile", ward_csv, "--columns", columns, "--json"))["columns"]
    assert (again["cause"]["role"], again["died"]["role"]) == ("carried", "predictor")


def test_names_stay_text(ward, tmp_path):
    profile(ward.rename(columns={"crp": "<script>$x_$"}), tmp_path / "p.html")
    assert "<script>" not in (tmp_path / "p.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x_$" in as_svg(gap_map(pd.DataFrame({"<b>$x_$": [1, None]})))


@pytest.mark.parametrize(
    "columns",
    [
        {"a": [1]},
        {"a": [1.5, None, 3], "b": [None, None, None]},
        {"a": [1, 1, 1], "id": ["x1", "x2", "x3"]},
        {"a": [1e200, -1e200, None, 3] * 9, "b": ["x", None, "y"] * 12},
        {"a": [1.5, 2.5, None, None] * 9, "b": [None, None, 1.5, 3.5] * 9},
    ],
)
def test_odd_tables_are_profiled(columns, tmp_path):
    found = profile(pd.DataFrame(columns), [tmp_path / name for name in ("p.html", "p.json", "p.toml")])
    assert len(sections(found)["columns"].blocks[-1].rows) == len(columns)


def test_refusals(ward_csv, tmp_path):
    assert ".html, .json or .toml" in run("profile", ward_csv, "-o", ward_csv, expect=1)
    assert "--drop needs the outcome" in run("profile", ward_csv, "--drop", "age", expect=1)
    (columns := tmp_path / "c.toml").write_text("")
    assert "is an input" in run("profile", ward_csv, "--columns", columns, "-o", columns, expect=1)


def test_the_terminal_explains_only_the_emptiest_columns(ward):
    found = profile(ward)
    assert len(sections(found)["clues"].blocks[-1].rows) > 1
    assert [row[0] for row in sections(found, 1)["clues"].blocks[-1].rows] == ["cause"]


def test_only_a_predictors_gaps_are_called_not_applicable(ward):
    assert {"pr", "cause"} <= profile(ward).rules.keys()
    assert list(profile(ward, target="died").rules) == ["pr"]
