"""A guess never replaces what somebody typed, and what a file declares holds."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support import run, shared

import suture
from suture import Classifier, OpenQuestions, ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::suture.SutureWarning")
RNG = np.random.default_rng


@pytest.fixture
def table():
    return suture.simulate_clinic(200, seed=2).table[["age", "sex", "bmi", "creatinine", "died"]]


def filled(table, folder, *flags, expect=0):
    table.to_csv(folder / "in.csv", index=False)
    printed = run("impute", folder / "in.csv", "-o", folder / "out.csv", *flags, expect=expect)
    return printed if expect else pd.read_csv(folder / "out.csv", dtype=str, keep_default_na=False)


def cigarettes(gaps):
    cells = RNG(0).integers(5, 40, 200).astype(object)
    cells[:60], cells[200 - gaps :] = "none", None
    return cells


def test_a_word_among_numbers_is_kept(table, tmp_path):
    assert (filled(table.assign(cigarettes=cigarettes(0)), tmp_path)["cigarettes"][:60] == "none").all()


def test_words_that_would_mislead_stop_every_task_until_they_are_settled(table, tmp_path):
    table = table.assign(cigarettes=cigarettes(20))
    assert '--recode "cigarettes: CELL=VALUE"' in filled(table, tmp_path, expect=1)
    model = suture.fit(table[60:], "died", model=Classifier(estimator="logistic"), repeats=1).model
    for task in (
        lambda: suture.fit(table, "died"),
        lambda: suture.pool_table(table, "died ~ cigarettes"),
        lambda: suture.impute_draws(table, tmp_path / "long.csv", draws=2),
        lambda: suture.compare(table),
        lambda: suture.predict(model, table),
        lambda: suture.validate(model, table),
        lambda: suture.read(table),
    ):
        with pytest.raises(OpenQuestions, match="'cigarettes' has 60 cells"):
            task()
    assert "Ask 'cigarettes' has 60 cells" in run("profile", tmp_path / "in.csv")
    assert "cigarettes" in filled(table, tmp_path, "--drop", "cigarettes")


def test_a_recoded_word_counts_as_its_value_and_stays_as_typed(table, tmp_path):
    table = table.assign(cigarettes=cigarettes(20))
    after = filled(table, tmp_path, "--recode", "cigarettes: None=0")["cigarettes"]
    assert (after[:60] == "none").all() and after[180:].astype(float).mean() < 18
    reading = ReadOptions(recode={"cigarettes": {"none": 0}})
    suture.impute(tmp_path / "in.csv", tmp_path / "out.parquet", reading=reading)
    assert (pd.read_parquet(tmp_path / "out.parquet")["cigarettes"][:60] == 0).all()
    model = suture.fit(
        table, "died", reading=reading, model=Classifier(estimator="logistic"), repeats=1
    ).model
    risks = [
        suture.predict(model, table[:1].assign(cigarettes=cell)).risks["risk"][0] for cell in ("none", 0)
    ]
    assert risks[0] == risks[1]


def test_settings_survive_the_columns_file(table, tmp_path):
    table.assign(cigarettes=cigarettes(20)).to_csv(path := tmp_path / "in.csv", index=False)
    run("profile", path, "-o", tmp_path / "open.toml")
    assert any(
        one.is_open for one in suture.read_table(path, ReadOptions(columns=tmp_path / "open.toml")).notices
    )
    flags = "--recode", "cigarettes: none=0", "--trust", "bmi", "--convert", "creatinine > 20: /88.4"
    run("profile", path, *flags, "--numbers", "age", "-o", tmp_path / "settled.toml")
    decisions = suture.read_table(path, ReadOptions(columns=tmp_path / "settled.toml")).decisions
    assert decisions["cigarettes"].recode == (("none", "0"),) and decisions.trusted == ["bmi"]
    assert decisions["creatinine"].convert == "> 20: /88.4" and decisions["age"].words_settled


@pytest.mark.parametrize("cell", ["<LOD", "undetectable", "too high to measure", "120-130"])
def test_one_unreadable_cell_is_never_filled(table, tmp_path, cell):
    table = table.astype({"creatinine": object})
    table.loc[5, "creatinine"] = cell
    assert filled(table, tmp_path)["creatinine"][5] == cell
    assert set(filled(table, tmp_path, "--draws", 2).query("`.id` == '6'")["creatinine"]) == {cell}
    with pytest.raises(OpenQuestions, match="--numbers creatinine"):
        suture.pool_table(table, "died ~ creatinine")
    assert suture.pool_table(table, "died ~ creatinine", reading=ReadOptions(numbers="creatinine"), draws=2)
    model = suture.fit(table, "died", model=Classifier(estimator="logistic"), repeats=1).model
    row = suture.predict(model, table).risks.loc[5]
    assert row["unusual"] == "creatinine" and pd.isna(row["assumed_creatinine"])
    assert row["range_low"] < row["range_high"]


@pytest.mark.parametrize(
    ("name", "values", "lone"),
    [("platelets", RNG(0).normal(250, 60, 199).round(), 999), ("stay", RNG(0).integers(1, 21, 199), 99)],
)
def test_a_possible_value_is_no_code_until_it_piles_up(table, tmp_path, name, values, lone):
    assert float(filled(table.assign(**{name: [lone, *values]}), tmp_path)[name][0]) == lone
    assert suture.read(pd.DataFrame({name: [lone] * 12 + list(values)}))[name].isna().sum() == 12


def test_an_impossible_value_is_a_code_at_once(table):
    assert suture.read(table.assign(age=[999, *table["age"][1:]]))["age"].isna()[0]


def test_a_few_words_beside_one_code_are_levels():
    born = suture.read(pd.DataFrame({"born": ["97"] * 196 + ["Chile", "Peru", "Peru", "Mali"]}))["born"]
    assert born.notna().all() and born.iloc[-1] == "Mali"


@pytest.mark.parametrize(
    ("answers", "codes"),
    [
        ([1, 2], [7] + [9] * 9),
        ([1, 2, 3, 4, 5], [7, 8, 8, 9, 9, 9]),
        ([0, 1, 2, 3], [7, 9, 9]),
        ([1, 2, 3, 4], [77, 99, 99, 99]),
        (range(1, 13), [97, 98, 99, 99, 99]),
        (range(40, 100), [7777, 9999, 9999]),
        ([1, 2, 3], [-7, -8, -9, -9]),
    ],
)
def test_a_family_of_codes_goes_together(answers, codes):
    read = suture.read(pd.DataFrame({"q": [*RNG(0).choice(answers, 200), *codes]}))["q"]
    assert read[200:].isna().all() and read[:200].notna().all()


def test_the_tail_of_a_count_is_no_family_of_codes():
    counts = np.repeat([0, 1, 2, 3, 4, 5, 7, 9], [90, 50, 25, 12, 6, 3, 1, 1])
    assert suture.read(pd.DataFrame({"admissions": counts}))["admissions"].notna().all()


@pytest.mark.parametrize("ticks", [["1", "1,3", "2,4", "3"], ["2", "1;3", "1;2;4"], ["1", "2,5", "1,2,5"]])
def test_ticked_boxes_are_no_decimals(table, tmp_path, ticks):
    table.assign(symptoms=np.resize(ticks, 200)).to_csv(tmp_path / "in.csv", index=False)
    assert set(suture.read(tmp_path / "in.csv")["symptoms"]) == set(ticks)


@pytest.mark.parametrize(("cells", "decimal"), [(["1", "1,5", "2,5"], "."), (["1", "1,3", "2,4"], ",")])
def test_decimal_commas_are_no_ticked_boxes(table, tmp_path, cells, decimal):
    table.assign(dose=np.resize(cells, 200)).to_csv(
        tmp_path / "in.csv", index=False, sep=";", decimal=decimal
    )
    assert suture.read(tmp_path / "in.csv")["dose"].dtype == float


def test_the_zero_of_a_sas_transport_file_is_zero(table, tmp_path):
    item = RNG(0).choice([5.397605346934028e-79, 1, 2, 3, np.nan], 200)
    after = filled(table.assign(item=item), tmp_path)["item"].astype(float)
    assert set(after[np.isnan(item)]) <= {0, 1, 2, 3}
    assert suture.read(table.assign(item=item))["item"].min() == 0


def smokers():
    rng = RNG(0)
    code = rng.integers(1, 4, 400)
    return pd.DataFrame({"smoking": code, "died": (rng.random(400) < code / 5) * 1})


@pytest.mark.parametrize("form", ["sav", "dta", "parquet", "frame"])
def test_the_first_declared_level_is_the_reference(form, tmp_path):
    table, source = smokers(), tmp_path / f"in.{form}"
    labels = {3: "current", 1: "never", 2: "former"}
    if form in ("sav", "dta"):
        getattr(pyreadstat, f"write_{form}")(table, source, variable_value_labels={"smoking": labels})
    else:
        ordered = pd.Categorical(table["smoking"].map(labels), ["never", "former", "current"], ordered=True)
        table.assign(smoking=ordered).to_parquet(source := tmp_path / "in.parquet")
        source = pd.read_parquet(source) if form == "frame" else source
    odds = table.groupby("smoking")["died"].mean().pipe(lambda share: share / (1 - share))
    ratios = suture.pool_table(source, "died ~ smoking").estimates.table()["odds_ratio"].dropna()
    assert ratios.to_dict() == pytest.approx(
        {"smoking[former]": odds[2] / odds[1], "smoking[current]": odds[3] / odds[1]}
    )
    equation = suture.fit(source, formula="died ~ smoking", repeats=1).model.model_.chain.predictor
    assert list(equation.coefficients().index[1:]) == list(ratios.index)


def test_a_declared_level_is_no_gap(tmp_path):
    (tmp_path / "in.arff").write_text("@relation r\n@attribute region {EU,NA}\n@data\nEU\nNA\n?\nNA\nEU\n")
    assert suture.read(tmp_path / "in.arff")["region"].isna().tolist() == [False, False, True, False, False]


@pytest.mark.parametrize("grades", [(2, 3), (1, 2), (0, 1)])
def test_a_new_step_of_a_scale_goes_with_its_neighbour(grades):
    rng = RNG(0)
    X = pd.DataFrame({"grade": rng.choice(grades, 600), "age": rng.normal(60, 9, 600)})
    model = Classifier(random_state=0).fit(X, rng.random(600) < np.where(X["grade"] == grades[1], 0.6, 0.2))
    steps = [step for step in (grades[0] - 1, *grades, grades[1] + 1) if step >= 0]
    result = suture.predict(model, pd.DataFrame({"grade": steps, "age": 60.0})).risks
    assert result["risk"].is_monotonic_increasing and not result["gaps"].any()
    assert result["unusual"].notna().tolist() == [step not in grades for step in steps]


def test_two_codes_that_are_shifted_by_one_are_asked_about():
    table = smokers().assign(smoking=lambda rows: rows["smoking"].clip(1, 2))
    model = Classifier(estimator="logistic").fit(table[["smoking"]], table["died"])
    with pytest.raises(OpenQuestions, match="--recode"):
        suture.predict(model, table.assign(smoking=table["smoking"] - 1))


def test_grade_one_is_no_worse_than_grade_two():
    model = suture.fit(shared("data/rotterdam.csv"), "death", use="age,grade,nodes,pgr", repeats=1).model
    other = suture.read(shared("data/gbsg.csv"), where="grade = 1")
    risks = [
        suture.predict(model, other.assign(grade=grade), risk_only=True).risks["risk"] for grade in (1, 2)
    ]
    assert risks[0].mean() <= risks[1].mean()


def test_a_slip_does_not_make_minus_one_a_code():
    assert suture.read(pd.DataFrame({"sign": [31, *[1, -1] * 30]}))["sign"].notna().all()


def test_sodium_is_no_gap():
    assert suture.read(pd.DataFrame({"ion": ["Na", "K", "NA", "Cl"] * 9}))["ion"].isna().sum() == 9
