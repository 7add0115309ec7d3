"""Advice on matrices, mostly against a hand-made model whose right answers have a closed form."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtr

from suture import Classifier, SutureError, simulate_clinic
from suture.base.parallel import using_jobs
from suture.engines.coding import fit_coding
from suture.estimators.chain import FittedChain
from suture.estimators.novelty import far_values
from suture.outcomes.rule import Rule
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.advice.gap_distribution import GapDistribution
from suture.tasks.predict.advice.reasons import typical_row
from suture.tasks.predict.advice.value_of_information import NO_TEST

GAP = np.nan


@dataclass
class Formula:
    log_odds: object

    def predict(self, values):
        risks = expit(self.log_odds(np.nan_to_num(values)))
        return np.column_stack([1 - risks, risks])


def model_of(table, log_odds):
    """The normal model of ``table``, with risks from a formula that takes a gap for 0."""
    fitted = Classifier(estimator="logistic", random_state=0).fit(table, np.arange(len(table)) % 2).model_
    return replace(fitted, chain=FittedChain((), Formula(log_odds)))


def gaps_of(model, row):
    values = np.array([row])
    return GapDistribution.of(values, np.flatnonzero(np.isnan(row))[None], model.normal, model.inputs.schema)


@pytest.fixture(scope="module")
def linear():
    """Independent standard normal columns, and log odds of known + 2 strong + weak."""
    columns = ["known", "strong", "weak", "idle"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(5000, 4)), columns=columns)
    return model_of(table, lambda values: values @ [1, 2, 1, 0])


@pytest.fixture(scope="module")
def fitted():
    table = simulate_clinic(400, seed=2).table
    return Classifier(random_state=0).fit(table.drop(columns="died"), table["died"]).model_


@pytest.fixture(scope="module")
def fresh(fitted):
    """New patients' complete records, and the same with half their values hidden."""
    full = encode(simulate_clinic(400, seed=3).complete, fitted.inputs.schema)
    return full, np.where(np.random.default_rng(0).random(full.shape) < 0.5, GAP, full)


def test_range_and_chances_are_near_the_closed_form(linear):
    advice = Adviser.of(linear).advise(np.array([[1.0, GAP, GAP, GAP]]))
    ends = logit([advice.low[0, 1], advice.high[0, 1]])
    assert ends.mean() == pytest.approx(1, abs=0.25)
    assert 1 <= np.ptp(ends) / (2 * 1.645 * np.sqrt(5)) <= 1.25
    assert advice.gain[0] == pytest.approx(ndtr(-1 / np.sqrt(5)), abs=0.04)
    assert advice.test[0] == 1
    assert advice.test_gain[0] == pytest.approx(ndtr(-1 / 2), abs=0.04)


def test_a_complete_row_has_no_range_and_needs_no_test(linear):
    advice = Adviser.of(linear).advise(np.zeros((1, 4)))
    assert advice.low.tolist() == advice.risks.tolist() == advice.high.tolist()
    assert (advice.test[0], advice.gain[0]) == (NO_TEST, 0)
    assert np.isnan(advice.assumed).all()


def test_the_threshold_and_the_tolerance_say_when_a_test_is_needed(linear):
    row = np.array([[2.5, 0.0, GAP, GAP]])
    assert Adviser.of(linear).advise(row).test[0] == NO_TEST
    assert Adviser.of(linear, threshold=0.9).advise(row).test[0] == 2
    assert Adviser.of(linear, threshold=0.9, tolerance=0.6).advise(row).test[0] == NO_TEST


@pytest.mark.parametrize(("costs", "best"), [({"strong": 1.2}, 1), ({"strong": 10}, 2), ({"idle": 0}, 1)])
def test_costs_weigh_the_tests(linear, costs, best):
    assert Adviser.of(linear, costs=costs).advise(np.array([[1.0, GAP, GAP, GAP]])).test[0] == best


def test_a_barred_gap_is_neither_advised_nor_drawn_nor_assumed(linear):
    row, exempt = np.array([[1.0, GAP, GAP, 0.0]]), np.array([[False, True, False, False]])
    advice = Adviser.of(linear).advise(row, exempt, explain=True)
    assert advice.test[0] == 2
    assert 1 <= (logit(advice.high[0, 1]) - 1) / 1.645 <= 1.25
    assert np.isnan(advice.assumed[0]).tolist() == [True, True, False, True]
    assert 1 not in advice.reasons.columns


