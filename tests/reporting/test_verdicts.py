"""Each report opens with its finding and the next step, and these agree with the figures under them."""

import html
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support import run

from suture import Classifier, Outcome, ReadOptions, SutureError, compare, fit, profile, reproduce, validate
from suture.metrics.estimates import Interval
from suture.outcomes import margins
from suture.reporting import verdicts
from suture.tasks.compare.advice import advised
from suture.tasks.compare.advice import verdict as compare_verdict
from suture.tasks.fit.verdict import verdict as fit_verdict
from suture.tasks.fit.words import metrics_table
from suture.tasks.profile.verdict import verdict as profile_verdict
from suture.tasks.reproduce.studies.samples import Sample
from suture.tasks.reproduce.studies.verdicts import judge_accuracy
from suture.tasks.validate.page import _answers
from suture.tasks.validate.risk.words import verdict as risk_verdict
from suture.tasks.validate.verdict import does_it_hold, verdict
from suture.tasks.validate.words import size_checks
from suture.validation.held_out import HeldOut

KINDS = ["died", "grade", "level"]


def cohort(rows=600, seed=0, slope=1.5, shift=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    hidden = slope * table["a"] + shift + rng.logistic(size=rows)
    return table.assign(died=(hidden > 1).astype(int), grade=np.digitize(hidden, [-1, 1]), level=hidden)


def fitted(table, target="died", **options):
    others = [name for name in KINDS if name != target]
    reading = ReadOptions(ordered={"grade": ()} if target == "grade" else {})
    model = "ridge" if target == "level" else "logistic"
    options = {"model": model, "folds": 2, "repeats": 1, "jobs": 1, "reading": reading} | options
    return fit(table.drop(columns=others), target, **options)


def said(result):
    return " ".join(fit_verdict(result))


@pytest.fixture(scope="module")
def models():
    return {target: fitted(cohort(1_500), target).model for target in KINDS}


@pytest.mark.parametrize(
    ("auc", "log_loss", "expected"),
    [
        ((-0.003, -0.005, -0.001), (-0.001, -0.002, 0.0), "level"),
        ((0.0, -0.004, 0.004), (0.0, -0.001, 0.001), "level"),
        ((0.0, -0.03, 0.03), (0.002, 0.001, 0.003), "level"),
        ((-0.003, -0.02, 0.01), (0.03, 0.01, 0.05), "better"),
        ((-0.2, -0.4, -0.1), (0.01, -0.01, 0.03), "worse"),
        ((-0.2, -0.4, -0.1), (0.03, 0.01, 0.05), "mixed"),
        ((-0.2, -0.4, 0.1), (-0.01, -0.03, 0.01), "unclear"),
    ],
)
def test_a_gain_counts_if_it_is_clear_and_matters(auc, log_loss, expected):
    gains = {"auc": Interval(*auc), "log_loss": Interval(*log_loss)}
    assert margins.standing(gains, {name: margins.margin_of(name, 0.5) for name in gains}) == expected


def test_an_unpaired_difference_is_newcombes():
    """Wilson's intervals of 56/70 and 48/80: the first example of Newcombe (1998)."""
    found = margins.unpaired_difference((0.8, 0.69183, 0.87695), (0.6, 0.49045, 0.70038))
    assert found == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


def test_a_better_net_benefit_decides_and_is_shown():
    table = cohort()
    theirs = HeldOut.once(Outcome.of(table["died"]), np.full((len(table), 2), 0.5))
    rows = {"auc": (0, -0.03, 0.03), "brier": (0, -0.01, 0.01), "net_benefit": (0.02, 0.01, 0.03)}
    standing, changes = verdicts.weigh(theirs.outcome.kind, pd.DataFrame(rows).T, theirs)
    assert standing == "better" and "net benefit +0.020" in changes


@pytest.mark.parametrize("target", KINDS)
def test_validate_says_whether_the_model_holds_and_whether_to_update_it(models, target):
    def opening(table, **options):
        return " ".join(verdict(validate(models[target], table, jobs=1, **options))[:2])

    alike = opening(cohort(seed=2), recalibrate=True)
    assert alike.startswith("The model holds here") and "keep the model as it was" in alike
    assert "miscalibrated. Next: update it" in opening(cohort(seed=1, shift=1.2))
    assert "Next: use the updated model" in opening(cohort(seed=1, shift=1.2), recalibrate=True)
    assert opening(cohort(seed=1, slope=0.6)).startswith("The model does not hold here")
    assert "too few" in opening(cohort(25, seed=1))


def test_a_slight_fault_does_not_condemn_a_model(models):
    result = validate(models["died"], cohort(6_000, seed=1, shift=0.2), jobs=1)
    assert verdict(result)[0] == "The model largely holds here, but is a little miscalibrated."


def test_a_grade_that_is_expected_but_absent_is_a_fault(models):
    table = cohort(seed=2)
    lines = verdict(validate(models["grade"], table.assign(grade=table["grade"].clip(upper=1)), jobs=1))
    assert "does not hold" in lines[0] and any(
        re.search("expects '2' in 3.%.* under 5", one) for one in lines
    )


def test_a_fall_in_the_auc_is_not_put_down_to_calibration(models):
    finding, step, *_ = verdict(validate(models["died"], cohort(seed=1, slope=0.6), jobs=1))
    assert "less well than before" in finding and "cannot mend" in step


@pytest.mark.parametrize(
    ("target", "top", "remedy"), [("died", 1, "--event 0"), ("grade", 2, "grade=2,1,0"), ("level", 0, "sign")]
)
def test_a_reversed_outcome_is_named_and_never_flattened(models, target, top, remedy, tmp_path):
    table = cohort(seed=1).assign(**{target: lambda rows: top - rows[target]})
    finding, step, *_ = verdict(validate(models[target], table, jobs=1))
    assert "backwards" in finding and remedy in step
    for useless, why in ((table, remedy), (cohort(seed=2, slope=0), "hardly tells")):
        with pytest.raises(SutureError, match=f"{why}.*none was saved"):
            validate(models[target], useless, tmp_path, recalibrate=True, jobs=1)
    assert not [*tmp_path.iterdir()]


def test_the_training_rows_are_no_external_validation(models):
    result = validate(models["died"], cohort(1_500), jobs=1)
    assert "External" not in _answers(result)["1"] and "holds" not in " ".join(verdict(result))


@pytest.mark.parametrize("target", KINDS)
def test_a_model_is_not_updated_to_its_own_training_rows(models, target, tmp_path):
    shuffled = cohort(1_500).sample(frac=1, random_state=0)
    with pytest.raises(SutureError, match=r"fitted on the rows.*overfit"):
        validate(models[target], shuffled, tmp_path, recalibrate=True, jobs=1)
    assert not [*tmp_path.iterdir()]


def test_a_few_patients_call_for_more_and_an_update_that_harms_is_called_worse(models):
    lines = verdict(validate(models["died"], cohort(25, seed=2), recalibrate=True, jobs=1))
    assert "cannot be told" in lines[0] and lines[1] == "Next: validate it on more patients."
    assert any(line.startswith("The update is worse than") for line in lines)


def test_a_gross_miscalibration_shows_though_few_are_spared(models):
    table = cohort(300, seed=1, shift=6)
    finding, step, caution, *_ = verdict(validate(models["died"], table, jobs=1))
    assert 5 <= (table["died"] == 0).sum() < 20
    assert "does not hold" in finding and "update it" in step and "too few" in caution


def test_a_model_that_no_update_mends_is_not_kept(models):
    result = validate(models["died"], cohort(seed=1, shift=1.2), jobs=1)
    finding, step = does_it_hold("It", result.scored, result.figures, None, None, {}, was_tried=True)
    assert "does not hold" in finding and "do not quote its risks" in step


def test_a_fault_at_an_earlier_horizon_counts():
    def followed(seed, shape):
        """Whatever the ``shape``, the risk by 3 is the same."""
        table, rng = cohort(800, seed)[["a", "b"]], np.random.default_rng(seed + 9)
        years = 3 * (rng.exponential(size=800) * np.exp(-table["a"])) ** shape
        return table.assign(years=years.clip(0.01, 4), died=(years < 4).astype(int))

    options = {"time": "years", "horizon": [1, 3], "model": "cox", "folds": 2, "repeats": 1, "jobs": 1}
    model = fit(followed(0, 1), "died", **options).model
    assert "far too" not in " ".join(verdict(validate(model, followed(1, 1), jobs=1)))
    lines = verdict(validate(model, followed(1, 4), jobs=1))
    checks = size_checks(validate(model, followed(1, 1)[:200], jobs=1).scored.outcome)
    assert "known to be without the event" in next(checks)
    assert "does not hold" in lines[0] and re.fullmatch("By 1 .* far too low.", lines[-1])


def test_a_numbers_lost_ranking_is_told_from_a_change_of_scale(models):
    weak, table = cohort(seed=1, slope=0.5), cohort(seed=1)
    assert "less well than before" in verdict(validate(models["level"], weak, jobs=1))[0]
    stretched = table.assign(level=0.5 * table["level"] + 2)
    assert "but is miscalibrated" in verdict(validate(models["level"], stretched, jobs=1))[0]


def test_a_model_that_fails_a_subgroup_is_not_said_to_have_no_fault(models):
    table = pd.concat([cohort(seed=2, shift=-1), cohort(seed=3, shift=1), cohort(3_000, seed=4)])
    table["ward"] = np.repeat([*"ABC"], [600, 600, 3_000])
    finding, step, *_ = verdict(validate(models["died"], table, subgroup="ward", jobs=1))
    assert "far off in a subgroup" in finding and step.startswith("Next: do not rely on it in")


@pytest.mark.parametrize("model", ["logistic", ["logistic"], ["naive-bayes"]])
def test_a_selector_that_harms_is_what_must_go(model):
    table = cohort().assign(a=lambda rows: rows["a"] + 2 * rows["b"])
    text = said(fitted(table, model=Classifier(estimator=model, selector="t-test:k=1")))
    assert f"worse than {'plain ' * ('logistic' in model)}logistic regression on all columns" in text
    assert "(--model logistic, without --selector) instead" in text


def test_chance_does_not_hide_a_miscalibration():
    table = pd.concat([cohort(slope=0, shift=-1), cohort(seed=1, slope=0, shift=2)], ignore_index=True)
    text = said(fitted(table.assign(era=np.repeat(["old", "new"], 600)), holdout="era = new"))
    assert "not shown to do better than chance. Its risks are too low" in text and "do not use" in text


def test_a_site_is_suggested_and_one_that_is_far_off_is_named():
    parts = [cohort(300, seed, shift=shift) for seed, shift in enumerate([-1, -1, -1, 1])]
    table = pd.concat(parts, ignore_index=True).assign(centre=np.repeat([*"ABCD"], 300))
    assert "--site centre" in said(fitted(table))
    text = said(fitted(table, site="centre"))
    assert f"'D', {parts[3]['died'].mean():.0%} had the event" in text and "--site" not in text


@pytest.mark.parametrize(("late", "drifts"), [({}, False), ({"shift": 1.5}, True), ({"slope": 0.2}, True)])
def test_a_holdout_in_time_is_suggested_where_there_is_drift(late, drifts):
    table = pd.concat([cohort(), cohort(300, seed=1, **late)], ignore_index=True)
    table["admitted"] = pd.date_range("2020-01-10", periods=900)
    assert ('--holdout "admitted >= 2021-09-01"' in said(fitted(table))) == drifts


def test_few_rows_and_a_class_that_is_never_found_are_spoken_of():
    assert "too few to rely on" in fit_verdict(fitted(cohort(30)))[0]
    table = cohort()
    table["died"] = np.where(table.index % 20, table["died"].map({0: "low", 1: "high"}), "odd")
    assert "never find 'odd'." in said(fitted(table))


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_figures_at_a_threshold_lead_only_if_it_was_chosen(threshold):
    table = metrics_table(fitted(cohort(200), threshold=threshold))
    assert ("Kappa" in [row[0] for row in table.rows]) == bool(threshold)
    assert "kappa" in set(table.data["figure"])


def test_compare_advises_the_simplest_in_any_order_with_its_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = cohort(150)[["a", "b", "died"]]
    table.assign(b=table["b"].mask(table.index < 20)).to_csv("my table.csv", index=False)
    methods = {"imputer": "em,mean", "selector": "none", "model": "naive-bayes,logistic"}
    found = compare("my table.csv", "died", folds=2, jobs=1, **methods).comparison
    for order in (found.ranking, found.ranking[::-1]):
        assert [*advised(replace(found, ranking=order))[["imputer", "model"]]] == ["mean", "logistic"]
    flags = [f"--{name}={value}" for name, value in methods.items()]
    run("compare", "my table.csv", "--target=died", "--where=a > -2", "--folds=2", *flags, "-o", "out")
    page = html.unescape((tmp_path / "out" / "pipelines.html").read_text(encoding="utf-8"))
    command = "fit|my table.csv|--target|died|--where|a > -2|--imputer|mean|--model|logistic|-o|model"
    typed = page.partition("Next: suture ")[2].partition("</p>")[0]
    assert shlex.split(typed) == command.split("|")


def test_compare_names_the_advised_pipeline_in_full_and_gives_its_own_figures():
    methods = {"imputer": "mean", "selector": "none,t-test:k=1", "model": "logistic"}
    found = compare(cohort(150)[["a", "b", "died"]], "died", folds=2, jobs=1, **methods).comparison
    ranking = found.ranking.sort_values("selector", ascending=False).assign(rank=[1, 2], within_noise=True)
    ranking["auc"] = [0.811, 0.777]
    finding, _, expected = compare_verdict(replace(found, ranking=ranking))
    assert finding.startswith("Take logistic with no selector:")
    assert expected.startswith("It has AUC 0.777") and "Report these" not in expected


def test_a_profile_opens_with_what_is_wrong_and_the_next_step(tmp_path):
    table = cohort(200)[["a", "b", "died"]]
    assert "Next: name the outcome" in profile_verdict(profile(table))[1]
    assert "Next: fit a model" in profile_verdict(profile(table, target="died"))[1]
    pd.concat([cohort(200), cohort(200)[:3]]).to_csv(source := tmp_path / "in.csv", index=False)
    printed = run("profile", source, "-o", page := tmp_path / "profile.html")
    for text in (printed, page.read_text(encoding="utf-8")):
        assert "It has 3 repeated rows." in text and "Next: check those" in text
    leaky = profile(table.assign(b=table["died"]), target="died")
    assert "'b' may give the outcome away" in profile_verdict(leaky)[1]


def test_a_study_states_the_accuracy_on_unseen_patients():
    table = cohort()
    sample = Sample.of("Ward", table[["a", "b"]], Outcome.of(table["died"]), 0)
    honest, leaky = (np.column_stack([1 - p, p]) for p in (expit(1.5 * table["a"] - 1), 1.0 * table["died"]))
    right = (honest.argmax(axis=1) == table["died"]).mean()
    text = judge_accuracy("it", sample, 99.8, leaky, honest)
    assert f"right for {right:.1%}" in text and "flatters" in text and "commonest" not in text
    assert "no clear difference" in judge_accuracy("it", sample, None, honest, honest)


def test_the_page_of_hpm_mi_opens_with_its_finding(monkeypatch, tmp_path):
    monkeypatch.setattr("suture.tasks.reproduce.studies.purwar2015._WDBC_BY_SHARE", {25: ()})
    reproduce("purwar2015", cohort(60)[["a", "b", "died"]], "died", output=tmp_path, folds=2, jobs=1)
    opening = next(tmp_path.glob("*.html")).read_text(encoding="utf-8").partition("<table")[0]
    assert re.search("HPM-MI is right for .*Next: ", opening, re.DOTALL)


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_a_published_risk_holds_and_its_net_benefit_leads_only_at_a_chosen_threshold(threshold):
    result = validate(table=cohort(seed=2), risk="expit(1.5 * a - 1)", target="died", threshold=threshold)
    text = " ".join(risk_verdict(result))
    assert text.startswith("The risk holds here") and ("net benefit" in text) == bool(threshold)
