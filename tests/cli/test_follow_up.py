"""What follow-up means is never guessed, in `fit`, in `pool` or in Python."""

import numpy as np
import pandas as pd
import pytest
from support import run, shared

import suture
from suture import Classifier, OpenQuestions, Outcome, SutureError

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")
QUICK = Classifier(estimator="logistic")


def cohort(rows=600, seed=0):
    """The treated have twice the hazard, and follow-up ends between 4 and 12 years."""
    rng = np.random.default_rng(seed)
    treated = rng.integers(0, 2, rows)
    death, end = rng.exponential(5 / 2.0**treated), rng.uniform(4, 12, rows)
    columns = {"age": rng.normal(60, 9, rows).round(), "treated": treated}
    return pd.DataFrame(columns | {"years": np.minimum(death, end).round(3), "died": (death <= end) * 1})


def risk(outcome):
    return np.average(outcome.labels == 1, weights=outcome.weights())


def fitted(table, target, **flags):
    return suture.fit(table, target, **{"time": "years", "horizon": 3} | flags, model=QUICK, repeats=1)


def hazard_ratio(table, status, **flags):
    found = suture.pool_table(table, f"Surv(years, {status}) ~ treated", **flags).estimates
    return found.table().loc["treated", "hazard_ratio"]


def assert_all_ask(table, status, words):
    """Every way in stops, for the same cause."""
    for attempt in (
        lambda: fitted(table, status),
        lambda: hazard_ratio(table, status),
        lambda: suture.pool_formula(table, f"Surv(years, {status}) ~ treated"),
        lambda: QUICK.fit(
            table.drop(columns=[status, "years"]), Outcome.of(table[status], time=table["years"], horizon=3)
        ),
    ):
        with pytest.raises(OpenQuestions, match=words):
            attempt()


@pytest.mark.parametrize(
    ("name", "codes"),
    [("status", (1, 2)), ("CNSR", (1, 0)), ("zensiert", ("ja", "nein")), ("x", (1, 0)), ("état", ("V", "D"))],
)
def test_an_uncertain_event_is_asked_for_and_either_flag_settles_it(name, codes):
    plain = cohort()
    table = plain.drop(columns="died").assign(**{name: np.array(codes)[plain["died"]]})
    assert_all_ask(table, name, "not certain which is the event.*--event.*--censored")
    true_risk = (plain["died"] * (plain["years"] <= 3)).mean()
    for flags in ({"event": codes[1]}, {"censored": codes[0]}):
        assert risk(fitted(table, name, **flags).evaluation.trial.outcome) == pytest.approx(true_risk)
        assert hazard_ratio(table, name, **flags) == pytest.approx(hazard_ratio(plain, "died"))


@pytest.mark.parametrize("codes", [(0, 1), ("alive", "dead"), ("no", "yes"), (False, True)])
def test_a_certain_event_is_taken(codes):
    table = cohort()
    outcome = Outcome.of(
        pd.Series(np.array(codes)[table["died"]], name="status"), time=table["years"], horizon=3
    )
    assert outcome.event_levels == (codes[1],)


def test_several_reasons_for_censoring_leave_the_event():
    table = cohort()
    status = np.where(table["died"], 0, 1 + table.index % 3)
    outcome = Outcome.of(status, censored=[1, 2, 3], time=table["years"], horizon=3)
    assert outcome.event_levels == (0,) and not outcome.kind.competing


def test_deaths_are_not_censored_unasked(tmp_path):
    flags = "--target", "first_event", "--event", "progression", "--time", "ptime", "--horizon", 240
    common = (
        shared("data/mgus2.csv"),
        *flags,
        "--use",
        "sex",
        "--model",
        "logistic",
        "-o",
        tmp_path,
    )
    assert "--censored names the levels that end follow-up" in run("fit", *common, expect=1)
    # R's survfit gives a cumulative incidence of 0.0998, and one less Kaplan-Meier is 0.2096.
    assert "the risk is 10%" in run("fit", *common, "--competing", "death")
    assert "the risk is 10%. Competing: 'death'" in run("fit", *common, "--censored", "none")
    assert "the risk is 21%" in run("fit", *common, "--censored", "none,death")


def test_a_cox_model_with_a_competing_event_says_that_it_is_cause_specific():
    table = cohort()
    table["status"] = np.where(table["died"], np.where(table.index % 3, "relapse", "death"), "none")
    with pytest.raises(OpenQuestions, match="--competing"):
        hazard_ratio(table, "status", event="relapse")
    found = suture.pool_formula(table, "Surv(years, status) ~ treated", event="relapse", competing="death")
    assert "cause-specific" in repr(found)
    assert hazard_ratio(table, "status == 'relapse'") == pytest.approx(found.table()["hazard_ratio"].iloc[0])


@pytest.mark.parametrize("blank", [np.nan, 0.0])
def test_survivors_without_a_time_are_not_left_out(blank):
    table = cohort()
    assert_all_ask(
        table.assign(years=table["years"].where(table["died"] == 1, blank)), "died", "blank or zero"
    )


