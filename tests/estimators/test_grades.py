import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import suture
from suture import Classifier, Outcome, SutureError
from suture.metrics.grades import ranked_probability_score
from suture.outcomes.rule import MedianRule

GRADES = ["none", "mild", "moderate", "severe", "dead"]
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(3200, 6)), columns=list("abcdef"))
CODES = np.digitize(X @ [1, 0.7, -0.5, 0, 0, 0] + RNG.logistic(size=len(X)), [-2, -0.5, 0.5, 2])
Y = pd.Series(pd.Categorical.from_codes(CODES, GRADES, ordered=True), name="outcome")
OLD, NEW = slice(200), slice(200, None)


@pytest.fixture(scope="module")
def model():
    return Classifier(random_state=0).fit(X[OLD], Y[OLD])


def rps(model, codes=CODES):
    risks = pd.DataFrame(model.predict_proba(X[NEW]), columns=model.classes_)[GRADES].to_numpy()
    return ranked_probability_score(codes[NEW], risks, np.ones(len(risks))).value


@pytest.mark.parametrize("name", ["default", "logistic"])
def test_knowing_the_order_lowers_the_ranked_probability_score(name):
    ordered, unordered = (
        Classifier(estimator=name, random_state=0).fit(X[OLD], y[OLD]) for y in (Y, Y.astype(str))
    )
    assert rps(ordered) < 0.99 * rps(unordered)


def test_the_order_gives_way_where_a_grade_has_causes_of_its_own(model):
    codes = np.where(X["d"] > 0.7, 2, np.where(CODES == 2, 1, CODES))
    mixed = Classifier(random_state=0).fit(X[OLD], Outcome.of(codes[OLD], ordered=True))
    assert mixed.model_.chain.predictor.share < 0.3 < 0.5 < model.model_.chain.predictor.share


def test_the_chances_of_a_grade_or_higher_never_cross_and_survive_saving(model, tmp_path):
    model.save(tmp_path / "model.suture")
    chances = suture.load(tmp_path / "model.suture").predict_at_least(10 * X[NEW])

    assert list(chances) == GRADES[1:]
    assert (chances.diff(axis="columns").iloc[:, 1:] < 0).all(axis=None)
    assert chances.to_numpy() == pytest.approx(model.predict_at_least(10 * X[NEW]).to_numpy())


def test_scikit_learn_gets_the_classes_sorted_as_its_metrics_assume(model):
    risks, names = model.predict_proba(X[NEW]), Y[NEW].astype(str)
    assert list(model.classes_) == sorted(GRADES)
    assert log_loss(names, risks) < 1.5


def test_predict_gives_the_median_grade_as_the_command_line_does(model):
    medians = (model.predict_at_least(X[NEW]) >= 0.5).sum(axis="columns")
    assert model.predict(X[NEW]).tolist() == [GRADES[at] for at in medians]


def test_a_rare_grade_is_validated_and_shares_its_column_of_table_1():
    codes = CODES[OLD].copy()
    codes[np.flatnonzero(codes == 2)[2:]] = 1
    outcome = Outcome.of(codes, ordered=True)
    found = suture.evaluate("logistic", X[OLD], outcome, repeats=1, baseline=False)

    assert found.figures.loc["c_index", "low"] > 0.65
    assert [step.outcome.counts[step.outcome.classes[1]] for step in found.scored.each_step] == [
        (codes >= grade).sum() for grade in range(1, 5)
    ]
    assert outcome.kind.cohort_parts(outcome, np.arange(200))[1] == ["y: 0", "y: 1", "y: 2 to 3", "y: 4"]


def test_a_model_learns_nothing_apart_of_a_grade_that_few_patients_have():
    codes = np.minimum(CODES[OLD], 3)
    codes[np.flatnonzero(codes == 3)[:2]] = 4
    default, plain = (
        Classifier(estimator=name, random_state=0).fit(X[OLD], Outcome.of(codes, ordered=True))
        for name in ("default", "logistic")
    )
    risks = default.predict_proba(X[NEW])

    assert risks[:, 4] / risks[:, 3] == pytest.approx(2.5 / (codes == 3).sum())
    assert (default.model_.keeps_rows, plain.model_.keeps_rows) == (False, True)


def test_the_decision_is_the_median_grade_and_its_lead_is_to_the_nearest_step():
    risks, rule = np.array([[0.4, 0.2, 0.4], [0.8, 0.1, 0.1], [0.1, 0.3, 0.6]]), MedianRule(None, None)
    assert rule.decide(risks).tolist() == [1, 0, 2]
    assert rule.lead(risks, np.array([1, 0, 1])) == pytest.approx(np.log([1.5, 4, 1 / 1.5]))


@pytest.mark.parametrize(
    ("y", "settings", "name", "classes"),
    [
        ([2.5, 1, 1.5], {}, "continuous", ("measured",)),
        ([2.5, 1, 1.5], {"ordered": True}, "ordinal", (1, 1.5, 2.5)),
        ([3, 1, 2], {}, "multiclass", (1, 2, 3)),
        ([3, 1, 2], {"ordered": ["3", "2", "1", "0"]}, "ordinal", (3, 2, 1)),
        (Y, {"ordered": False}, "multiclass", tuple(sorted(GRADES))),
        (Y.array, {}, "ordinal", tuple(GRADES)),
        (Y, {"event": "dead"}, "binary", ("dead", "mild or moderate or none or severe")),
    ],
)
def test_the_kind_follows_the_values_unless_it_is_declared(y, settings, name, classes):
    outcome = Outcome.of(y, **settings)
    assert (outcome.kind.name, outcome.classes) == (name, classes)


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        (True, "cannot be told from the names"),
        (["ox", "cat"], "lacks 'elk'"),
        (["ox", "OX"], "names a grade twice"),
    ],
)
def test_an_order_that_is_not_whole_is_refused(ordered, message):
    with pytest.raises(SutureError, match=message):
        Outcome.of(["cat", "ox", "elk"], ordered=ordered)
