"""A points score: what is on its card, and that the card alone gives the model's risk."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import suture
from suture.engines.hazards.likelihood import PartialLikelihood
from suture.engines.linear import fit_linear
from suture.estimators.additive import additive_form
from suture.estimators.score_card import ScoreCard
from suture.methods.default.points.bins import roundest
from suture.methods.default.points.method import _subdistribution_times
from suture.outcomes.follow_up import FollowUp
from suture.tables.matrix.encoding import encode

STAGES = ["mild", "moderate", "severe", "critical"]


def patients(rows, seed):
    """Risk rises with age and stage, is U-shaped in sodium, and is high where lactate was not measured."""
    rng = np.random.default_rng(seed)
    age, sodium, lactate = rng.normal(size=(3, rows))
    stage, site, gap = rng.integers(4, size=rows), rng.integers(3, size=rows), rng.random(rows) < 0.2
    table = pd.DataFrame(
        {
            "age": (65 + 12 * age).astype(int),
            "sodium": (138 + 4 * sodium).round(1),
            "lactate": np.where(gap, np.nan, np.exp(lactate / 2).round(1)),
            "stage": pd.Categorical.from_codes(stage, STAGES, ordered=True),
            "site": np.array(["arm", "leg", "trunk"])[site],
            "noise": rng.normal(size=rows),
        }
    )
    score = 0.7 * age + 0.5 * sodium**2 + np.where(gap, 1.5, 0.4 * lactate) + 0.4 * stage + (site == 1) - 2.7
    return table, score, rng


def follow_up(score, competing, rng):
    times = rng.exponential(size=(3, len(score))) / [
        0.3 * np.exp(score),
        0.2 * np.exp(competing),
        0.15 + 0 * score,
    ]
    status = np.array(["event", "other", "lost"])[times.argmin(axis=0)]
    return suture.Outcome.of(status, time=times.min(axis=0), event="event", competing="other", horizon=[1, 3])


@cache
def fitted(kind):
    table, score, rng = patients(1500, 0)
    if kind == "survival":
        return suture.Survival(estimator="points", random_state=0).fit(
            table, follow_up(score, -score / 3, rng)
        )
    died = (rng.random(len(score)) < expit(score)).astype(int)
    outcome = suture.Outcome.of(1 - died, event=0) if kind == "event is class 0" else died
    selector = "t-test:k=4" if kind == "calibrated" else None
    return suture.Classifier(estimator="points", selector=selector, random_state=0).fit(table, outcome)


def card_of(model):
    return ScoreCard.of(model.model_)


def is_in(band, value):
    """Read a band as a person would."""
    if band == "any other level":
        return False
    if pd.isna(value) or band == "not measured":
        return pd.isna(value) and band == "not measured"
    if isinstance(value, str):
        return value in band.split(", ")
    ends = [float(each) for each in re.findall(r"-?[\d.]+", band)]
    if "under" in band:
        return value < ends[-1] and (len(ends) == 1 or value >= ends[0])
    return value >= ends[0] and ("more" in band or value <= ends[-1])


def by_hand(card, table):
    lines = list(card.points.itertuples(index=False))
    rows = table.to_dict("records")
    ticked = [[points for item, band, points in lines if is_in(band, row[item])] for row in rows]
    assert {len(each) for each in ticked} == {len(card.columns)}
    return card.risks.loc[[sum(each) for each in ticked]].to_numpy()


@pytest.mark.parametrize("kind", ["binary", "event is class 0", "calibrated", "survival"])
def test_adding_up_the_card_gives_the_models_risk(kind):
    model, (new, _, rng) = fitted(kind), patients(200, 1)
    new = new.dropna() if kind == "calibrated" else new.mask(rng.random(new.shape) < 0.1)
    card, event = card_of(model), int(kind != "event is class 0")
    risks = model.predict_risk(new) if kind == "survival" else model.predict_proba(new)[:, [event]]

    np.testing.assert_allclose(by_hand(card, new), risks, rtol=1e-12)
    form = additive_form(model.model_)
    outputs = form.predict(encode(new, form.items))
    np.testing.assert_allclose(outputs if kind == "survival" else outputs[:, [event]], risks, rtol=1e-9)
    assert (card.risks.diff().dropna() > 0).all(axis=None)
    assert ("not measured" in str(card)) == (kind != "calibrated")


@pytest.mark.parametrize("kind", ["binary", "event is class 0", "survival"])
def test_the_card_has_the_true_shapes_in_small_points_and_round_bands(kind):
    items = {item.column.name: item for item in card_of(fitted(kind)).score.items}

    assert set(items) == {"age", "sodium", "lactate", "stage", "site"}
    assert all(len(item.points) <= 4 and item.most <= 9 for item in items.values())
    assert all(min(*item.points, item.gap_points) == 0 for item in items.values())
    assert all(cut % 5 == 0 for cut in items["age"].cuts)
    assert all((np.diff(items[name].points) > 0).all() for name in ("age", "lactate", "stage"))
    assert ", ".join(items["stage"].bands) == ", ".join(STAGES)
    assert items["site"].bands[np.argmax(items["site"].points)] == "leg"
    assert min(items["sodium"].points[0], items["sodium"].points[-1]) > 0
    assert items["lactate"].gap_points > max(items["lactate"].points)
    assert items["age"].gap_points in items["age"].points[1:-1]


@pytest.mark.parametrize("kind", ["binary", "survival"])
def test_each_third_of_new_patients_has_the_risk_that_it_is_given(kind):
    new, score, _ = patients(6000, 2)
    if kind == "binary":
        risks, truth = fitted(kind).predict_proba(new)[:, 1], expit(score)
    else:
        own, other = 0.3 * np.exp(score), 0.2 * np.exp(-score / 3)
        risks, truth = fitted(kind).predict(new), own / (own + other) * -np.expm1(-3 * (own + other))
    errors = pd.Series(risks - truth).groupby(pd.qcut(risks, 3, labels=False)).mean()
    assert errors.abs().max() < 0.035


def test_noise_that_was_chosen_from_many_columns_moves_the_risk_little():
    rng = np.random.default_rng(0)
    spreads = [
        suture.Classifier(estimator="points", random_state=0)
        .fit(rng.normal(size=(150, 40)), np.arange(150) % 2)
        .predict_proba(rng.normal(size=(200, 40)))[:, 1]
        .std()
        for _ in range(4)
    ]
    assert np.median(spreads) < 0.06


def test_weights_decide_what_is_chosen():
    rng = np.random.default_rng(0)
    table, first = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]), np.arange(600) < 300
    died = rng.random(600) < expit(2 * np.where(first, table["a"], table["b"]))
    for name, heavy in (("a", first), ("b", ~first)):
        model = suture.Classifier(estimator="points:items=1", random_state=0)
        assert card_of(model.fit(table, died, sample_weight=1 + 9 * heavy)).columns == [name]


@pytest.mark.parametrize(
    ("names", "order"), [(["I", "II", "III", "IV"], None), (["d", "b", "a", "c"], ["d", "b", "a", "c"])]
)
def test_a_scale_keeps_its_order_through_a_chance_dip(names, order):
    sizes, shares = [100, 100, 100, 12], [0.1, 0.3, 0.6, 0.4]
    died = np.concatenate([np.arange(size) < size * share for size, share in zip(sizes, shares, strict=True)])
    cells = np.repeat(names, sizes)
    table = pd.DataFrame({"grade": pd.Categorical(cells, order, ordered=bool(order))})
    item = card_of(suture.Classifier(estimator="points", random_state=0).fit(table, died)).score.items[0]
    assert ", ".join(item.bands) == ", ".join(names)
    assert (np.diff(item.points) > 0).all()


def test_no_band_rests_on_under_five_patients():
    rng = np.random.default_rng(0)
    patient = np.arange(400) // 10
    marker = np.sort(rng.normal(size=40))[patient] + rng.normal(size=400) / 100
    table = pd.DataFrame({"marker": marker})
    model = suture.Classifier(estimator="points", random_state=0)
    model.fit(table, (patient > 36) | (rng.random(400) < patient / 100), groups=patient)
    bands = np.searchsorted(card_of(model).score.items[0].cuts, marker, "right")
    assert pd.Series(patient).groupby(bands).nunique().min() >= 5


def test_a_value_in_single_precision_reaches_its_cut_off():
    table = pd.DataFrame({"dose": np.tile([0.6, 0.7], 50)})
    model = suture.Classifier(estimator="points", random_state=0).fit(table, table["dose"] > 0.65)
    np.testing.assert_array_equal(model.predict_proba(table.astype("float32")), model.predict_proba(table))
    assert card_of(model).score.items[0].bands == ["under 0.7", "0.7 or more"]


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (61, 68, 65),
        (0.62, 0.7, 0.7),
        (1430, 2310, 2000),
        (1.012, 1.018, 1.015),
        (-7, -3, -5),
        (0, 1, 1),
        (-1, 3, 0),
    ],
)
def test_a_cut_off_is_the_roundest_number_in_reach(low, high, cut):
    assert roundest(low, high, (low + high) / 2) == cut


def competing_events():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 2))
    times = rng.exponential(size=(3, 3000)) / [np.exp(x[:, 0] / 2), np.exp(x[:, 1]), np.ones(3000)]
    return x, times.min(axis=0), (times.argmin(axis=0) + 1) % 3


def test_the_points_are_fitted_to_fine_and_grays_hazard():
    """R's coxph on survival::finegray. The second column raises only the competing hazard."""
    (x, time, cause), weights = competing_events(), np.ones(3000)
    times = _subdistribution_times(FollowUp(time, cause, ("other",)), weights, np.random.default_rng(0))
    loss, target = PartialLikelihood.of(times, cause == 1)
    np.testing.assert_allclose(
        fit_linear(x, target, loss, weights, 0).slopes[:, 0], [0.437, -0.3465], atol=0.015
    )


@pytest.mark.parametrize("outcome", [np.arange(60) % 3, suture.Outcome.of(np.arange(60) % 3, ordered=True)])
def test_other_outcomes_are_refused(outcome):
    with pytest.raises(suture.SutureError, match=r"'points' does not take a .* outcome, only"):
        suture.Classifier(estimator="points").fit(patients(60, 0)[0], outcome)


def test_a_table_too_small_for_any_band_gives_one_risk():
    model = suture.Classifier(estimator="points").fit(np.arange(8.0)[:, None], np.arange(8) % 2)
    assert "the same for all" in str(card_of(model))
    np.testing.assert_allclose(model.predict_proba([[0.0], [9.0]]), 0.5, atol=0.05)
