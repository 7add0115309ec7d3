"""The additive form, as Python, as plain data and as a nomogram."""

import json
import math
import operator
from dataclasses import replace

import numpy as np
import pytest
from equations import GRADES, TERMS, fitted, study
from pytest import approx

from suture import Classifier, Outcome
from suture.engines.stacking import Stacker
from suture.estimators.additive import additive_form, full_text
from suture.estimators.chain import FittedChain
from suture.estimators.regrading import Regraded
from suture.tables.matrix.encoding import encode
from suture.validation.diagnostics.nomogram import NoNomogram, make_nomogram

TANGLED = (
    "cr(age) * sex + poly(log(marker), 2) + scale(age):stage + C(weight) + I((stage == 'II') * sqrt(marker))"
)
OPERATIONS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": pow,
    "I": float,
    "max": max,
    "log": math.log,
    "sqrt": math.sqrt,
}


def outside(plain, patient):
    """What a calculator would do with the plain form."""
    cells = [
        item["levels"].index(patient[item["name"]]) if "levels" in item else patient[item["name"]]
        for item in plain["items"]
    ]

    def value(node):
        if not isinstance(node, dict):
            return node
        if "item" in node:
            return node["by_level"][cells[node["item"]]] if "by_level" in node else cells[node["item"]]
        return OPERATIONS[node["operation"]](*map(value, node["of"]))

    def finished(risks):
        if update := link["recalibration"]:
            pairs = zip(update["shifts"], risks, strict=True)
            risks = shares(
                [math.exp(shift) * (risk + update["floor"]) ** update["slope"] for shift, risk in pairs]
            )
        return shares([max(risk, link["least_risk"]) for risk in risks])

    def shares(sizes):
        return [size / sum(sizes) for size in sizes]

    def incidence(horizon, risk=0.0, before=0.0):
        for _, *gains in (step for step in link["steps"] if step[0] <= horizon):
            hazards = [gain * math.exp(total) for gain, total in zip(gains, totals, strict=True)]
            risk -= math.exp(-before) * hazards[0] / sum(hazards) * math.expm1(-sum(hazards))
            before += sum(hazards)
        return finished([1 - risk, risk])[1]

    link, pieces = plain["link"], [piece for term in plain["terms"] for piece in term["pieces"]]
    totals = [
        constant + sum(value(piece["value"]) * piece["multiples"][at] for piece in pieces)
        for at, constant in enumerate(plain["constants"])
    ]
    match link["name"]:
        case "logit":
            return finished(shares([math.exp(totals[0] * (at == link["event"])) for at in (0, 1)]))
        case "softmax":
            return finished(shares([*map(math.exp, totals)]))
        case "cumulative":
            reached = [1, *(1 / (1 + math.exp(-totals[0] - cut)) for cut in link["cuts"]), 0]
            return finished([*map(operator.sub, reached, reached[1:])])
        case "hazards":
            return [*map(incidence, link["horizons"])]
    interval, (low, high) = link["interval"], link["interval"]["bounds"]
    ends = (
        totals[0] + sign * math.exp(np.interp(totals[0], interval["knots"], logs))
        for sign, logs in zip(interval["signs"], interval["log_reaches"], strict=True)
    )
    return [totals[0], *(np.clip(end, low, high) for end in ends)]


def check_form(state):
    new, form = study(20, seed=1).assign(age=np.linspace(20, 100, 20)), additive_form(state)
    values = encode(new, state.inputs.schema)
    wanted = state.predict(values)
    if state.chain.curves:
        wanted = np.column_stack([risks[:, 1] for _, risks in state.predict_horizons(values)])
    plain = json.loads(json.dumps(form.plain(), allow_nan=False))
    assert form.predict(encode(new, form.items)) == approx(wanted, abs=1e-9)
    assert np.array([outside(plain, row) for row in new.to_dict("records")]) == approx(wanted, abs=1e-9)


