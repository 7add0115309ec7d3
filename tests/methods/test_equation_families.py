"""Equations for a number and for grades, and every family's effects and weights.

Pinned figures are from R: lm, MASS::polr, rms's ols, lrm, cph and contrast, and survey's svyglm, svyolr and
svycoxph.
"""

import json
import re

import numpy as np
import pandas as pd
import pytest
from equations import GRADES, TERMS, equation, fitted, study
from pytest import approx
from scipy.special import expit, stdtrit

import suture
from suture import Equation, SutureError
from suture.tasks.fit.equation_section import describe_equation, equation_blocks, equation_json
from suture.validation.diagnostics.equation import find_equation

LM = [154.9627, -0.916923, 1.782366, 1.268816, -13.82209, 0.01951074, 7.190621, 4.891069]
POLR = [
    3.275799,
    2.045251,
    0.6142529,
    -0.0828312,
    0.1556662,
    0.364985,
    -0.6906081,
    0.4373077,
    1.305636,
    0.1738706,
]
CONTRASTS = {
    "age, 66.8 against 53": [
        [5.60456, 3.94225, 7.26687],
        [0.1657014, -0.1963288, 0.5277316],
        [0.4515332, 0.1480994, 0.7549671],
        [0.4037337, 0.206963, 0.6005044],
    ],
    "marker, 39.2 against 10.2, where sex = male": [
        [8.292986, 5.925518, 10.66045],
        [1.111929, 0.5697514, 1.654107],
        [0.7254554, 0.3000734, 1.150837],
        [0.8143055, 0.5010736, 1.127537],
    ],
    "sex, male against female, where marker = 19.7": [
        [0.7563228, -1.715125, 3.227771],
        [0.07981792, -0.4156358, 0.5752716],
        [-0.172366, -0.6025833, 0.2578513],
        [-0.007452384, -0.3491966, 0.3342918],
    ],
    "stage[III]": [
        [7.190621, 4.082688, 10.29855],
        [0.5804038, -0.05187974, 1.212687],
        [1.305636, 0.7501525, 1.86112],
        [1.009016, 0.5827464, 1.435286],
    ],
}
SURVEY = {  # The slopes of age and sex, and their standard errors.
    "number": [[0.4853648, 1.482654], [0.1273802, 1.797475]],
    "died": [[0.01764579, 0.2072923], [0.01418664, 0.2871952]],
    "grade": [[0.04738819, 0.05428237], [0.01583252, 0.2511272]],
    "status": [[0.03828058, -0.104272], [0.01335927, 0.1953894]],
}


def printed_score(text, table):
    score = " ".join(re.search(r"^score = (.*(\n    .*)*)", text, re.MULTILINE)[1].split()).replace("^", "**")
    score = re.sub(r"\[(\w+) = (\w+)\]", r"(\1 == '\2')", score)
    return np.array([eval(score, {"log": np.log}, row) for row in table.to_dict("records")])


@pytest.mark.parametrize(("at", "target"), [*enumerate(SURVEY)])
def test_coefficients_and_contrasts_are_r_s(at, target):
    state = equation(fitted(study(), target, shrink=False))
    if theirs := {"number": LM, "grade": POLR}.get(target):
        assert state.coefficients().to_numpy() == approx(theirs, rel=1e-5)
    [ratios], scale = state.ratios().values(), np.array if target == "number" else np.exp
    for label, each in CONTRASTS.items():
        assert ratios.loc[label].to_numpy() == approx(scale([*each[at], each[at][0]]), rel=2e-5)
    curve = state.curves().set_index("value")
    assert (curve.loc[59.2, ["estimate", "low", "high"]] == scale(0)).all()
    ends = np.interp(
        [53, 66.8], curve.index, curve["estimate"] if target == "number" else np.log(curve["estimate"])
    )
    assert np.diff(ends) == approx(CONTRASTS["age, 66.8 against 53"][at][0], rel=0.01)


@pytest.mark.parametrize("target", SURVEY)
def test_weighted_estimates_and_errors_are_survey_s(target):
    table, (slopes, errors) = study(), SURVEY[target]
    state = equation(fitted(table, target, "age + sex", table["weight"] * 1000, shrink=False))
    assert state.slopes.ravel() == approx(slopes, rel=1e-4)
    estimate, _, high = state.effects.estimates[0].T
    slack = 1e-3 if target == "grade" else 1e-4  # svyolr's Hessian is numerical.
    df = {"grade": 295, "status": table["status"].sum() - 2}.get(target, 297)
    assert [*estimate, *(high - estimate) / stdtrit(df, 0.975)] == approx(slopes + errors, rel=slack)


def test_a_linear_model_is_shrunk_by_its_adjusted_r_squared_and_keeps_the_mean():
    table = study()
    model = fitted(table, "number")
    assert equation(model).slopes == approx(0.9733077 * np.array(LM[1:]), rel=1e-5)
    assert model.predict(table).mean() == approx(table["number"].mean())
    assert printed_score(model.equation_, table) == approx(model.predict(table), abs=1e-5)


