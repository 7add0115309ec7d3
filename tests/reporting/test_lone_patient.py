"""One patient has a rare level, a far value and a number of their own. No file that is shared shows them."""

import json
import re
from base64 import b64decode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support import run

from suture import Classifier, SutureError, fit, load, validate
from suture.methods.contracts import Training
from suture.reports import report
from suture.tables.matrix.schema import Column, Schema
from suture.tasks.reproduce.studies.columns import before_and_after

PATIENTS = 150
TRACES = re.compile(r"(?i)zanzibar|reactive|ask quill|\b7,?777\b|7\.78e|\b4,?321\b|\b6,?543\b")


def ward(visits, died="yes"):
    """Patient 0 is the lone one. Everybody has as many ``visits``."""
    rng = np.random.default_rng(0)
    age = rng.normal(60, 10, PATIENTS).round()
    patients = pd.DataFrame(
        {
            "patient_id": [f"P{number:03}" for number in range(PATIENTS)],
            "age": age,
            "born": rng.choice(["here", "abroad"], PATIENTS, p=[0.7, 0.3]),
            "hiv": "clear",
            "died": np.where(age + rng.normal(0, 10, PATIENTS) > 65, "yes", "no"),
        }
    )
    rows = patients.loc[patients.index.repeat(visits)].reset_index(drop=True)
    rows["ferritin"] = (rows["age"] + rng.normal(40, 5, len(rows))).round(1)
    rows["sodium"] = rng.normal(140, 3, len(rows)).round(1).astype(object)
    rows["dose"], rows["titre"] = 0.0, np.nan
    for name in ("ferritin", "born"):
        rows[name] = rows[name].mask(rng.random(len(rows)) < 0.2)
    lone, drift = rows.index < visits, np.arange(visits) / 100
    rows.loc[lone, ["born", "hiv", "died"]] = "Zanzibar", "reactive", died
    rows.loc[lone, ["ferritin", "dose", "titre"]] = np.add.outer(drift, [7777.0, 4321.0, 6543.0])
    rows.loc[0, "sodium"] = "ask Quill"
    return rows


def words_of(text):
    """What a reader sees of a page or a figure, and of the figures inside it."""
    if text.startswith("<?xml"):
        return " ".join(ElementTree.fromstring(text).itertext())
    images = re.compile(r"data:image/svg\+xml;base64,([^\"]*)")
    return images.sub(lambda found: words_of(b64decode(found[1]).decode()), text)


def assert_no_trace(folder):
    paths = [path for path in folder.rglob("*.*") if path.suffix in (".html", ".svg", ".csv", ".json")]
    assert paths
    for path in paths:
        if path.name != "predictions.csv":
            assert not TRACES.findall(words_of(path.read_text(encoding="utf-8"))), path.name


def fitted(rows, output=None, **options):
    # The far value is not yet settled, so the model does without it.
    rows = rows.assign(
        ferritin=rows["ferritin"].clip(upper=160), sodium=pd.to_numeric(rows["sodium"], "coerce")
    )
    return fit(rows, "died", output, model=Classifier(estimator="logistic"), repeats=1, **options)


@pytest.fixture(params=[1, 12])
def visits(request):
    return request.param


def test_a_fits_files(visits, tmp_path):
    result = fitted(ward(visits), tmp_path, subgroup="born,hiv")
    assert_no_trace(tmp_path)
    effects = report(result).tables["effects"].query("column == 'ferritin'")
    assert 0 < effects["value"].astype(float).max() < 140
    assert "&lt;5 stands for" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_files_of_a_site(visits, tmp_path):
    rows = ward(visits).assign(born=lambda rows: rows["born"].fillna("here"))
    assert {*fitted(rows, tmp_path, site="born").sites["stratum"]} == {"abroad", "here + (other)"}
    assert_no_trace(tmp_path)


def test_table_one_and_the_subgroups_read_alike_whatever_the_lone_patients_outcome(visits):
    """The lone patient trades outcomes with one who is otherwise like them, so the totals stay."""

    def shown(died, other):
        rows = ward(visits, died)
        rows.loc[rows["patient_id"] == "P001", ["born", "died"]] = "here", other
        tables = report(fitted(rows, subgroup="born")).tables
        table = tables["table_1"].query("column in ['born', 'hiv', 'dose', 'titre']")
        return table, tables["by_subgroup_1"][["stratum", "rows", "events"]]

    for one, other in zip(shown("yes", "no"), shown("no", "yes"), strict=True):
        pd.testing.assert_frame_equal(one, other)


