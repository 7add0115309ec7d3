import numpy as np
import pytest
from pytest import approx

from suture import Classifier, Outcome, SutureError
from suture.validation.held_out import HeldOut

RNG = np.random.default_rng(0)
X, KEPT = RNG.normal(size=(200, 2)), np.arange(200) >= 60
EVENT, WEIGHTS = X[:, 0] + RNG.normal(size=200) > 0, RNG.lognormal(size=200)


@pytest.mark.parametrize("odd", [2, 0.5])
def test_a_weightless_row_has_no_say_in_the_kind_or_the_classes(odd):
    outcome = Outcome.of(np.where(KEPT, EVENT, odd), weights=KEPT)
    assert outcome.classes == (0, 1) and (outcome.labels == np.where(KEPT, EVENT, -1)).all()


def test_a_weightless_row_has_no_say_in_the_horizons():
    time = np.linspace(0.1, 4, 200) * np.where(KEPT, 1, 100)
    wanted = Outcome.of(EVENT[KEPT], time=time[KEPT]).kind.horizons
    assert Outcome.of(EVENT, time=time).kind.horizons != wanted
    assert Outcome.of(EVENT, time=time, weights=KEPT).kind.horizons == wanted
    assert Outcome.of(EVENT, time=time).weighted(KEPT).kind.horizons == wanted


def test_a_score_takes_its_weights_from_either_place_but_not_both():
    model, weighted = Classifier(estimator="logistic").fit(X, EVENT), Outcome.of(EVENT, weights=WEIGHTS)
    right = approx(np.average(model.predict(X) == EVENT, weights=WEIGHTS))
    assert model.score(X, weighted) == right and model.score(X, Outcome.of(EVENT), WEIGHTS) == right
    with pytest.raises(SutureError, match="in one place"):
        model.score(X, weighted, WEIGHTS)


def test_only_unequal_weights_widen_an_interval_for_their_tails():
    def tails(weights):
        return (
            HeldOut.once(Outcome.of(EVENT, weights=weights), np.full((200, 2), 0.5)).estimate("brier").tails
        )

    assert [tails(None), tails(KEPT), tails(WEIGHTS)] == ["light", "light", "heavy"]