def test_printed_proportional_odds_give_the_risks_and_each_grade_s_share(tmp_path):
    table = study()
    fitted(table.assign(age=table["age"].mask(table.index < 60)), "grade").save(tmp_path / "model.suture")
    model = suture.load(tmp_path / "model.suture")
    cuts = np.array(re.findall(r"^intercept\(.*\) = (.*)", model.equation_, re.MULTILINE), dtype=float)
    reached = expit(printed_score(model.equation_, table)[:, None] + cuts)
    risks = pd.DataFrame(model.predict_proba(table), columns=model.classes_)[GRADES].to_numpy()
    assert -np.diff(reached, prepend=1, append=0) == approx(risks, abs=2e-6)
    assert risks.mean(axis=0) == approx(table["grade"].value_counts(normalize=True)[GRADES], abs=0.01)
    assert 0.7 < equation(model).shrinkage < 0.95


def test_a_level_in_one_end_of_the_scale_keeps_the_other_grades_possible():
    table = study().assign(spared=lambda rows: (rows["grade"] == "none") & (rows.index < 60))
    model = fitted(table, "grade", "age + spared")
    assert model.predict_proba(table.assign(spared=True)).min() > 1e-4
    assert np.isnan(equation(model).effects.estimates[0]).all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize(
    ("level", "term", "blank"),
    [
        ("IV", "stage", [False, False, False, True]),
        ("0", "stage", [False, True, False, False]),
        ("0", "C(stage, ref='0')", [False, True, True, True]),
    ],
)
def test_no_estimate_rests_on_under_five_patients(level, term, blank):
    table = study()
    table.loc[:3, "stage"] = level
    assert (
        np.isnan(equation(fitted(table, "number", f"age + {term}")).effects.estimates[0, :, 0]).tolist()
        == blank
    )


def test_odds_that_are_not_proportional_are_named():
    table, rng = study(), np.random.default_rng(0)
    latent = rng.logistic(size=len(table)) * np.where(table["sex"] == "male", 4, 1)
    table["grade"] = np.array(GRADES)[np.searchsorted([-1.5, 0, 1.5], latent)]
    assert "Odds are not proportional for 'sex':" in fitted(table, "grade", "age + sex").equation_


@pytest.mark.parametrize("target", ["number", "grade"])
def test_imputing_with_the_outcome_does_not_weaken_the_slope(target):
    table, rng = study(2000), np.random.default_rng(1)
    latent = (x := rng.normal(size=2000)) + rng.logistic(size=2000)
    table = table.assign(x=np.where(rng.random(2000) < expit(latent), np.nan, x), number=latent)
    table["grade"] = np.array(GRADES)[np.searchsorted([-1, 0, 1], latent)]
    assert equation(fitted(table, target, "x + age")).slopes[0] == approx(1, abs=0.12)


def test_shrinkage_counts_the_effective_sample():
    table = study()
    few = np.where(table.index < 60, 1, 1e-6)
    for target in SURVEY:
        weighted, alone = (
            fitted(table, target, "log(marker) + sex", few),
            fitted(table[:60], target, "log(marker) + sex"),
        )
        assert equation(weighted).shrinkages == approx(equation(alone).shrinkages, abs=0.02)
    # Kish's size would see about 4 cases here, and no signal.
    case_control = fitted(table, "died", weights=np.where(table["died"], 1, 40))
    assert equation(case_control).shrinkage > 0.7


def test_the_ratios_follow_the_event_and_reach_the_report_and_the_results():
    result = suture.fit(study(), formula=f"died ~ {TERMS}", event=0, folds=2, repeats=1)
    blocks = {
        getattr(one, "name", ""): one for one in equation_blocks(find_equation(result), result.card.kind)
    }
    estimate, low, high = np.exp(-np.array(CONTRASTS["stage[III]"][1]))
    found = json.loads(json.dumps(equation_json(result)))["equation"]["odds_ratios"]
    assert [*found["stage[III]"].values()][:3] == approx([estimate, high, low], rel=1e-5)
    assert blocks["odds_ratios"].data.set_index("term").to_numpy() == approx(pd.DataFrame(found).T.to_numpy())
    assert "<svg" in blocks["splines"].svg and "if sex = male" in blocks["nomogram"].data["axis"].sum()
    assert "We fitted a logistic model." in describe_equation(result)


def test_the_baseline_of_a_scale_prints_one_set_of_intercepts_and_none_for_a_rare_grade():
    table = study()[["age", "sex", "grade"]]
    table.loc[:2, "grade"] = "dead"
    table["grade"] = pd.Categorical(table["grade"], [*GRADES, "dead"], ordered=True)
    result = suture.fit(table, "grade", model="naive-bayes", folds=2, repeats=1)
    _, code, terms, *_ = equation_blocks(find_equation(result), result.card.kind)
    cuts = np.array(re.findall(r"^intercept\(.*\) = (.*)", code.text, re.MULTILINE), dtype=float)
    assert cuts == approx(terms.data["coefficient"][:3].to_numpy()) and "dead" not in code.text
    summed = " + ".join(f"{size} * {term}" for term, size in terms.data.to_numpy()[3:])
    reached = expit(printed_score(f"score = {summed}", table)[:, None] + cuts).mean(axis=0)
    assert reached == approx([(table["grade"] >= grade).mean() for grade in GRADES[1:]], abs=0.02)


def test_an_offset_is_refused():
    with pytest.raises(SutureError, match="offset"):
        Equation("falls ~ age + offset(log(years))")
