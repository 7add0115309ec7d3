"""The exported calculator, opened from its file in Chromium."""

import re
import warnings
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from equations import GRADES, TERMS, fitted, study
from pytest import approx
from support import run

import suture
from suture.engines.cumulative import at_least
from suture.engines.stacking import Stacker
from suture.estimators.chain import FittedChain
from suture.estimators.loading import estimator_of
from suture.estimators.regrading import Regraded
from suture.estimators.score_card import ScoreCard
from suture.tables.matrix.encoding import encode

TANGLED = "cr(age) * sex + poly(log(marker), 2) + C(weight) + I((stage == 'II') * sqrt(marker)) + I(age > 70)"
ENTER = """(patients) => patients.map((patient) => {
  for (const control of document.querySelectorAll("[data-field]")) {
    control.value = patient[control.dataset.field] ?? "";
  }
  document.querySelector("[data-field]").dispatchEvent(new Event("input", { bubbles: true }));
  const shown = document.querySelectorAll("#advice:not([hidden]) data:not([hidden] *)");
  return [...shown].flatMap((figure) => figure.value.split(" ").map(Number));
})"""


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(offline=True, viewport={"width": 390, "height": 800}).new_page()


@pytest.fixture
def opened(tab, tmp_path):
    """Exports a model and opens it. The page must request nothing, and no script may fail or be injected."""
    path, faults = tmp_path / "calculator.html", []
    listeners = {
        "request": lambda request: request.url == path.as_uri() or faults.append(request.url),
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: faults.append(message.text),
        "dialog": lambda dialog: faults.append(dialog.dismiss()),
    }

    def open_page(model, **options):
        suture.export(model, path, **options)
        tab.goto(path.as_uri())
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not faults


def shown_for(page, patients):
    """Each patient's figures, as the two ends of each range."""
    return np.array(page.evaluate(ENTER, patients.to_dict("records")))


def predicted(model, patients):
    """What `predict` gives, in the order of the page."""
    state = model.model_
    outputs = [risks for _, risks in state.predict_horizons(encode(patients, state.inputs.schema))]
    if state.kind.is_ordered:
        return np.hstack([outputs[0], at_least(outputs[0])])
    return np.hstack(
        [risks[:, state.kind.headline] if state.kind.has_classes else risks for risks in outputs]
    )


def model_of(target, estimator=None, terms=TANGLED, **options):
    table = study().assign(sort=lambda rows: rows["grade"], lived=lambda rows: 1 - rows["died"])
    if target == "competing":
        table, target = (
            table.assign(status=table["status"] + (table["status"] == 0) * (table.index % 2) * 2),
            "status",
        )
    if target == "lived":
        learner = suture.Classifier(estimator=estimator, random_state=0, **options)
        return learner.fit(
            table[["age", "marker", "sex", "stage"]], suture.Outcome.of(table[target], event=0)
        )
    return fitted(table, target, terms, estimator=estimator, ratios=False)


def recalibrated(model):
    state, chain = model.model_, model.model_.chain
    if chain.curves:
        slopes = (0.7, 1.2)[: chain.curves.baseline.causes]
        chain = replace(chain, predictor=replace(chain.curves, calibration_slopes=slopes))
    elif state.kind.is_ordered:
        other = study(seed=2)
        risks, grades = state.predict(encode(other, state.inputs.schema)), other["grade"].map(GRADES.index)
        chain = FittedChain((), Regraded.fit(chain, risks, grades.to_numpy(int), np.ones(len(other))))
    else:
        shifts = np.linspace(0.4, -0.3, len(state.classes) if len(state.classes) > 2 else 1)
        chain = replace(chain, calibration=Stacker(np.array([0.7]), shifts))
    return estimator_of(replace(state, chain=chain))


@pytest.mark.parametrize(
    ("target", "estimator", "is_updated"),
    [
        *((target, None, False) for target in ("number", "died", "grade", "status", "competing")),
        *[("number", "ridge", True), ("lived", "logistic", True), ("grade", "logistic", True)],
        *[("sort", "logistic", True), ("competing", "cox", True)],
        *[("died", "points", False), ("lived", "points", True), ("competing", "points", False)],
    ],
)
def test_the_page_equals_predict(opened, target, estimator, is_updated):
    model, patients = model_of(target, estimator), study(200, seed=1)
    model = recalibrated(model) if is_updated else model
    shown, wanted = shown_for(opened(model), patients), predicted(model, patients)
    if score := ScoreCard.of(model.model_):
        totals = score.score.add_up(encode(patients, model.model_.inputs.schema))
        wanted = np.column_stack([wanted, totals])
    assert shown == approx(
        wanted[:, [0, 0, 1, 2]] if target == "number" else wanted.repeat(2, axis=1), abs=1e-6
    )


