"""Every page in Chromium, on a phone and on A4."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suture
from suture.reporting.document import Document, Section, Table
from suture.reporting.plots.labels import fitted, text_width
from suture.tasks.compare.page import comparison_page
from suture.tasks.pool.run import pool_table
from suture.tasks.profile.page import profile_page
from suture.tasks.reproduce.plots import draw
from suture.tasks.reproduce.studies import reproduction

FAULTS = Path(__file__).with_name("legibility.js").read_text(encoding="utf-8")
A4 = round((210 - 28) / 25.4 * 96)
PARTS = ["systolic", "diastolic", *(f"segment_{at}" for at in range(22))]
NAMES = [f"left_ventricular_wall_{part}_thickness_on_echocardiography_mm" for part in PARTS]
WARD = "WardOfFirstAdmissionAsRecordedInTheHospitalInformationSystem"
QUICK = {"folds": 2, "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


def ward(columns, rows=300, **outcomes):
    """Long names that differ only in the middle. Each outcome is a function of a noisy score."""
    rng = np.random.default_rng(0)
    values, level = rng.normal(size=(rows, columns)), rng.integers(4, size=rows)
    score = values[:, :4].sum(axis=1) + 0.8 * level + rng.normal(size=rows)
    is_blank = (rng.random((16, columns)) < 0.15)[rng.integers(16, size=rows)]
    table = pd.DataFrame(np.where(is_blank, np.nan, 2e5 + 4e4 * values).round(), columns=NAMES[:columns])
    wards = pd.Series([f"Department of general {at} medicine and care of the elderly" for at in "ABCD"])
    table[WARD] = wards[level].mask(rng.random(rows) < 0.1).to_numpy()
    return table.assign(**{name: outcome(score) for name, outcome in outcomes.items()})


def classes(count):
    names = [f"Carcinoma of the upper {at} quadrant, not otherwise specified" for at in range(count)]
    return lambda score: pd.qcut(score, count, labels=names).astype(str)


def quickly(table, target, estimator="logistic", kind=suture.Classifier, **settings):
    return suture.fit(table, target, model=kind(imputer="mean", estimator=estimator), **QUICK, **settings)


@cache
def rare():
    return quickly(ward(24, 500, died=lambda score: score > np.quantile(score, 0.96)), "died", site=WARD)


def survival():
    table = ward(
        3, days=lambda score: (2000 * np.exp(-score / 3)).round(), died=lambda score: score % 1 < 0.7
    )
    formula = f"died ~ cr({NAMES[0]}, df=3) + {NAMES[1]} + {NAMES[2]} + {WARD}"
    return suture.fit(table, "died", time="days", horizon=1500, formula=formula, **QUICK)


def compared(*arguments, **settings):
    return comparison_page(suture.compare(*arguments, **QUICK, **settings).comparison, "ward.csv", [])


def reproduced():
    rng, methods = np.random.default_rng(0), [f"method_{at}" for at in range(8)]
    table = pd.DataFrame(rng.random((10, 8)), [f"imputer_{at} + selector" for at in range(10)], methods)
    heights = {name: dict(zip(methods, rng.random((8, 12)), strict=True)) for name in NAMES[:4]}
    charts = [
        reproduction.Plot("heat", table, "Heat"),
        reproduction.Plot("bars", table.iloc[:, :3], "Bars"),
        reproduction.Plot("lines", table.reset_index(drop=True), "Lines"),
        reproduction.Histograms(dict.fromkeys(heights, np.arange(13.0)), heights, "Histograms"),
        reproduction.Dendrogram(np.array([[0, 1, 0.4, 2], [2, 3, 1.2, 3]]), NAMES[:3], "Dendrogram"),
    ]
    return Document("A study", [Section("Charts", [draw("chart", chart) for chart in charts])])


NUMBER = "total_cost_of_the_first_admission_in_the_local_currency"
PAGES = {
    "rare": rare,
    "validation": lambda: suture.validate(rare().model, ward(24, died=lambda score: score > 4), jobs=1),
    "classes": lambda: quickly(ward(2, site=classes(12)), "site"),
    "scale": lambda: quickly(
        ward(2, grade=lambda score: pd.qcut(score, 5).codes),
        "grade",
        reading=suture.ReadOptions(ordered="grade"),
    ),
    "number": lambda: quickly(
        ward(2, **{NUMBER: lambda score: 1e5 * (9 + score)}), NUMBER, "ridge", suture.Regressor
    ),
    "survival": survival,
    "points": lambda: quickly(ward(5, died=lambda score: score > 1), "died", "points:items=5"),
    "pool": lambda: pool_table(
        ward(2, died=lambda score: score > 1),
        f"died ~ {NAMES[0]} + {NAMES[1]} + {WARD}",
        draws=2,
        jobs=1,
    ),
    "profile": lambda: profile_page(suture.profile(ward(24))),
    "imputers": lambda: compared(ward(24, 80), imputer="mean,knn", rates=[0.1, 0.3]),
    "pipelines": lambda: compared(ward(2, site=classes(12)), "site", imputer="mean,knn", model="logistic"),
    "reproduce": reproduced,
}


@cache
def page(name):
    made = PAGES[name]()
    return (
        made if isinstance(made, str) else (made if isinstance(made, Document) else suture.report(made)).html
    )


def printed(tab, html, path):
    """The text of each sheet."""
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext on the PATH")
    tab.set_content(html)
    tab.emulate_media(media="print")
    tab.pdf(path=path, format="A4")
    return subprocess.check_output(["pdftotext", "-layout", path, "-"], encoding="utf-8").split("\f")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_can_be_read_on_a_phone_and_on_paper(tab, name):
    tab.set_content(page(name))
    faults = {}
    for media, width, least in (("screen", 390, 9), ("print", A4, 7 * 96 / 72)):
        tab.set_viewport_size({"width": width, "height": 900})
        tab.emulate_media(media=media)
        faults[media] = tab.evaluate(FAULTS, least)
    assert faults == {"screen": [], "print": []}


def test_a_wide_heat_map_prints_every_cell_once_beside_its_name(tab, tmp_path):
    rows = [
        [name, *(f"{row}.{column:02}" for column in range(24))] for row, name in enumerate(["mean", "knn"])
    ]
    table = Table(["", *NAMES], rows, shades=np.zeros((2, 24)))
    text = "".join(printed(tab, Document("Wide", [Section("", [table])]).html, tmp_path / "page.pdf"))
    for name, *cells in rows:
        assert " ".join(re.findall(rf"^ *{name} (.*)", text, re.MULTILINE)).split() == cells


def test_a_score_card_prints_on_one_sheet(tab, tmp_path):
    """Wherever on a sheet the text before it ends."""
    for room in (0, 60, 120):
        html = page("points").replace("</nav>", f'</nav><div style="height: {room}mm"></div>')
        html = html.replace("</style>", "section ~ section { display: none }</style>")
        sheets = printed(tab, html, tmp_path / "page.pdf")
        assert (
            sum(bool(re.search(r"^ *(Points|Total|Risk) +\d|not measured", one, re.M)) for one in sheets) == 1
        )


@pytest.mark.parametrize(
    "names", [NAMES, [name.replace("_", "") for name in NAMES], ["a b", "a  b", "心" * 40]]
)
def test_shortened_names_fit_and_stay_apart(names):
    labels = fitted(names, 1.6)
    assert len({*labels}) == len(names) and max(map(text_width, labels)) <= 1.6
    if names is NAMES:
        assert all(part.split("_")[-1] in label for part, label in zip(PARTS, labels, strict=True))