def test_survivors_can_be_given_their_follow_up():
    table = cohort()
    blanked = table.assign(years=table["years"].where(table["died"] == 1))
    outcome = fitted(
        blanked, "died", reading=suture.ReadOptions(blank={"years": "4"})
    ).evaluation.trial.outcome
    assert risk(outcome) == pytest.approx((table["died"] * (table["years"] <= 3)).mean())


def test_survivors_without_a_status_are_not_left_out():
    table = cohort()
    table["cause"] = np.where(table.pop("died"), np.where(table.index % 2, "heart", "other"), None)
    with pytest.raises(OpenQuestions, match="--blank cause=censored"):
        fitted(table, "cause", event="heart", competing="other")


def test_a_few_times_missing_at_random_are_only_left_out():
    table = cohort()
    assert fitted(table.assign(years=table["years"].mask(table.index % 9 == 0)), "died").card.rows == 533


def yearly_rows(table):
    rows = table.loc[table.index.repeat(np.ceil(table["years"]).clip(1).astype(int))]
    return rows.assign(visit=rows.groupby(level=0).cumcount()).rename_axis("dossier").reset_index()


@pytest.mark.parametrize("keyed", [True, False])
def test_intervals_are_not_taken_for_patients(keyed):
    rows = yearly_rows(cohort(200))
    stop = np.minimum(rows["visit"] + 1, rows["years"])
    rows = rows.assign(died=rows["died"] * (stop == rows["years"]), years=stop).rename(
        columns={"visit": "t0"}
    )
    assert_all_ask(rows if keyed else rows.drop(columns="dossier"), "died", "intervals of follow-up.*'t0'")


@pytest.mark.parametrize("keyed", [True, False])
def test_visits_that_repeat_one_follow_up_are_not_taken_for_patients(keyed):
    table = cohort(200)
    rows = yearly_rows(table)
    assert_all_ask(rows if keyed else rows.drop(columns="dossier"), "died", "repeat one follow-up")
    first = suture.ReadOptions(where="visit = 0")
    assert hazard_ratio(rows, "died", reading=first) == pytest.approx(hazard_ratio(table, "died"))


def test_two_eyes_have_a_follow_up_each():
    eyes = cohort().assign(patient_id=np.arange(600) // 2)
    assert "cluster-robust" in repr(suture.pool_table(eyes, "Surv(years, died) ~ treated").estimates)


@pytest.mark.parametrize(
    ("times", "words"),
    [
        (pd.date_range("2020-01-01", periods=600), "'years' holds dates"),
        ([-1.0, *range(599)], "'years' is negative"),
    ],
)
def test_a_faulty_time_is_blamed_on_its_own_column(times, words):
    table = cohort().assign(years=times)
    for attempt in (lambda: fitted(table, "died"), lambda: hazard_ratio(table, "died")):
        with pytest.raises(SutureError, match=words) as refusal:
            attempt()
        assert "column 'died'" not in str(refusal.value)


def test_validation_asks_as_fitting_does():
    table = cohort()
    model = fitted(table, "died").model
    other = table.assign(died=np.where(table["died"], "D", np.where(table.index % 2, "L", "T")))
    with pytest.raises(OpenQuestions, match="--censored"):
        suture.validate(model, other, event="D")
    assert suture.validate(model, other, censored="L,T").figures.equals(suture.validate(model, table).figures)
    with pytest.raises(OpenQuestions, match="blank or zero"):
        suture.validate(model, table.assign(years=table["years"].where(table["died"] == 1)))


def test_all_open_questions_come_in_one_stop(tmp_path):
    table = cohort()
    packs = np.where(table.index % 3, (table.index % 40).astype(str), "none")
    table = table.assign(
        died=table["died"] + 1, packs=packs, age=table["age"] * np.where(table.index % 4, 1, 12)
    )
    table.to_csv(tmp_path / "in.csv", index=False)
    fit = "fit", "--target", "died", "--time", "years", "--horizon", 3, "-o", tmp_path / "out"
    for command, *flags in (fit, ("pool", "--formula", "Surv(years, died) ~ age + packs")):
        printed = run(command, tmp_path / "in.csv", *flags, expect=1)
        assert "3 questions" in printed
        assert all(flag in printed for flag in ("--event", "--recode", "--convert"))
    assert not (tmp_path / "out").exists()


def test_a_one_that_nothing_upholds_is_asked_about():
    rng = np.random.default_rng(0)
    death, end = rng.exponential(5, (2, 400))
    with pytest.raises(OpenQuestions, match="not certain"):
        Outcome.of(pd.Series((end < death) * 1, name="vivo"), time=np.minimum(death, end), horizon=3)


def test_stacked_visits_without_a_key_are_not_taken_for_patients():
    table = suture.simulate_clinic(300, censored=0.3).table[["age", "sex", "years", "died"]].round(2)
    stacked = pd.concat([table.assign(treated=np.random.default_rng(at).normal(size=300)) for at in range(3)])
    assert_all_ask(stacked.reset_index(drop=True), "died", "repeat one follow-up")


def test_a_time_in_two_units_is_asked_about():
    table = cohort()
    table["years"] *= np.where(table.index % 3, 1, 365)
    for attempt in (lambda: fitted(table, "died"), lambda: hazard_ratio(table, "died")):
        with pytest.raises(OpenQuestions, match="'years' seems to be in two units"):
            attempt()
