"""Follow-up from two dates, and the notice for a follow-up that is not in use."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from typer.testing import CliRunner

import suture
from suture import OpenQuestions, Outcome, ReadOptions, SutureError, SutureWarning
from suture.cli.app import app
from suture.validation.cohort import CohortOptions, examine_cohort, read_cohort
from suture.validation.leaks import Sign

DATES = ["surgery", "last_seen"]
DATED = {"time": "last_seen", "since": "surgery"}


def patients(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    age, entry = rng.normal(65, 9, rows).round(1), rng.integers(0, 1500, rows)
    death = 20 + np.ceil(rng.exponential(1800 * np.exp((65 - age) / 15)))
    days, surgery = np.minimum(death, 2900 - entry), pd.Timestamp("2012-01-01") + pd.to_timedelta(entry, "D")
    table = pd.DataFrame({"age": age, "crp": rng.normal(20, 4, rows).round(1), "surgery": surgery})
    table = table.assign(last_seen=surgery + pd.to_timedelta(days, "D"), died=(death == days).astype(int))
    return table, days


TABLE, DAYS = patients()


def changed(change):
    return TABLE.assign(**{name: change(TABLE[name]) for name in DATES})


def cohort_of(table, reading=None, **options):
    return read_cohort(table, CohortOptions("died", **DATED | options), reading)


def times_in(table, reading=None, **options):
    return cohort_of(table, reading, **options).outcome.follow_up.time


@pytest.fixture(scope="module")
def fitted():
    return suture.fit(TABLE, "died", model="cox", folds=2, repeats=1, **DATED)


def test_dates_give_the_results_of_a_column_of_days(fitted, tmp_path):
    ready = suture.fit(
        TABLE.drop(columns=DATES).assign(days=DAYS), "died", time="days", model="cox", folds=2, repeats=1
    )
    pd.testing.assert_frame_equal(fitted.evaluation.figures, ready.evaluation.figures)
    assert fitted.card.kind.describe().endswith("and 1825 (days from surgery to last_seen)")
    fitted.model.save(tmp_path / "model.suture")
    new = TABLE[["age", "crp"]].head()
    risks = (suture.predict(model, new).risks for model in (tmp_path / "model.suture", ready.model))
    pd.testing.assert_frame_equal(*risks)

    other, days = patients(seed=1)
    renamed, bare = other.rename(columns={"surgery": "op", "last_seen": "end"}), other.drop(columns=DATES)
    expected = suture.validate(ready.model, bare.assign(days=days)).figures
    for model, table, naming in [
        (tmp_path / "model.suture", other, {}),
        (fitted.model, renamed, {"time": "end", "since": "op"}),
        (fitted.model, bare.assign(fu=days), {"time": "fu"}),
        (fitted.model, bare.assign(weeks=days / 7), {"time": "weeks"}),
        (ready.model, other, DATED),
    ]:
        pd.testing.assert_frame_equal(suture.validate(model, table, **naming).figures, expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda dates: dates.dt.strftime("%d/%m/%Y"),
        lambda dates: dates.dt.strftime("%m/%d/%y"),
        lambda dates: dates.dt.strftime("%d%b%Y"),
        lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
        lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days,
        lambda dates: (dates - pd.Timestamp("1960-01-01")).dt.days,
        lambda dates: dates.dt.date,
        lambda dates: dates.dt.tz_localize("Europe/London"),
        lambda dates: dates + pd.Timedelta(hours=14 * (dates.name == "surgery")),
    ],
)
def test_dates_in_any_form_give_days(change):
    table = changed(change)
    outcome = Outcome.of(table["died"], time=table["last_seen"], since=table["surgery"])
    assert outcome.kind.horizons == (365, 1095, 1825)
    np.testing.assert_array_equal(outcome.follow_up.time, DAYS)


@pytest.mark.parametrize("ending", ["xlsx", "sav", "dta"])
def test_dates_in_files(ending, tmp_path):
    writers = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta}
    write = writers.get(ending, lambda table, path: table.to_excel(path, index=False))
    write(changed(lambda dates: dates.dt.date), path := tmp_path / f"table.{ending}")
    np.testing.assert_array_equal(times_in(path), DAYS)


@pytest.mark.parametrize("as_text", [False, True])
def test_clocks_in_two_time_zones_give_the_time_that_passed(as_text):
    start = (TABLE["surgery"] + pd.Timedelta(hours=9)).dt.tz_localize("UTC")
    end = (start + pd.to_timedelta(DAYS + 0.25, "D")).dt.tz_convert("America/St_Johns")
    start, end = (one.astype(str) if as_text else one for one in (start, end))
    np.testing.assert_array_equal(
        Outcome.of(TABLE["died"], time=end, since=start).follow_up.time, DAYS + 0.25
    )


def test_one_column_settles_the_order_of_the_other_or_it_asks():
    firsts = changed(lambda dates: dates.dt.to_period("M").dt.start_time)
    table = firsts.assign(surgery=firsts["surgery"].dt.strftime("%d/%m/%Y"))
    settled = table.assign(last_seen=TABLE["last_seen"].dt.strftime("%d/%m/%Y"))
    np.testing.assert_array_equal(times_in(settled), (TABLE["last_seen"] - firsts["surgery"]).dt.days)
    with pytest.raises(OpenQuestions, match="--date-order dmy"):
        times_in(table)
    np.testing.assert_array_equal(
        times_in(table, ReadOptions(date_order="dmy")), (firsts["last_seen"] - firsts["surgery"]).dt.days
    )


def with_end(cell):
    return TABLE.assign(last_seen=TABLE["last_seen"].astype(str).mask(TABLE.index.isin([2, 6]), cell))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (with_end("2001-01-01"), {}, r"'last_seen' is before 'surgery' in 2 rows \(rows 3, 7\)"),
        (with_end("alive"), {}, "2 dates that cannot be read, such as 'alive'"),
        (with_end("9999-12-31"), {}, "may stand for a blank"),
        (TABLE, {"time": "surgery", "since": "last_seen"}, "Swap --time and --since"),
        (TABLE, {"since": None}, "holds dates, so it needs a start. --since surgery"),
        (TABLE, {"time": None}, "--since needs the end"),
        (TABLE, {"time": "age"}, "two dates or two numbers"),
        (TABLE, {"since": "last_seen"}, "both start and end"),
        (TABLE, {"horizon": "1,5"}, "is day 5, and under 10 events.*--horizon 365,1825 gives years"),
        (changed(lambda dates: dates.dt.strftime("%Y%m").astype(int)), {}, "years and months"),
        (
            changed(
                lambda dates: dates.astype(object).mask(dates.dt.day > 12, dates.dt.strftime("%d/%m/%Y"))
            ),
            {},
            "swapped their days and months",
        ),
    ],
)
def test_doubtful_follow_up_is_refused(table, options, message):
    with pytest.raises(SutureError, match=message):
        cohort_of(table, **options)


def test_a_horizon_in_years_is_doubted_everywhere(fitted):
    with pytest.raises(OpenQuestions, match="1825 gives years"):
        Outcome.of(TABLE["died"], time=TABLE["last_seen"], since=TABLE["surgery"], horizon=5)
    with pytest.raises(OpenQuestions, match="1825 gives years"):
        suture.validate(fitted.model, TABLE, horizon=5)
    with pytest.warns(SutureWarning, match="1095 gives months"):
        suture.predict(fitted.model, TABLE.head(2), horizon=36)


def test_blank_ends_of_survivors_are_asked_about_and_can_be_settled():
    table = TABLE.assign(last_seen=TABLE["last_seen"].where(TABLE["died"] == 1))
    with pytest.raises(OpenQuestions, match="--blank last_seen=END"):
        cohort_of(table)
    np.testing.assert_array_equal(times_in(table, ReadOptions(blank={"last_seen": "2019-12-10"})), DAYS)


def test_two_numbers_give_their_difference_and_only_the_start_may_predict():
    table = TABLE.drop(columns=DATES).assign(age_out=TABLE["age"] + DAYS / 365)
    ages = {"time": "age_out", "since": "age"}
    np.testing.assert_allclose(times_in(table, **ages), DAYS / 365)
    assert cohort_of(table, **ages).decisions.predictors == ["crp"]
    assert cohort_of(table, ReadOptions(keep=["age", "age_out"]), **ages).decisions.predictors == [
        "age",
        "crp",
    ]
    assert cohort_of(TABLE, ReadOptions(keep=DATES)).decisions.predictors == ["age", "crp"]


def test_the_end_of_follow_up_is_a_leak_under_any_name():
    table = TABLE.rename(columns={"last_seen": "b"}).assign(t=DAYS, a=(TABLE["age"] + DAYS / 365).round())
    cohort = cohort_of(table, time="t", since=None, use=["age", "crp", "a", "b"])
    assert cohort.decisions.predictors == ["age", "crp"]
    assert cohort.leaks.left_out["a"] is Sign.END
    assert "surgery" in cohort_of(table, time="t", since=None, use=["age", "surgery"]).decisions.predictors


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (
            TABLE.assign(dob=TABLE["surgery"] - pd.to_timedelta(TABLE["age"] * 365, "D")),
            ["last_seen", "surgery"],
        ),
        (TABLE.rename(columns={"surgery": "beginn", "last_seen": "ende"}), ["ende", "beginn"]),
        (TABLE.drop(columns=DATES).assign(fu_days=DAYS), ["fu_days"]),
        (
            TABLE.assign(surgery=TABLE["surgery"] - pd.Timedelta(days=2000)).rename(
                columns={"surgery": "dob"}
            ),
            [],
        ),
        (
            TABLE.drop(columns="last_seen").assign(
                visit=TABLE["surgery"] + pd.to_timedelta(TABLE["crp"], "D")
            ),
            [],
        ),
        (TABLE.rename(columns={"last_seen": "discharged"}), []),
    ],
)
def test_unused_follow_up_heads_the_notices(table, flags):
    notices = examine_cohort(table, CohortOptions("died"), ReadOptions()).notices
    assert [one.value for notice in notices if notice.code == "untimed" for one in notice.settings] == flags
    assert not flags or notices[0].code == "untimed"


def test_profile_starts_with_the_flags_to_type(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    arguments = ["profile", str(path), "--target", "died"]
    assert CliRunner().invoke(app, arguments).output.startswith("Check Patients seem to be followed from")
    timed = CliRunner().invoke(app, [*arguments, "--time", "last_seen", "--since", "surgery"])
    assert "are in days from surgery to last_seen" in timed.output


@pytest.mark.parametrize("horizon", [None, 200, [400, 2000]])
def test_a_second_endpoint_is_left_out_at_any_horizon(horizon):
    relapse = np.ceil(np.random.default_rng(5).exponential(2500, len(DAYS)))
    table = TABLE.drop(columns=DATES).assign(
        dtime=DAYS,
        y=DAYS / 365,
        rtime=np.minimum(relapse, DAYS),
        recur=1 * (relapse < DAYS),
        old=TABLE["age"] > 65,
    )
    for target, time in (("died", "dtime"), ("recur", "rtime")):
        options = CohortOptions(
            target, event=[1], time=time, horizon=horizon, drop=["y"] * (target == "recur")
        )
        assert read_cohort(table, options).decisions.predictors == ["age", "crp", "old"]