@pytest.mark.parametrize(
    ("target", "estimator"),
    [
        *((target, None) for target in ("number", "died", "grade", "status")),
        *[("number", "ridge"), ("died", "logistic"), ("grade", "logistic"), ("status", "cox")],
    ],
)
def test_the_form_and_its_plain_data_give_the_predictions(target, estimator):
    table = study()
    table["status"] += (table["status"] == 0) * (table.index % 2) * 2
    state = fitted(table, target, TANGLED, estimator=estimator, ratios=False).model_
    check_form(state)
    if state.chain.curves:
        assert state.chain.curves.baseline.causes == 2
        chain = replace(state.chain, predictor=replace(state.chain.curves, calibration_slopes=(0.7, 1.2)))
    elif target == "grade":
        other = study(seed=2)
        risks = state.predict(encode(other, state.inputs.schema))
        grades = other["grade"].map(GRADES.index).to_numpy(int)
        chain = FittedChain((), Regraded.fit(state.chain, risks, grades, np.ones(len(other))))
    else:
        chain = replace(state.chain, calibration=Stacker(np.array([0.7]), np.array([0.4])))
    check_form(updated := replace(state, chain=chain))
    assert full_text(updated) != full_text(state)


@pytest.mark.parametrize(("target", "event"), [("died", 0), ("stage", None)])
def test_a_selector_leaves_fewer_items_and_any_class_may_be_the_event(target, event):
    table = study()
    model = Classifier(estimator="logistic", selector="t-test:k=2", random_state=0)
    state = model.fit(
        table[["age", "marker", "number", "sex"]], Outcome.of(table[target], event=event)
    ).model_
    assert state.chain.calibration is not None and len(additive_form(state).items) == 2
    check_form(state)


@pytest.mark.parametrize("estimator", ["default", "naive-bayes"])
def test_a_model_that_is_not_additive_has_no_form(estimator):
    assert additive_form(fitted(study(60), "died", estimator=estimator).model_) is None


def nomogram(target, terms=TERMS):
    form = additive_form(fitted(study(), target, terms, shrink=False, ratios=False).model_)
    return make_nomogram(form, of_risks=target != "number")


def test_the_points_are_those_of_r_s_nomogram():
    made = nomogram("died")
    points = {
        (axis.name, mark.text): mark.points for axis in (*made.items, *made.readings) for mark in axis.marks
    }
    theirs = {
        "age\n37 to 59": {"37": 47.85312, "50": 12.55311},
        "age\n59 to 83": {"70": 20.70108, "83": 66.59345},
        "marker\nif sex = female": {"3": 22.41451, "10": 37.5264, "145": 71.09146},
        "marker\nif sex = male": {"3": 0, "50": 72.54571, "145": 100},
        "stage": {"I": 0, "II": 9.259948, "III": 18.12049},
        "Risk": {"50%": 66.03235, "90%": 134.6309},
    }
    for name, marks in theirs.items():
        assert [points[name, text] for text in marks] == approx([*marks.values()], abs=1e-3)


@pytest.mark.parametrize("target", ["number", "grade", "status"])
def test_reading_the_nomogram_gives_the_prediction(target):
    form = additive_form(fitted(study(), target, "age + I(marker > 20) + stage", ratios=False).model_)
    made = make_nomogram(form, of_risks=target != "number")
    age, marker, stage = (dict(axis.marks) for axis in made.items)
    [band] = (text for text in marker if text.startswith(">20 to"))
    patient = encode(study()[:1].assign(age=70, marker=30, stage="II"), form.items)
    for axis, wanted in zip(made.readings, form.link.readings(form.predict(patient)).values(), strict=True):
        scale = [float(mark.text.rstrip("%")) / (1 if target == "number" else 100) for mark in axis.marks]
        read = np.interp(age["70"] + marker[band] + stage["II"], [mark.points for mark in axis.marks], scale)
        assert read == approx(wanted[0], abs=0.005)


def test_a_weak_number_with_many_steps_gets_few_marks():
    table = study().assign(sodium=np.resize([130, *range(132, 145)], 300))
    form = additive_form(fitted(table, "number", "log(marker) + sodium", ratios=False).model_)
    assert len(form.items[1].steps) == 14 and len(make_nomogram(form, of_risks=False).items[1].marks) < 6


def test_a_flat_stretch_is_one_mark():
    age, marker = nomogram("number", "max(age, 60) + I(marker >= 12.34)").items
    assert age.marks[0] == ("37 to 60", 0)
    assert [mark.text for mark in marker.marks] == ["3 to <12.34", "12.34 to 145"]


@pytest.mark.parametrize(
    ("terms", "reason"),
    [("age * marker", "numbers 'age', 'marker' act together"), ("age * stage * sex * C(weight)", "18 axes")],
)
def test_a_nomogram_says_what_rules_it_out(terms, reason):
    with pytest.raises(NoNomogram, match=reason):
        nomogram("died", terms)
