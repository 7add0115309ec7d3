"""A points score from `suture fit` to new patients."""

import json

import numpy as np
import pandas as pd
from pytest import approx
from support import run

import suture


def test_a_score_is_printed_reported_and_used_with_its_own_columns(clinic, clinic_csv, tmp_path):
    out = tmp_path / "out"
    flags = ["--target", "died", "--model", "points:items=2", "--folds", 2, "--repeats", 1]
    printed = run("fit", clinic_csv, *flags, "-o", out)
    results, page = json.loads((out / "results.json").read_text()), (out / "report.html").read_text()
    tables = {name: pd.DataFrame(rows) for name, rows in results["score_card"].items()}
    card = suture.load(out / "model.suture").score_card_

    pd.testing.assert_frame_equal(tables["points"], card.points)
    assert tables["risks"]["risk"].tolist() == approx(card.risks["risk"].tolist())
    assert all(f"{band} {points}" in printed for _, band, points in card.points.itertuples(index=False))
    assert all(f"{risk:.1%}" in page and f"{risk:.1%}" in printed for risk in card.risks["risk"])
    assert (len(results["predictors"]), sorted(results["used"])) == (15, sorted(card.columns))
    assert "from 15 candidate predictors" in page and "to estimate 19 parameters" in page

    by_total, by_items = tables["by_total"], tables["by_items"].set_index("items")
    assert by_total[["rows", "events"]].sum().tolist() == [240, (clinic.table["died"] == "yes").sum()]
    assert by_total["events"].min() >= 5 and len(by_total) > 1
    assert tables["item_choices"]["chosen"].sum() == 4
    change = results["differences"]["the default model on all the columns"]["auc"]
    assert by_items.loc[2, ["auc_change", "auc_change_low"]].tolist() == approx(
        [change["value"], change["low"]]
    )
    alone = suture.evaluate(
        "points:items=1",
        clinic.table.drop(columns="died"),
        clinic.table["died"],
        folds=2,
        repeats=1,
        baseline=False,
    )
    assert by_items.loc[1, "auc"] == approx(alone.figures.loc["auc", "value"])

    new = suture.simulate_clinic(150, seed=2).table
    risks = [suture.predict(out / "model.suture", table).risks["risk"] for table in (new, new[card.columns])]
    np.testing.assert_array_equal(*risks)
    new[[*card.columns, "died"]].to_csv(tmp_path / "new.csv", index=False)
    printed = run("validate", out / "model.suture", tmp_path / "new.csv", "--recalibrate", "-o", out / "new")
    updated, page = suture.load(out / "new/model.suture"), (out / "new/report.html").read_text()
    assert all(
        f"{risk:.1%}" in page and f"{risk:.1%}" in printed for risk in updated.score_card_.risks["risk"]
    )
    assert updated.score_card_.points.equals(card.points)
    assert np.isin(updated.predict_proba(new)[:, 1].round(12), updated.score_card_.risks.round(12)).all()
    assert not np.allclose(updated.score_card_.risks, card.risks)


def test_a_card_prints_dates_and_slips_and_the_range_holds_the_rule_for_gaps():
    rng = np.random.default_rng(0)
    day, marker, gap = rng.integers(1000, size=600), rng.random(600).round(2), rng.random(600) < 0.2
    table = pd.DataFrame(
        {
            "seen": pd.Timestamp("2018-01-01") + pd.to_timedelta(day, "D"),
            "marker": np.where(gap, np.nan, marker),
            "died": rng.random(600) < 0.3 * (day > 500) + ~gap * (0.35 + 0.3 * (marker >= 0.5)),
        }
    )
    table.loc[0, "marker"] = 7000
    options = {"model": "points:items=2", "folds": 2, "repeats": 1, "jobs": 1}
    model = suture.fit(table, "died", reading=suture.ReadOptions(keep="seen"), **options).model
    bands = model.score_card_.points.groupby("item")["band"].agg(list)
    assert bands["seen"][0].startswith("before 2019-") and bands["marker"][-1].startswith("taken for a slip")
    risks = suture.predict(model, table[1:60]).risks.query("gaps > 0")
    assert risks["range_low"].tolist() == approx(risks["risk"].tolist())
    assert (risks["range_high"] > risks["risk"]).all()