def test_tests_that_only_matter_together_are_still_advised():
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 3)))
    model = model_of(table, lambda values: values @ [0.0, 1.0, 1.5] - 2)
    advice = Adviser.of(model).advise(np.full((1, 3), GAP))
    assert advice.gain[0] == pytest.approx(0.25, abs=0.07)
    assert (advice.test[0], advice.test_gain[0]) == (2, 0)


def test_what_is_known_narrows_a_related_gap():
    rng = np.random.default_rng(0)
    urea = rng.normal(size=2000)
    table = pd.DataFrame({"urea": urea, "creatinine": urea + rng.normal(scale=0.2, size=2000)})
    advice = Adviser.of(model_of(table, lambda values: values[:, 1])).advise(
        np.array([[1.0, GAP], [GAP, GAP]])
    )
    assert advice.assumed[0, 1] == pytest.approx(1, abs=0.15)
    assert advice.test.tolist() == [NO_TEST, 1]


def test_levels_and_grades_are_drawn_about_as_often_as_they_occur():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({
        "age": rng.normal(size=4000),
        "rare": rng.random(4000) < 0.04,
        "blood": rng.choice(["O", "A", "B"], 4000, p=[0.6, 0.3, 0.1]),
        "grade": rng.choice(4, 4000, p=[0.85, 0.05, 0.05, 0.05]),
    })  # fmt: skip
    rare, blood, grade = gaps_of(model_of(table, None), [0.0, GAP, GAP, GAP]).quantiles[0]
    assert rare.mean() == pytest.approx(0.04, abs=0.015)
    assert np.bincount(blood.astype(int)) / len(blood) == pytest.approx([0.6, 0.3, 0.1], abs=0.03)
    assert (grade == 0).mean() == pytest.approx(0.85, abs=0.05)


@pytest.mark.parametrize("cuts", [[-0.5], [-0.2, 0.8]])
def test_a_drawn_category_follows_the_numbers_drawn_with_it(cuts):
    size = np.random.default_rng(0).normal(size=2000)
    model = model_of(pd.DataFrame({"size": size, "stage": np.digitize(size, cuts).astype(str)}), None)
    sizes, codes = gaps_of(model, [GAP, GAP]).draw(np.ones((1, 2)))[0]
    stages = np.array(model.inputs.schema[1].levels, dtype=int)[codes.astype(int)]
    assert np.corrcoef(sizes, stages)[0, 1] > 0.5


def test_draws_are_valid_for_their_columns(fitted):
    schema = fitted.inputs.schema
    draws = gaps_of(fitted, [GAP] * len(schema)).draw(np.ones((1, len(schema))))[0]
    for column, drawn in zip(schema, draws, strict=True):
        assert column.low <= drawn.min() < drawn.max() <= column.high
        assert column.kind == "number" or (drawn == drawn.round()).all()


def test_reasons_are_the_largest_differences_from_a_typical_value(linear):
    row, typical = np.array([[0.5, -1.0, 1.5, 3.0]]), typical_row(linear)
    reasons = Adviser.of(linear).advise(row, explain=True).reasons
    assert reasons.columns.tolist() == [[1, 2, 0]]
    assert reasons.effects[0, 0] == pytest.approx(0.5 - expit(2 + 2 * typical[1]))
    assert Adviser.of(linear).advise(typical[None], explain=True).reasons.columns.tolist() == [[-1] * 3]


def test_the_range_holds_new_patients_full_risks(fitted, fresh):
    full, hidden = fresh
    advice, risks = Adviser.of(fitted).advise(hidden), fitted.predict(full)
    assert 0.85 <= ((advice.low <= risks) & (risks <= advice.high)).mean() <= 0.96


def test_following_the_advice_reaches_the_full_decision_with_few_tests(fitted, fresh):
    (full, hidden), adviser = fresh, Adviser.of(fitted)
    values, rows = hidden.copy(), np.arange(len(full))
    while len(rows):
        tests = adviser.advise(values[rows]).test
        rows, tests = rows[tests != NO_TEST], tests[tests != NO_TEST]
        assert np.isnan(values[rows, tests]).all()
        values[rows, tests] = full[rows, tests]
    decided, right = (adviser.rule.decide(fitted.predict(each)) for each in (values, full))
    assert (decided == right).mean() >= 0.97
    assert np.isnan(values).sum() >= 2 / 3 * np.isnan(hidden).sum()


