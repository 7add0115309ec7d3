"""One wild value, or a column in two units, shapes no result before the user has settled it."""

import numpy as np
import pandas as pd
import pytest
from support import run

import suture
from suture import Classifier, Imputer, OpenQuestions, ReadOptions, SutureWarning
from suture.tables.checks.strays import find_strays, within

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")
FORMULA = "died ~ age + creatinine"


@pytest.fixture(scope="module")
def clean():
    return suture.simulate_clinic(400).table[["age", "sex", "urea", "creatinine", "died"]]


@pytest.fixture(scope="module")
def row(clean):
    return (clean["creatinine"].notna() & clean["urea"].isna()).idxmax()


@pytest.fixture
def wild(clean, row):
    return clean.assign(creatinine=clean["creatinine"].mask(clean.index == row, 1e6))


@pytest.fixture
def blanked(clean, row):
    return clean.assign(creatinine=clean["creatinine"].mask(clean.index == row))


@pytest.fixture
def mixed(clean):
    return clean.assign(creatinine=(clean["creatinine"] * np.where(clean.index % 10 < 3, 88.4, 1)).round(2))


def test_a_wild_value_stops_an_estimate_and_an_equation(wild, blanked):
    equation = Classifier(estimator=suture.Equation(FORMULA, draws=2))
    for attempt in (
        lambda: suture.pool_table(wild, FORMULA),
        lambda: suture.pool_formula(wild, FORMULA),
        lambda: suture.fit(wild, formula=FORMULA),
        lambda: equation.fit(wild.drop(columns="died"), wild["died"]),
        lambda: suture.validate(equation.fit(blanked.drop(columns="died"), wild["died"]), wild),
    ):
        with pytest.raises(OpenQuestions, match=r"--missing creatinine=1000000.*--trust creatinine"):
            attempt()


def test_either_setting_settles_it(wild, blanked):
    def ratio(table, **reading):
        found = suture.pool_table(table, FORMULA, reading=ReadOptions(**reading), draws=2).estimates
        return found.table().loc["creatinine", "odds_ratio"]

    assert ratio(wild, missing={"creatinine": 1e6}) == ratio(blanked) > 2
    assert ratio(wild, trust="creatinine") < 1.01


def test_a_wild_value_is_kept_and_is_no_donor(wild, row, tmp_path):
    suture.impute_draws(wild, tmp_path / "long.csv", draws=20)
    assert set(pd.read_csv(tmp_path / "long.csv").query("creatinine > 20")[".id"]) == {row + 1}
    tables = suture.MultipleImputer(20, random_state=0).impute(wild)
    assert all(list(table.index[table["creatinine"] > 20]) == [row] for table in tables)


def test_fills_and_their_stated_error_are_as_if_it_were_blank(wild, blanked, row):
    ours, theirs = suture.impute(wild), suture.impute(blanked)
    assert ours.filled.loc[row, "creatinine"] == 1e6
    assert ours.filled.drop(row).equals(theirs.filled.drop(row))
    assert ours.filled.loc[row, "urea"] == theirs.filled.loc[row, "urea"]
    assert ours.errors["error"].equals(theirs.errors["error"])
    with pytest.warns(SutureWarning, match="far beyond all others"):
        Imputer("mean").fit(wild)
    assert Imputer("mean", trust="creatinine").fit_transform(wild)["creatinine"].median() > 0.5


def test_the_model_its_baseline_and_its_range_are_as_if_it_were_blank(wild, blanked, tmp_path):
    ours, theirs = (
        suture.fit(table, "died", tmp_path / str(at), repeats=1) for at, table in enumerate((wild, blanked))
    )
    assert ours.evaluation.figures.equals(theirs.evaluation.figures)
    assert ours.evaluation.baseline.equals(theirs.evaluation.baseline)
    assert ours.card.cohort.columns[-1] == theirs.card.cohort.columns[-1]
    assert suture.predict(ours.model, wild[:1].assign(creatinine=88)).risks["unusual"][0] == "creatinine"
    assert "1000000" not in (tmp_path / "0" / "report.html").read_text()
    in_python = suture.evaluate(Classifier(), wild.drop(columns="died"), wild["died"], repeats=1)
    assert in_python.baseline.equals(theirs.evaluation.baseline)
    assert suture.validate(theirs.model, wild).figures.equals(suture.validate(theirs.model, blanked).figures)


