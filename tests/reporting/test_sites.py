import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from suture import Classifier, Outcome, SutureError, fit, report
from suture.metrics.sample_size import cox_snell, riley
from suture.reporting.document import Document, Section
from suture.reporting.sections.sites import site_blocks, sites_verdict
from suture.tasks.fit.results_json import results_json
from suture.validation.diagnostics.sample_size import GUESSED, sample_sizes
from suture.validation.diagnostics.sites import pooled_sites
from suture.validation.diagnostics.strata import by_stratum
from suture.validation.held_out import HeldOut


def sites_of(name, shifts):
    """The table of sites whose true intercepts are out by ``shifts``, and the kind of outcome."""
    rng, site = np.random.default_rng(0), np.repeat(np.arange(len(shifts)), 300)
    score = rng.normal(-1, 1, len(site))
    true, risks = score + np.array(shifts)[site], expit(np.outer(score, [-1, 1]))
    latent = true + rng.logistic(size=len(site))
    if name == "number":
        outcome, risks = Outcome.of(latent), np.add.outer(score, [0, -3, 3])
    elif name in ("grades", "classes"):
        outcome = Outcome.of(np.digitize(latent, [-1.5, 0]), ordered=name == "grades")
        risks = -np.diff(expit(score[:, None] - [-np.inf, -1.5, 0, np.inf]))
    elif name == "follow-up":
        time, loss = rng.exponential(1 / np.log1p(np.exp(true))), rng.uniform(0, 4, len(site))
        outcome = Outcome.of(time < loss, time=np.minimum(time, loss), horizon=1)
    else:
        outcome = Outcome.of(latent > 0)
    return by_stratum(HeldOut.once(outcome, risks), pd.Categorical(site.astype(str))), outcome.kind


@pytest.mark.parametrize("name", ["event", "follow-up", "number", "grades", "classes"])
def test_sites_of_every_kind_are_pooled_and_unlike_ones_call_for_recalibration(name):
    (unlike, kind), alike = sites_of(name, [-1, -0.5, 0, 0.5, 1]), sites_of(name, [0] * 5)[0]
    assert ("recalibrate" in sites_verdict(unlike, kind)[0]) == (name != "classes")
    assert "a new site expect" in (verdict := sites_verdict(alike, kind)[0]) and "recalibrate" not in verdict
    page = Document("", [Section("", site_blocks("hospital", alike, kind, 0.7))])
    pooled, each = page.tables["sites_pooled"].iloc[0], alike[kind.leading[0]]
    assert pooled["new_site_low"] < each.min() < pooled["value"] < each.max() < pooled["new_site_high"]
    assert len(page.figures) == 1 + (name != "classes")


def test_a_site_whose_events_are_withheld_is_not_pooled():
    sites, kind = sites_of("event", [0, 0, 0, 0, -4])
    assert sites["observed_expected"].isna().sum() == 2  # The second would give the count back.
    assert "observed_expected" not in pooled_sites(sites).index  # The other three would hide the fault.
    assert "4 of the 5 sites" in (verdict := sites_verdict(sites, kind)[0]) and "too few" in verdict
    assert sites_verdict(sites[:2], kind) == []
    for few, said in ((sites, "too few sites"), (sites[:2], "needs figures from 3 sites")):
        assert said in Document("", [Section("", site_blocks("hospital", few, kind, 0.7))]).html


@pytest.mark.parametrize("name", ["event", "follow-up", "grades"])
def test_a_site_without_events_is_not_passed_over(name):
    sites = sites_of(name, [0, 0, 0, 0, -20])[0]
    assert pooled_sites(sites).index.intersection(["observed_expected", "calibration_intercept"]).empty


def test_small_sites_are_not_pooled_for_having_had_many_events():
    rng = np.random.default_rng(0)
    site = np.repeat(np.arange(43), [30] * 40 + [1_500] * 3)
    risks = expit(np.outer(rng.normal(-2.3, 1, len(site)), [-1, 1]))
    held_out = HeldOut.once(Outcome.of(rng.random(len(site)) < risks[:, 1]), risks)
    sites = by_stratum(held_out, pd.Categorical(site.astype(str), [*map(str, range(43))]))
    pooled = pooled_sites(sites).loc["observed_expected"]
    assert pooled["sites"] == 3 and pooled["low"] < 1 < pooled["high"]
    page = Document("", [Section("", site_blocks("hospital", sites[:40], held_out.outcome.kind, 0.7))])
    assert "observed_expected" not in set(page.tables["sites_pooled"]["figure"]) and "bias it" in page.html


def test_a_second_site_of_three_patients_is_refused():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=100), "died": rng.random(100) < 0.4})
    with pytest.raises(SutureError, match="two sites or more"):
        fit(table.assign(unit=["big"] * 97 + ["tiny"] * 3), "died", model="logistic", site="unit", repeats=1)


def test_a_weak_model_states_no_interval_for_its_slope_and_no_band_but_pools_its_sites():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=[*"abc"]).assign(unit=[*"vwxyz"] * 40)
    table["died"] = rng.random(200) < expit(0.2 * table["a"] - 0.5)
    result = fit(table, "died", model=Classifier(estimator="logistic"), site="unit", repeats=1)
    page, slope = report(result), result.evaluation.figures.loc["calibration_slope"]
    assert np.isfinite(slope["value"]) and slope[["low", "high"]].isna().all()
    assert page.tables["calibration"]["low"].isna().all() and "The band is" not in page.html
    assert json.loads(results_json(result))["sites_pooled"]["auc"]["sites"] == 5
    assert "The signal is too weak" in page.html and "sites_pooled" in page.tables
    assert "Over 5 sites" in " ".join(page.verdict)


def test_under_a_holdout_the_sample_size_takes_the_training_rows_event_rate():
    rng, is_late = np.random.default_rng(0), np.arange(600) >= 400
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]).assign(late=is_late.astype(int))
    table["died"] = rng.random(600) < expit(table["a"] - 0.5 - 2 * is_late)
    sizes = sample_sizes(fit(table, "died", model=Classifier(estimator="logistic"), holdout="late=1"))
    share = table["died"][~is_late].mean()
    assert sizes.set_index("basis").loc[GUESSED, "needed"] == max(
        riley(2, 0.15 * cox_snell(0, share), share=share)
    )


def test_a_skewed_numbers_slope_is_covered_in_a_small_cohort():
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        mean = np.exp(0.6 * rng.normal(size=100))
        outcome = Outcome.of(mean * np.exp(rng.normal(size=100) - 0.5), continuous=True)
        slope = HeldOut.once(outcome, np.outer(mean, [1, 0.1, 3])).interval("calibration_slope")
        held.append(slope.low <= 1 <= slope.high)
    assert np.mean(held) > 0.9