def test_advice_does_not_depend_on_the_batch_or_the_cores(fitted, fresh):
    adviser, rows = Adviser.of(fitted), fresh[1][:40]
    with using_jobs(2):
        together = adviser.advise(rows, explain=True)
    for at in range(len(rows)):
        with using_jobs(1):
            alone = adviser.advise(rows[[at]], explain=True)
        for part, whole in ((alone, together), (alone.reasons, together.reasons)):
            for name in vars(part).keys() - {"reasons"}:
                np.testing.assert_allclose(getattr(part, name)[0], getattr(whole, name)[at], atol=1e-9)


def test_a_named_imputer_gives_the_assumed_values(clinic):
    table = clinic.table[["age", "sodium", "urea"]]
    model = Classifier(imputer="mean", estimator="logistic", random_state=0).fit(table, clinic.table["died"])
    assumed = Adviser.of(model.model_).advise(np.array([[90.0, 125.0, GAP]])).assumed
    assert assumed[0, 2] == pytest.approx(table["urea"].mean())


def test_a_risk_at_the_threshold_is_an_alarm_whichever_class_is_the_event():
    risks = np.array([[0.25, 0.75], [0.2, 0.8]])
    assert Rule(0, 0.25).decide(risks).tolist() == [0, 1]
    assert Rule(0, 0.25).lead(risks, np.array([0, 0])) == pytest.approx([0, logit(0.2) - logit(0.25)])


@pytest.mark.parametrize(
    ("low", "middle", "high", "near", "far"),
    [
        (0.4, (0.6, 1.4), 4.0, [0.2, 7.5], [88.0]),  # Creatinine, then in µmol/L.
        (44.0, (80, 160), 199.0, [30.0, 250.0], [5.5]),  # Glucose, then in mmol/L.
        (18.0, (40, 80), 90.0, [104.0], [150.0]),
        (34.0, (36, 38), 41.0, [32.0, 42.5], [98.6]),
        (0.0, (0, 0), 17.0, [0.0, 20.0], [-1.0, 999.0]),
        (1.0, (1, 5), 85.0, [101.0], [999.0]),  # Ages, mostly of children.
        (140.0, (155, 180), 200.0, [210.0], [1.7]),  # Height, then in metres.
        (-3.0, (-1, 1.2), 3.0, [-5.0, 5.0], [-9.0]),
    ],
)
def test_far_values(low, middle, high, near, far):
    schema, bulk = Schema((Column("x", "number", low, high),)), np.linspace(*middle, 101)
    coding = fit_coding(np.r_[low, bulk, high][:, None], schema, "compressed")
    flags = far_values(np.array([[GAP, *near, *far]]).T, schema, coding)
    assert flags.ravel().tolist() == [False] * (1 + len(near)) + [True] * len(far)


def test_a_skewed_tests_tails_are_not_far_but_another_unit_is():
    table = simulate_clinic(600).table[["troponin", "nt_probnp", "creatinine"]]
    schema = infer_schema(table)[0]
    coding = fit_coding(encode(table, schema), schema, "compressed")
    assert not far_values(np.array([[366, 11, 5.0], [0.8, 70_000, 0.3]]), schema, coding).any()
    assert far_values(np.array([[0.016, 1, 0.5 * 88.4], [16_000, 0, 0.011]]), schema, coding).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 20}, "between 0 and 1"),
        ({"tolerance": GAP}, "chance below 1"),
        ({"costs": {"strng": 2}}, "Did you mean 'strong'"),
        ({"costs": {"weak": -1}}, "cost of 'weak'"),
    ],
)
def test_bad_settings_are_refused(linear, options, message):
    with pytest.raises(SutureError, match=message):
        Adviser.of(linear, **options)


def test_a_typical_value_keeps_the_digits_in_which_its_column_varies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": rng.integers(2010, 2017, 900), "density": rng.normal(1.015, 0.002, 900)})
    assert typical_row(model_of(table, None)) == pytest.approx([2013, 1.015], abs=5e-4)


def test_the_assumed_value_is_the_named_imputers_after_a_cut_of_columns():
    table = pd.DataFrame({"sparse": [1.5, GAP] * 30, "a": np.arange(60.0) / 3, "b": np.arange(60.0) / 7})
    model = Classifier(imputer="mean", selector="missing-share", estimator="logistic")
    assumed = Adviser.of(model.fit(table, np.arange(60) % 2).model_).advise(np.array([[GAP, 0]])).assumed
    assert assumed[0, 0] == pytest.approx(table["a"].mean())
