"""The JSON API, called in process. Nothing here listens on an address."""

import base64
import gzip
import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import run

import suture

pytest.importorskip("fastapi", reason="needs the serve extra")

from fastapi.testclient import TestClient

from suture.tasks.predict.advice.adviser import Adviser
from suture.web import server
from suture.web.access import Access
from suture.web.app import MOST_FILE_BYTES, MOST_PATIENT_BYTES, build_app
from suture.web.bedside import answers, uploads
from suture.web.bedside.form import Form

TOKEN = "a-token-only-for-tests"
PATIENT = {"age": 78, "sex": "male", "creatinine": 1.4, "nyha_class": "II", "sodium": None}


def client_of(state, token=None):
    return TestClient(build_app(Adviser.of(state), Access(token)), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def state(model):
    return suture.load(model).model_


@pytest.fixture(scope="module")
def client(state):
    with client_of(state) as client:
        yield client


@pytest.fixture(scope="module")
def form(state):
    return Form(state)


def test_advice_is_what_predict_gives(client, model, state):
    table = pd.DataFrame([PATIENT]).reindex(columns=state.inputs.schema.names)
    row, advice = (
        suture.predict(model, table, explain=True).risks.iloc[0],
        client.post("/api/advice", json=PATIENT).json(),
    )
    assert [advice["risk"], *advice["range"]] == row[["risk", "range_low", "range_high"]].tolist()
    assert advice["next_test"] == {"field": row["next_test"], "chance": row["next_test_chance"]}
    assert {f"assumed_{name}": value for name, value in advice["assumed"].items()} == dict(
        row.filter(like="assumed_").dropna()
    )
    assert [reason["field"] for reason in advice["reasons"]] == row.filter(like="reason_").tolist()
    assert client.post("/api/risk", json=PATIENT).json().items() <= advice.items()


def test_a_reasons_effect_is_what_entering_the_typical_value_takes_away(client):
    advice = client.post("/api/advice", json=PATIENT).json()
    reason = advice["reasons"][0]
    other = client.post("/api/risk", json=PATIENT | {reason["field"]: reason["typical"]}).json()
    assert advice["risk"] - other["risk"] == pytest.approx(reason["effect"])


def test_typed_values_are_read_as_in_a_file(client):
    typed = {"age": " 78 ", "sex": "M", "creatinine": "1,4", "nyha_class": "ii", "sodium": "n/a"}
    assert (
        client.post("/api/risk", json=typed).json()["risk"]
        == client.post("/api/risk", json=PATIENT).json()["risk"]
    )


@pytest.mark.parametrize(
    ("record", "field", "text"),
    [
        ({"age": 70}, "age", "A code for missing"),
        ({"creatinine": "1,234"}, "creatinine", "Far outside the training range"),
        ({"age": ">89"}, "age", "Read as 89."),
        ({"creatinine": 88}, "creatinine", "Far outside the training range"),
        ({"sex": "other"}, "sex", "Not seen in training"),
        ({"rhythm": "paced"}, "ejection_fraction", "Not applicable"),
    ],
)
def test_a_surprising_reading_is_noted_at_its_field(client, record, field, text):
    (note,) = client.post("/api/advice", json=record).json()["notes"]
    assert note["field"] == field
    assert note["text"].startswith(text)


CELLS = st.sampled_from([None, True, 0, 1, 70, 70.0, 61, 1.234, 30.5, "61", "male", "II", "yes", "NA", ""])


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from(["age", "bmi", "creatinine", "sex", "diabetes", "nyha_class"]), CELLS, max_size=2
    )
)
def test_the_quick_reading_never_differs_from_the_reader(state, form, record):
    if (values := form.read_plain(record)) is not None:
        assert answers.plain_risk(Adviser.of(state), form, values) == answers.risk(
            Adviser.of(state), form, record
        )


def test_ordinary_values_take_the_quick_reading(form):
    np.testing.assert_array_equal(form.read_plain(PATIENT), form.read(PATIENT).values)


