"""The page in Chromium, served by the real command on a free loopback port."""

import re
import signal
import subprocess
import sys

import pytest
from support import run

from suture.estimators.loading import as_learner
from suture.tasks.predict.advice.adviser import Adviser
from suture.web.access import Access

pytest.importorskip("fastapi", reason="needs the serve extra")
playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def address(model):
    command = [sys.executable, "-m", "suture", "serve", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=30)[0] == "", "The server logs nothing, and stops quietly."


@pytest.fixture
def page(browser, address):
    """Each test also checks that nothing comes from elsewhere, and that no script fails or is injected."""
    page, faults = browser.new_page(), []
    page.on("request", lambda request: address in request.url or faults.append(request.url))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
    page.goto(address)
    yield page
    page.close()
    assert not faults


def advice_for(page, address, **record):
    return page.request.post(f"{address}api/advice", data=record).json()


def test_the_result_follows_the_keyboard(page, address):
    expect(page.get_by_text("This is not a medical device")).to_be_visible()
    expect(page.locator("#advice")).to_be_hidden()
    page.keyboard.press("Tab")
    for keys in ("78", "m"):
        page.keyboard.press("Tab")
        page.keyboard.type(keys)
    advice = advice_for(page, address, age=78, sex="male")
    expect(page.locator("#range")).to_contain_text(
        "13 gaps measured, it would be {:.0%} to {:.0%}".format(*advice["range"])
    )
    expect(page.locator("#risk")).to_have_text(f"{advice['risk']:.0%}")
    expect(page.locator("#reasons li").first).to_contain_text(advice["reasons"][0]["field"])
    labelled = [{"sodium": "Serum sodium (mmol/L)"}.get(name, name) for name in list(advice["assumed"])]
    expect(page.locator("#assumed dt")).to_have_text(labelled)
    page.locator("#next-test button").press("Enter")
    expect(page.get_by_label(advice["next_test"]["field"], exact=True)).to_be_focused()
    page.get_by_role("button", name="Clear").press("Enter")
    expect(page.locator("#advice")).to_be_hidden()


def test_a_doubtful_value_is_marked_until_it_is_corrected(page):
    field = page.get_by_label("creatinine")
    field.fill("88")
    expect(field).to_have_accessible_description(re.compile("Another unit"))
    field.fill("1,0")
    expect(field).to_have_attribute("aria-invalid", "false")


def test_names_and_levels_stay_text(page):
    page.get_by_label("smoking").select_option(label='<img src=x onerror="alert(1)"> $x_1$')
    page.get_by_label("<script>alert(1)</script>").fill("9000")
    expect(page.locator("#doubts")).to_contain_text("<script>alert(1)</script>: Far outside")
    expect(page.locator("main img, main script")).to_have_count(0)


def test_a_phone_keeps_the_risk_in_view_without_scrolling_sideways(page):
    page.set_viewport_size({"width": 340, "height": 600})
    page.get_by_label("age", exact=True).fill("78")
    expect(page.locator("#summary")).to_contain_text("Next test")
    expect(page.locator("#summary")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_no_old_risk_stays_when_the_server_is_gone(page):
    page.get_by_label("age", exact=True).fill("78")
    expect(page.locator("#risk")).to_be_visible()
    page.route("**/api/advice", lambda route: route.abort())
    page.get_by_label("age", exact=True).fill("40")
    expect(page.locator("#message")).to_contain_text("does not answer")
    expect(page.locator("#risk")).to_be_hidden()


def test_a_dropped_file_is_scored_and_can_be_saved(page, model, ward_csv):
    carrying = "text => { const d = new DataTransfer(); d.items.add(new File([text], 'ward.csv')); return d }"
    page.dispatch_event("h1", "drop", {"dataTransfer": page.evaluate_handle(carrying, ward_csv.read_text())})
    expect(page.locator("#scored")).to_contain_text("Scored 12 rows")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download ward_risks.csv").click()
    run("predict", model, ward_csv, "-o", ward_csv.with_name("risks.csv"), "--explain")
    assert download.value.path().read_text() == ward_csv.with_name("risks.csv").read_text()


def test_a_chosen_file_that_does_not_fit_says_why(page, clinic_csv):
    page.set_input_files("#file", clinic_csv)
    expect(page.locator("#scored")).to_contain_text(
        "clinic.csv. It lacks columns that the model uses: '<script>"
    )


def test_a_port_in_use_is_refused(model, address):
    assert "Give another --port" in run("serve", model, "--port", address.strip("/").split(":")[-1], expect=1)


def in_process(browser, model):
    """A phone's page whose requests are answered in process, which spares the start of another server."""
    from fastapi.testclient import TestClient

    from suture.web.app import build_app

    client = TestClient(build_app(Adviser.of(model.model_), Access(None)))

    def respond(route, request):
        found = client.request(request.method, request.url, content=request.post_data_buffer)
        route.fulfill(status=found.status_code, headers=dict(found.headers), body=found.content)

    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.route("**/*", respond)
    page.goto("http://127.0.0.1/")
    return page, client


def test_a_number_has_its_interval_and_a_scale_its_grades_in_order(browser, by_kind):
    page, client = in_process(browser, by_kind["number"])
    page.get_by_label("age", exact=True).fill("70")
    advice = client.post("http://127.0.0.1/api/advice", json={"age": 70}).json()
    expect(page.locator("#range")).to_contain_text(
        "{prediction_low:.2f} to {prediction_high:.2f}".format(**advice)
    )
    expect(page.locator("#next-test")).to_contain_text(f"interval by {advice['next_test']['narrowing']:.0%}")
    expect(page.locator("body")).not_to_contain_text(re.compile("risk|decision|point", re.I))
    page.close()
    page, client = in_process(browser, by_kind["scale"])
    page.get_by_label("age", exact=True).fill("70")
    expect(page.locator("#bars tbody th")).to_have_text(["3", "2", "1", "0"])
    expect(page.locator("#bars .median th")).to_have_text(page.locator("#risk").inner_text())
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.close()


def test_the_curve_and_the_advice_follow_the_chosen_time(browser, curves):
    page, client = in_process(browser, as_learner(curves, [1, 2]))
    page.get_by_label("size", exact=True).fill("36")
    early, late = client.post("http://127.0.0.1/api/risk", json={"size": 36}).json()["horizons"]
    expect(page.get_by_role("img")).to_have_accessible_name(
        re.compile(f"{early['risk']:.0%} by 1 .competing")
    )
    expect(page.locator("#risk")).to_have_text(f"{late['risk']:.0%}")
    expect(page.locator("#validated")).to_contain_text("not validated")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="1", exact=True).click()
    expect(page.locator("#risk")).to_have_text(f"{early['risk']:.0%}")
    expect(page.locator("#validated")).to_contain_text(f"was {early['auc'][0]:.2f}")
    page.get_by_label("The risk that 'status' is 'relapse' by").fill("99")
    expect(page.locator("#message")).to_contain_text("within the model's follow-up")
    expect(page.locator("#advice")).to_be_hidden()
    page.close()
