"""The manual's study, which needs the real tables."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
from pytest import approx
from support import run, shared

import suture

ROTTERDAM, GBSG = shared("data/rotterdam.csv"), shared("data/gbsg.csv")
PAGE = (Path(__file__).parents[2] / "docs" / "survival.md").read_text(encoding="utf-8")


def test_the_commands_give_the_figures_in_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables = {path.name: path for path in (ROTTERDAM, GBSG)}
    for line in re.findall(
        r"^suture (.* (?:rotterdam|gbsg)\.csv .*)", PAGE.replace("\\\n", " "), re.MULTILINE
    ):
        run(*(tables.get(word, word) for word in shlex.split(line)))
    for folder, row in (("developed", "Rotterdam, cross-validated"), ("validated", "The trial")):
        figures = json.loads((tmp_path / folder / "results.json").read_text())["figures"]
        auc, slope, ratio = map(float, re.search(rf"\| {row} \| (.*) \|", PAGE)[1].split("|"))
        assert figures["calibration_slope"]["value"] == approx(slope, abs=0.06)
        assert [figures[name]["value"] for name in ("auc", "observed_expected")] == approx(
            [auc, ratio], abs=0.01
        )


def test_patients_of_the_last_years_get_about_the_risks_of_a_cox_model():
    table = pd.read_csv(ROTTERDAM)
    outcome = suture.Outcome.of(
        table["first_event"], event=["recurrence", "death"], time=table["first_event_days"]
    )
    predictors = table.loc[:, "year":"chemo"]
    ours, cox = (
        suture.Survival(estimator=name, random_state=0)
        .fit(predictors, outcome)
        .predict_risk(predictors, 3652)[:, 0]
        for name in ("default", "cox")
    )
    gaps = pd.Series(ours - cox).groupby(table["year"]).agg(["mean", "size"])
    assert gaps["mean"][gaps["size"] > 20].abs().max() < 0.05
