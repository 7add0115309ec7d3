"""A run replaces only what suture wrote, and its files are as private as its inputs."""

import os
import shutil
import sys

import pytest
from support import run

import suture

QUICK = ("--model", "logistic", "--repeats", 1, "--folds", 2)
FILES = {
    "fit": ["report.html", "report.docx", "results.json", "predictions.csv", "model.suture"],
    "validate": ["report.html", "results.json", "predictions.csv", "model.suture"],
    "reproduce": ["report.html", "results.csv"],
    "compare": ["imputers.html", "imputers.csv", "imputers_by_column.csv"],
}
EACH_FILE = [(command, name) for command, names in FILES.items() for name in names]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("runs")
    for seed, name in enumerate(["in.csv", "other.csv"]):
        table = suture.simulate_clinic(120, seed=seed).table
        table[["age", "bmi", "sex", "died"]].to_csv(home / name, index=False)
    for command in FILES:
        run(*arguments(command, home), "-o", home / command)
    return home


def arguments(command, home):
    return {
        "fit": ["fit", home / "in.csv", "--target", "died", *QUICK],
        "validate": ["validate", home / "fit/model.suture", home / "other.csv", "--recalibrate"],
        "reproduce": ["reproduce", "julie2011", "--folds", 2],
        "compare": ["compare", home / "in.csv", "--imputer", "mean", "--repeats", 1],
    }[command]


def as_released(folder):
    """Release 0.1.0 entered only a report's figures and tables in a ledger."""
    own = {path.name for path in folder.iterdir()}
    for ledger in folder.glob(".*-files"):
        lines = [line for line in ledger.read_text().splitlines() if line.split()[1] not in own]
        ledger.write_text("\n".join(lines)) if lines else ledger.unlink()


@pytest.mark.parametrize(("command", "name"), EACH_FILE)
@pytest.mark.parametrize("beside", ["nothing", "a run", "a released run"])
def test_the_users_own_file_is_never_replaced(home, tmp_path, command, name, beside):
    if beside != "nothing":
        shutil.copytree(home / command, tmp_path, dirs_exist_ok=True)
    if beside == "a released run":
        as_released(tmp_path)
    (tmp_path / name).write_text('{"mine": 1}\n')
    before = contents(tmp_path)
    assert f"'{name}'" in run(*arguments(command, home), "-o", tmp_path, expect=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["predictions.csv", "report_tables/performance.csv"])
def test_an_edited_file_is_never_replaced(home, tmp_path, name):
    shutil.copytree(home / "fit", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text((tmp_path / name).read_text() + "checked by hand\n")
    before = contents(tmp_path)
    assert "changed since" in run(*arguments("fit", home), "-o", tmp_path, expect=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("command", FILES)
@pytest.mark.parametrize("ledger", ["whole", "as released", "lost"])
def test_a_rerun_replaces_its_own_files(home, tmp_path, command, ledger):
    shutil.copytree(home / command, tmp_path, dirs_exist_ok=True)
    if ledger == "as released":
        as_released(tmp_path)
    for path in tmp_path.glob(".*-files") if ledger == "lost" else ():
        path.unlink()
    (tmp_path / "notes.txt").write_text("mine")
    page = tmp_path / FILES[command][0]
    os.utime(page, (0, 0))
    run(*arguments(command, home), "-o", tmp_path)
    assert page.stat().st_mtime > 0
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
@pytest.mark.parametrize("command", ["fit", "validate", "compare"])
def test_a_private_table_gives_private_files(home, tmp_path, command):
    shutil.copytree(home, tmp_path, dirs_exist_ok=True)
    for table in tmp_path.glob("*.csv"):
        table.chmod(0o600)
    run(*arguments(command, tmp_path), "-o", tmp_path / command)
    assert {path.stat().st_mode & 0o777 for path in contents(tmp_path / command)} == {0o600}