def test_two_units_stop_every_task(clean, mixed, tmp_path):
    model = Classifier(estimator="logistic").fit(clean.drop(columns="died"), clean["died"])
    for attempt in (
        lambda: suture.impute(mixed),
        lambda: suture.fit(mixed, "died"),
        lambda: suture.compare(mixed),
        lambda: suture.pool_table(mixed, FORMULA),
        lambda: suture.evaluate(Classifier(), mixed.drop(columns="died"), mixed["died"]),
        lambda: suture.MultipleImputer(2).impute(mixed),
        lambda: suture.predict(model, mixed),
        lambda: suture.validate(model, mixed),
    ):
        with pytest.raises(OpenQuestions, match=r"'creatinine' seems to be in two units.*--convert"):
            attempt()
    mixed.to_csv(tmp_path / "in.csv", index=False)
    assert "Ask 'creatinine' seems to be in two units" in run("profile", tmp_path / "in.csv")


def test_converting_gives_the_table_in_one_unit(clean, mixed, tmp_path):
    mixed.to_csv(tmp_path / "in.csv", index=False)
    run("impute", tmp_path / "in.csv", "--convert", "creatinine > 15: /88.4", "-o", tmp_path / "out.csv")
    after, known = pd.read_csv(tmp_path / "out.csv")["creatinine"], clean["creatinine"].notna()
    assert after[known].to_numpy() == pytest.approx(clean["creatinine"][known], abs=0.01)
    assert after.max() < 15


def test_an_estimator_fills_in_the_commoner_unit(mixed):
    with pytest.warns(SutureWarning, match="two units"):
        fills = Imputer(random_state=0).fit_transform(mixed)["creatinine"][mixed["creatinine"].isna()]
    assert fills.between(0.4, 4).all()


@pytest.mark.parametrize(
    ("middle", "spread", "slip"),
    [(170, 0.05, 1.72), (138, 0.03, 1380), (37, 0.015, 98.6), (6, 0.3, 600), (95, 0.3, 1.1)],
)
def test_a_slip_is_found_on_either_side(middle, spread, slip):
    values = np.r_[slip, middle * np.random.default_rng(0).lognormal(0, spread, 150)]
    assert np.flatnonzero(within(find_strays(values).spans, values)).tolist() == [0]


@pytest.mark.parametrize("rows", [60, 400])
def test_honest_shapes_seldom_have_strays(rows):
    rng = np.random.default_rng(0)
    shapes = (
        rng.normal,
        rng.uniform,
        rng.exponential,
        rng.lognormal,
        lambda size: rng.poisson(0.4, size) * 1.0,
    )
    assert sum(bool(find_strays(shape(size=rows)).spans) for shape in shapes for _ in range(100)) <= 2


def test_a_wild_value_makes_no_risk_and_a_column_of_them_is_asked_about(clean):
    model = Classifier(estimator="logistic").fit(clean.drop(columns="died"), clean["died"])
    wild, blank = (clean[:1].assign(creatinine=value) for value in (1e6, np.nan))
    assert np.array_equal(model.predict_proba(wild), model.predict_proba(blank))
    assert suture.predict(model, wild).risks["unusual"][0] == "creatinine"
    with pytest.raises(OpenQuestions, match="--convert"):
        suture.predict(model, clean.assign(creatinine=clean["creatinine"] * 88.4))


def test_values_at_a_floor_are_no_second_unit():
    chances = np.random.default_rng(0).integers(2, 20, 1400) / 20
    floor = np.repeat([0.000125, 0.0002, 0.0003, 0.0007, 0.001], [26, 1, 1, 1, 60])
    assert not find_strays(np.r_[chances, floor]).second_unit
    assert find_strays(np.r_[chances, chances[:89] / 600]).second_unit


def test_the_lowest_of_values_that_reach_down_to_zero_is_no_other_unit():
    bulk = np.linspace(2.5, 5.5, 300)
    assert not find_strays(np.r_[0.02, 0.3, 0.9, 1.5, bulk]).spans
    assert find_strays(np.r_[0.02, 1.5, bulk]).spans