@pytest.mark.parametrize(
    ("target", "estimator"), [("grade", None), ("competing", None), ("sort", "logistic")]
)
def test_blanks_give_the_range_that_they_allow(opened, target, estimator):
    model = model_of(target, estimator, TERMS)
    page, schema = opened(model), model.model_.inputs.schema
    allowed = {one.name: one.levels or np.linspace(one.low, one.high, 40) for one in schema}
    for known in ({"marker": 20, "sex": "male", "stage": "I"}, {"age": 50, "stage": "II"}, {"stage": "III"}):
        choices = allowed | {name: [value] for name, value in known.items()}
        every = predicted(model, pd.DataFrame(product(*choices.values()), columns=list(choices)))
        ends = np.column_stack([every.min(axis=0), every.max(axis=0)]).ravel()
        assert shown_for(page, pd.DataFrame([known]))[0] == approx(ends, abs=0.002)
    assert "age, marker, and sex blank" in page.inner_text("#range") and not page.locator(".point").count()


@pytest.mark.parametrize("imputer", [None, "mean"])
def test_a_score_with_a_blank_adds_its_rule_for_not_measured(opened, imputer):
    model = model_of("lived", "points", imputer=imputer)
    score, patient = ScoreCard.of(model.model_), study(1, seed=3)
    by_age = score.points.query("item == 'age'")["points"]
    total = score.score.add_up(encode(patient, model.model_.inputs.schema))[0]
    others = total - score.score.items[score.columns.index("age")].score(patient["age"].to_numpy())[0]
    ends = [others + by_age.min(), others + by_age.max()]
    rule = [] if imputer else predicted(model, patient.assign(age=np.nan))[0]
    shown = shown_for(opened(model), patient.drop(columns="age"))[0]
    assert ends[0] < ends[1] and shown == approx([*score.risks["risk"][ends], *ends, *rule], abs=1e-6)


@pytest.fixture(scope="module")
def read_from_cells():
    """Its marker has a unit, a long range and a code for missing, and some ages are in months."""
    table = study().assign(marker=lambda rows: (rows["marker"] * 100).round().astype(str) + " ng/L")
    reading = suture.ReadOptions(missing={"marker": 999}, convert={"age": "> 200: /12"}, trust=["marker"])
    equation = suture.Classifier(estimator=suture.Equation("died ~ age + log(marker) * sex", ratios=False))
    return suture.fit(
        table[["age", "marker", "sex", "died"]], "died", model=equation, folds=2, repeats=1, reading=reading
    ).model


def test_typed_values_are_never_silently_misread(opened, read_from_cells):
    page = opened(read_from_cells, labels={"AGE": "Age (years)"})
    usual = {"age": "61", "marker": "2000", "sex": "male"}
    for name, typed, meant, note in [
        ("age", " 61,5", 61.5, "Read as 61.5."),
        ("age", "61.125", 61.125, "Read as 61.125."),
        ("age", "732", 61, "Read as 61."),
        ("age", "101", 101, "Outside the range seen"),
        ("age", "sixty", None, "Enter one number"),
        ("age", "0x40", None, "Enter one number"),
        ("age", "6 1", None, "Enter one number"),
        ("age", ">89", None, "Enter one number"),
        ("marker", "2.000", 2000, "Read as 2000."),
        ("marker", "1.234,5", 1234.5, "Read as 1234.5."),
        ("marker", "2 000 ng/L", 2000, "Read as 2000."),
        ("marker", "2 ug/L", None, "Enter one number"),
        ("marker", "90.000", None, "Type 90000, or 90.0000"),
        ("marker", "0", None, "undefined at this value"),
    ]:
        patient = pd.DataFrame([usual | {name: typed}])
        wanted = (
            [] if meant is None else predicted(read_from_cells, patient.assign(**{name: meant}))[0].repeat(2)
        )
        assert shown_for(page, patient)[0] == approx(wanted, abs=1e-6), typed
        assert note in page.inner_text(f"[data-field={name}] + small"), typed
    coded, blank = shown_for(page, pd.DataFrame([usual | {"marker": "999"}, usual | {"marker": ""}]))
    assert coded.tolist() == blank.tolist() and blank[0] < blank[1]
    page.get_by_role("button", name="Clear").press("Enter")
    page.get_by_label("Age (years)").fill("x")
    page.get_by_label("marker (ng/L)").fill("-1")
    assert page.locator("[aria-invalid=true]").count() == 2 and page.locator("#advice").is_hidden()
    auc = "{:.3f} ({:.3f} to {:.3f})".format(*read_from_cells.model_.card.figures["auc"])
    assert auc in page.text_content("#about") and "300 rows" in page.inner_text("#about")


def test_dates_and_levels_of_every_type_are_read_as_predict_reads_them(opened):
    table = study(700).assign(
        smokes=lambda rows: rows["sex"] == "male",
        ward=[*"ABC" * 230, *"DDDDDEEEEE"],
        born=lambda rows: (pd.Timestamp("2020") - pd.to_timedelta(365 * rows["age"], "D")).dt.strftime("%F"),
    )[["smokes", "ward", "born", "died"]]
    reading = suture.ReadOptions(keep=["born"])
    model = suture.fit(table, "died", model="logistic", folds=2, repeats=1, reading=reading).model
    page, patients = opened(model), table[-20:].astype(str)
    wanted = suture.predict(model, patients).risks["risk"].to_numpy()
    assert shown_for(page, patients)[:, 0] == approx(wanted, abs=1e-6)
    page.get_by_label("born").fill("1961-02-30")
    assert page.inner_text("#message") == "Correct born to see the result."


