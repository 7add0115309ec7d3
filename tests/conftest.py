import shutil

import pytest
from hypothesis import settings

from suture import simulate_clinic
from suture.base.settings import worded
from suture.cli.wording import as_flag

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def flags():
    """Messages name flags in every test, whichever way it comes in. test_notices.py covers the keywords."""
    with worded(as_flag):
        yield


@pytest.fixture
def clinic():
    return simulate_clinic(240, seed=1)


@pytest.fixture
def clinic_csv(clinic, tmp_path):
    path = tmp_path / "clinic.csv"
    clinic.table.to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)