@pytest.mark.parametrize("path", ["/api/risk", "/api/advice"])
@pytest.mark.parametrize(
    ("body", "field"),
    [
        ('{"agee": 61}', "agee"),
        ('{"age": [61]}', "age"),
        ('{"age": NaN}', "age"),
        ('{"age": true}', "age"),
        ('{"age": "inf"}', "age"),
        ('{"age": 61, "creatinine": "88 umol/L"}', "creatinine"),
        ('{"age": 1' + "0" * 400 + "}", "age"),
        ('{"age": 61, "age": 16}', "age"),
        ('{"sex": "' + "x" * 501 + '"}', "sex"),
        ('{"sex": "\\ud800"}', "sex"),
        ('{"\\ud800": 1}', "\ud800"),
        ("[]", "body"),
        ("age=61", "body"),
        ("[" * 100_000, "body"),
    ],
    ids=range(14),
)
def test_a_refusal_names_its_field(client, path, body, field):
    response = client.post(path, content=body)
    assert (response.status_code, response.json()["field"]) == (422, field)


def test_large_requests_are_refused_with_or_without_a_declared_length(client):
    assert client.post("/api/file", content=bytes(MOST_FILE_BYTES + 1)).status_code == 413
    assert client.post("/api/risk", content=iter([b" " * MOST_PATIENT_BYTES, b"{}"])).status_code == 413


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The folder that uploads pass through."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(uploads, "_MEMORY", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_an_upload_gives_the_file_that_predict_writes_and_leaves_nothing(client, model, ward_csv, scratch):
    scored = client.post("/api/file", params={"name": "../ward.csv"}, content=ward_csv.read_bytes()).json()
    run("predict", model, ward_csv, "-o", ward_csv.with_name("risks.csv"), "--explain")
    assert base64.b64decode(scored["content"]) == ward_csv.with_name("risks.csv").read_bytes()
    assert (scored["name"], scored["rows"], len(scored["preview"])) == ("ward_risks.csv", 12, 10)
    assert not list(scratch.iterdir())


def test_a_form_is_not_taken_for_a_table(client, ward_csv):
    response = client.post("/api/file", files={"file": ward_csv.read_bytes()})
    assert (response.status_code, "--data-binary" in response.text) == (422, True)


@pytest.mark.parametrize(("name", "pack"), [("ward.2.csv", bytes), ("ward.2.csv.gz", gzip.compress)])
def test_a_scored_file_keeps_its_whole_name(client, ward_csv, name, pack):
    scored = client.post("/api/file", params={"name": name}, content=pack(ward_csv.read_bytes())).json()
    assert scored["name"] == "ward.2_risks.csv"


@pytest.mark.parametrize("content", [b"", b"age\n61\n", b"PK\x03\x04 damaged"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.sav", "a.dta", "a.parquet", "a.csv.gz", "a.zip"])
def test_a_bad_upload_is_refused_by_name_and_leaves_nothing(client, scratch, name, content):
    response = client.post("/api/file", params={"name": name}, content=content)
    assert (response.status_code, response.json()["field"]) == (422, "file")
    assert name in response.json()["error"]
    assert str(scratch) not in response.text
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:80", 200),
        ("clinic.example", 400),
        ("localhost.example", 400),
        ("[", 400),
    ],
)
def test_only_this_machines_names_are_served(client, host, status):
    assert client.get("/", headers={"Host": host}).status_code == status


def test_another_sites_page_cannot_post(client):
    assert client.post("/api/risk", json={}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "clinic.example"])
def test_any_other_address_needs_a_token(host):
    with pytest.raises(suture.SutureError, match="needs a token"):
        Access.of(host, None)
    with pytest.raises(suture.SutureError, match="16 or more"):
        Access.of(host, "short")
    assert Access.of(host, TOKEN).token == TOKEN


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "http://localhost"])
def test_a_host_with_more_than_an_address_is_explained(host):
    with pytest.raises(suture.SutureError, match="--port 8000"):
        Access.of(host, None)