def test_names_stay_text_and_the_page_cannot_send(opened):
    name, level = "</script><img src=x onerror=alert(1)>", '</script><!-- "{{ x }}" &amp;'
    table = study().replace({"male": level}).rename(columns={"age": name})
    model = suture.Classifier(estimator="logistic", random_state=0).fit(table[[name, "sex"]], table["died"])
    page = opened(model, title=f"<b>{level}")
    page.get_by_label(name).fill(str(table.at[0, name]))
    page.get_by_label("sex").select_option(label=level)
    assert page.inner_text("#risk") == f"{predicted(model, table[:1].assign(sex=level))[0, 0]:.1%}"
    assert page.inner_text("h1") == f"<b>{level}" and "nothing is known of its accuracy" in page.inner_text(
        "#about"
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    unwatched = page.context.new_page()  # The browser logs what its policy blocks.
    unwatched.goto(page.url)
    assert unwatched.evaluate("fetch('data:,').then(() => 'allowed', () => 'blocked')") == "blocked"


def test_the_command_writes_any_horizon_and_says_which_were_validated(curves, tmp_path):
    run(
        "export",
        curves,
        "-o",
        path := tmp_path / "page.html",
        "--horizon",
        "1,2",
        "--label",
        "size=Size (mm)",
    )
    text, auc = path.read_text(encoding="utf-8"), suture.load(curves).model_.card.figures_at(1)["auc"][0]
    assert all(part in text for part in ("by 1 and 2 (years)", "not validated at 2.", f"{auc:.3f}"))
    assert "Size (mm)" in re.sub("<.*?>", "", text)
    assert "allows for &#39;dead&#39; coming first" in text
    assert len(text) < 60_000 and ">By 1 (years)<" in text and ">By 2" not in text


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(tmp_path):
    model, output = model_of("died", "logistic"), tmp_path / "page.html"
    model.save(saved := tmp_path / "model.html")
    rare = fitted(study().assign(stage=["IV", *study()["stage"][1:]]), "died", "age + stage", ratios=False)
    for given, path, options, message in [
        (model_of("died", "naive-bayes"), output, {}, "not a sum of terms.*--model points"),
        (rare, output, {}, "under 5 patients.*--disclose"),
        (saved, saved, {}, "is an input"),
        (model, tmp_path / "page.csv", {}, "must end in .html"),
        (model, output, {"horizon": 2}, "no horizon"),
        (model, output, {"labels": {"agee": "Age"}}, "Did you mean 'age'"),
    ]:
        with pytest.raises(suture.SutureError, match=message):
            suture.export(given, path, **options)
    assert [*tmp_path.iterdir()] == [saved]
    suture.export(rare, output, disclose=True)
    assert ">IV<" in output.read_text(encoding="utf-8")


def test_the_card_the_page_and_predict_agree_on_blanks_limits_and_far_values(opened):
    rng = np.random.default_rng(0)
    marker, age, smokes = rng.random(600).round(2), rng.integers(60, 100, 600), rng.random(600) < 0.7
    died = rng.random(600) < 0.05 + 0.3 * (marker >= 0.5) + 0.3 * (age >= 80) + 0.3 * smokes
    table = pd.DataFrame(
        {"marker": marker, "age": age, "smoker": np.where(smokes, "yes", None), "died": died}
    )
    reading = suture.ReadOptions(blank={"smoker": "no"})
    model = suture.fit(
        table, "died", model="points:items=3", folds=2, repeats=1, reading=reading, jobs=1
    ).model
    card = model.score_card_
    points = card.points.set_index(["item", "band"])["points"]
    usual = points["marker", "0.5 or more"] + points["age", "80 or more"] + points["smoker", "yes"]
    cases = [
        ({"marker": "90"}, usual),
        (
            {"marker": "<0.5"},
            usual - points["marker", "0.5 or more"] + points["marker"].filter(like="under 0.5").item(),
        ),
        ({"marker": "≥0.5", "age": ">79"}, usual),
        ({"smoker": ""}, usual - points["smoker", "yes"] + points["smoker", "no, or blank"]),
    ]
    page = opened(model)
    for change, total in cases:
        patient = pd.DataFrame([{"marker": "0.7", "age": "85", "smoker": "yes"} | change])
        with warnings.catch_warnings(action="ignore"):
            risk = suture.predict(model, patient).risks["risk"][0]
        shown = shown_for(page, patient)[0]
        assert [risk, shown[-1 if "smoker" in change else 0]] == approx([card.risks["risk"][total]] * 2), (
            change
        )
    with pytest.raises(suture.SutureError, match="many times the training range"):
        suture.predict(model, table.assign(marker=marker * 88))