@pytest.mark.filterwarnings("ignore::suture.SutureWarning")
def test_a_validations_files(visits, tmp_path):
    rows = ward(visits).drop(columns=["sodium", "dose", "titre"])
    model = fit(rows[visits:], "died", model=Classifier(estimator="logistic"), repeats=1).model
    validate(model, rows.assign(ferritin=rows["ferritin"].clip(upper=160)), tmp_path, subgroup="born")
    assert_no_trace(tmp_path)


def test_the_cohort_in_the_model_file(visits, tmp_path):
    fitted(ward(visits), tmp_path)
    columns = load(tmp_path / "model.suture").model_.card.cohort.columns
    assert visits not in {count for one in columns for count in (one.known, one.missing, *one.counts)}
    assert np.nanmax([(one.mean, one.deviation, *one.quartiles) for one in columns]) < 145


def test_the_training_rows_are_recognised_by_their_blurred_summary(visits):
    rows = ward(visits)[["patient_id", "age", "born", "hiv", "died"]]
    model = fit(rows, "died", model=Classifier(estimator="logistic"), repeats=1).model
    assert validate(model, rows).repeats_training
    with pytest.raises(SutureError, match="has 4 patients to validate on"):
        validate(model, rows[visits : 5 * visits])


@pytest.mark.parametrize(
    "command", [["impute", "-o", "long.csv"], ["pool", "--formula", "died ~ age + ferritin"]]
)
def test_the_diagnostics_of_draws(visits, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ward(visits).drop(columns=["sodium", "dose"])
    rows["ferritin"] = rows["ferritin"].clip(upper=160)
    rows["pulse"] = (rows["age"] + rows.index % 7).mask(rows.index < visits)
    rows.to_csv("ward.csv", index=False)
    (folder := tmp_path / "out").mkdir()
    run(
        command[0],
        "ward.csv",
        *command[1:],
        "--draws",
        3,
        "--sweeps",
        2,
        "--diagnostics",
        folder / "page.html",
    )
    assert_no_trace(folder)
    page = (folder / "page.html").read_text(encoding="utf-8")
    assert "<h2>ferritin" in page and "<h2>pulse" not in page


def test_a_studys_histograms(visits):
    values = ward(visits)[["ferritin", "titre"]].to_numpy()
    schema = Schema((Column("ferritin", "number", 0, 1), Column("titre", "number", 0, 1)))
    table = Training.of(values, schema, groups=np.arange(len(values)) // visits)
    (found,) = before_and_after(table, {"zero": Training.of(np.nan_to_num(values), schema)})
    assert found.table.index.unique("column").tolist() == ["ferritin"] and "mean" not in found.table
    assert found.charts[0].edges["ferritin"].max() < 140


def test_a_profile(visits, tmp_path):
    ward(visits).to_csv(source := tmp_path / "ward.csv", index=False)
    (folder := tmp_path / "out").mkdir()
    said = run("profile", source, "-o", folder / "page.html", "-o", folder / "found.json")
    assert_no_trace(folder)
    assert not re.search("Zanzibar|reactive|4,?321|6,?543", said)
    assert "7777 (line 2)" in said and "ask Quill" in said  # The owner must find what to correct.
    found = json.loads((folder / "found.json").read_text(encoding="utf-8"))
    assert found["columns"]["hiv"]["levels"]["(other)"] == "<5"
    assert found["columns"]["ferritin"]["high"] < 140
    assert not {"hiv", "dose", "born"} & {name for pair in found["related"] for name in pair}
    if found["columns"]["titre"]["role"] == "predictor":
        assert all("titre" in pattern["blank"] for pattern in found["patterns"])


def test_a_profile_prints_no_surname(tmp_path):
    names = [f"Mac{letter}{other}son" for letter in "abcde" for other in "aeiou"]
    pd.DataFrame({"age": range(40, 66), "name_last": [*names, names[0]]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    for flags in ([], ["--json"], ["--keep", "name_last"], ["--keep", "name_last", "--json"]):
        assert "Mac" not in run("profile", tmp_path / "a.csv", *flags)