def test_the_command_refuses_before_it_listens(model, monkeypatch):
    monkeypatch.delenv("SUTURE_TOKEN", raising=False)
    monkeypatch.setattr(server, "_listen", lambda *_: pytest.fail("It listened."))
    assert "needs a token" in run("serve", model, "--host", "0.0.0.0", expect=1)
    monkeypatch.setattr(server, "find_spec", lambda _: None)
    assert "pip install 'suture[serve]'" in run("serve", model, expect=1)


def test_a_token_guards_every_path(state):
    client = client_of(state, TOKEN)
    for path in ("/", "/bedside.js", "/openapi.json", "/api/risk"):
        for header in ("", "Bearer ", f"Bearer {TOKEN}x", "Basic a", TOKEN):
            assert client.get(path, headers={"Authorization": header}).status_code == 401
    assert client.post("/api/risk", json={}, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert client.get("/", auth=("anyone", TOKEN), headers={"Host": "clinic.example"}).status_code == 200


def test_a_fault_logs_no_values(client, monkeypatch, caplog):
    def fail(adviser, form, record):
        raise KeyError(record)

    monkeypatch.setattr(answers, "consult", fail)
    response = client.post("/api/advice", json={"sex": "private"})
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text + response.text


def test_the_spec_lists_the_models_fields(client, state):
    body = client.get("/openapi.json").json()["paths"]["/api/advice"]["post"]["requestBody"]
    fields = body["content"]["application/json"]["schema"]["properties"]
    assert list(fields) == state.inputs.schema.names
    assert fields["nyha_class"]["examples"] == ["I", "II", "III", "IV"]


def test_a_date_and_a_column_that_only_decides_are_fields(clinic):
    table = clinic.table[["age", "urea", "sex", "rhythm", "died"]]
    table = table.assign(seen=pd.date_range("2020-01-01", periods=len(table)).strftime("%Y-%m-%d"))
    reading = suture.ReadOptions(keep="seen", not_applicable={"urea": "sex = female"})
    stages = suture.Classifier(estimator="logistic")
    result = suture.fit(table, "died", drop="sex", model=stages, folds=2, repeats=1, reading=reading)
    client = client_of(result.model.model_)
    assert client.post("/api/advice", json={"sex": "male"}).json()["assumed"]["seen"].startswith("2020-")
    assert client.post("/api/advice", json={"sex": "female", "seen": "2020-03-01"}).json()[
        "assumed"
    ].keys() == {"age", "rhythm"}
    assert client.post("/api/risk", json={"seen": "01/02/2020"}).json()["field"] == "seen"


def test_several_classes_from_a_model_without_a_card(clinic):
    table = clinic.complete
    fitted = suture.Classifier(estimator="logistic", random_state=0).fit(
        table[["age", "urea"]], table["rhythm"]
    )
    client = client_of(fitted.model_)
    advice = client.post("/api/advice", json={"age": 60}).json()
    assert advice["risk"] == advice["risks"][advice["decision"]] == max(advice["risks"].values())
    assert advice["range"] == advice["ranges"][advice["decision"]]
    assert "holds no validation" in client.get("/").text


@pytest.fixture(scope="module")
def timed(curves):
    with client_of(suture.load(curves).model_) as client:
        yield client


@pytest.mark.parametrize("route", ["risk", "advice"])
@pytest.mark.parametrize("horizon", [None, 1, 4.5])
def test_a_request_gets_the_curve_and_the_advice_for_its_own_time(timed, curves, route, horizon):
    query, patient = {"horizon": horizon} if horizon else {}, pd.DataFrame({"age": [70], "size": [np.nan]})
    found, model = timed.post(f"/api/{route}", json={"age": 70}, params=query).json(), suture.load(curves)
    expected = suture.predict(model, patient, horizon=horizon or 3).risks.iloc[0]
    assert (found["risk"], found["decision"]) == (pytest.approx(expected["risk"]), expected["decision"])
    if route == "advice":
        assert found["range"] == pytest.approx([expected["range_low"], expected["range_high"]])
    times = sorted({1, 3, horizon or 3})
    assert [one["time"] for one in found["horizons"]] == times
    assert [one["risk"] for one in found["horizons"]] == pytest.approx(model.predict_risk(patient, times)[0])
    measured = {time: list(figures["auc"]) for time, figures in model.model_.card.by_horizon}
    assert [one["auc"] for one in found["horizons"]] == [measured.get(time) for time in times]
    for name in ("risk", "competing"):
        risks = model.predict_risk(patient, found["curve"]["times"], competing=name == "competing")
        assert found["curve"][name] == pytest.approx(risks[0])


@pytest.mark.parametrize("horizon", ["0", "-1", "99", "nan", "soon", "", "1,3"])
def test_a_time_outside_the_follow_up_is_refused(timed, horizon):
    response = timed.post("/api/advice", json={"age": 70}, params={"horizon": horizon})
    assert (response.status_code, response.json()["field"]) == (422, "horizon")


def test_only_a_model_of_curves_takes_a_time(timed, client):
    for path in timed.get("/openapi.json").json()["paths"].values():
        assert "horizon" in [one["name"] for one in path["post"]["parameters"]]
    assert "parameters" not in client.get("/openapi.json").json()["paths"]["/api/risk"]["post"]
    assert client.post("/api/risk?horizon=2", json=PATIENT).status_code == 422
    assert list(client.post("/api/risk", json=PATIENT).json()) == [
        "risk",
        "risks",
        "decision",
        "gaps",
        "notes",
    ]


@pytest.mark.parametrize("horizon", [None, 2])
def test_a_file_gets_the_columns_of_predict_at_any_time(timed, curves, horizon, tmp_path):
    (ward := tmp_path / "ward.csv").write_text("age,size\n70,\n55,31\n")
    found = timed.post("/api/file", content=ward.read_bytes(), params={"horizon": horizon} if horizon else {})
    suture.predict(curves, ward, tmp_path / "risks.csv", horizon=horizon, explain=True)
    assert base64.b64decode(found.json()["content"]) == (tmp_path / "risks.csv").read_bytes()


def test_a_number_is_answered_as_predict_does_and_never_as_a_risk(by_kind):
    client = client_of(by_kind["number"].model_)
    row = suture.predict(by_kind["number"], pd.DataFrame({"age": [70], "size": np.nan})).risks.iloc[0]
    plain, advice = (
        client.post(f"/api/{path}", json={"age": 70}).json() for path in ("prediction", "advice")
    )
    assert plain == {name: advice[name] for name in plain}
    for name in ("prediction", "prediction_low", "prediction_high", "gaps", "narrowing"):
        assert advice[name] == row[name]
    assert advice["next_test"] == {"field": "size", "narrowing": row["next_test_narrowing"]}
    scored = client.post("/api/file?name=ward.csv", content="age,size\n70,31\n60,\n").json()
    assert (scored["name"], scored["columns"][0]) == ("ward_predictions.csv", "prediction")
    assert "risk" not in client.get("/openapi.json").text.lower()


def test_a_scale_is_answered_in_order_as_predict_does(by_kind):
    client = client_of(by_kind["scale"].model_)
    row = suture.predict(by_kind["scale"], pd.DataFrame({"age": [70], "size": np.nan})).risks.iloc[0]
    plain, advice = (client.post(f"/api/{path}", json={"age": 70}).json() for path in ("risk", "advice"))
    assert plain == {name: advice[name] for name in plain}
    assert (advice["grades"], advice["decision"]) == (["3", "2", "1", "0"], row["decision"])
    for grade in "210":
        ends = [row[f"range_{end}_{grade}_or_higher"] for end in ("low", "high")]
        assert advice["or_higher"][grade] == row[f"risk_{grade}_or_higher"]
        assert advice["or_higher_ranges"][grade] == ends
