import numpy as np
import pytest
from scipy.optimize import approx_fprime

from suture.engines.cumulative import CumulativeLikelihood, at_least, by_grade, fit_proportional_odds

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(300, 2))
GRADES = np.digitize(FEATURES @ [1, -0.5] + RNG.logistic(size=300), [-1, 0, 1.5])
WEIGHTS = RNG.integers(1, 5, 300).astype(float)


def test_the_weighted_fit_and_its_standard_errors_are_those_of_polr():
    model = fit_proportional_odds(FEATURES, GRADES, 4, WEIGHTS)
    terms = np.r_[model.slopes, model.cuts]
    information = CumulativeLikelihood(FEATURES, GRADES, 4, WEIGHTS).derivatives(terms)[1]

    # MASS::polr(factor(grade) ~ a + b, weights = w), whose cuts have the other sign.
    assert terms == pytest.approx([0.95865, -0.380273, 1.073593, -0.133934, -1.473858], abs=1e-5)
    assert np.sqrt(np.linalg.inv(information).diagonal()) == pytest.approx(
        [0.077682, 0.06909, 0.088238, 0.07921, 0.097076], abs=1e-5
    )


def test_the_derivatives_are_those_of_the_value():
    likelihood, terms = CumulativeLikelihood(FEATURES, GRADES, 4, WEIGHTS), np.array([0.3, 0.2, 1, 0, -2])
    gradient, information = likelihood.derivatives(terms)

    assert gradient == pytest.approx(approx_fprime(terms, likelihood.value), rel=1e-4)
    assert information == pytest.approx(
        approx_fprime(terms, lambda at: likelihood.derivatives(at)[0]), abs=1e-3
    )
    assert likelihood.row_gradients(terms).sum(axis=0) == pytest.approx(gradient)


@pytest.mark.parametrize("absent", [0, 2, 4])
def test_a_grade_that_no_row_has_keeps_a_small_chance(absent):
    grades = GRADES + (absent <= GRADES)
    risks = fit_proportional_odds(FEATURES, grades, 5, np.ones(300), prior=0.25).predict(FEATURES)

    assert (risks > 0).all()
    assert risks[:, absent].mean() < 0.003
    assert by_grade(at_least(risks)) == pytest.approx(risks)
