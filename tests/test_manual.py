"""The manual is true: its examples run, and the links, flags and names in it exist.

An example that cannot run here, such as one that needs a private file or a server, is fenced as ``text``.
"""

import inspect
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from support import run

import suture
from suture.cli.app import app

PROJECT = Path(__file__).resolve().parents[1]
EXAMPLES = PROJECT / "examples"
PAGES = [
    PROJECT / "README.md",
    PROJECT / "CHANGELOG.md",
    EXAMPLES / "README.md",
    *sorted((PROJECT / "docs").glob("*.md")),
]
REFERENCE = PROJECT / "docs" / "reference.md"
PROGRAM = typer.main.get_command(app)

FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
OTHER_PROGRAM = re.compile(r"\b(pip|pipx|uv|git|curl|dask|pytest|python3?|ruff) [^`\n]*")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(PROJECT).as_posix())


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def flags_of(command):
    return {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("suture "):
            arguments = shlex.split(line, comments=True)[1:]
            assert arguments[0] != "serve", "A server never returns: fence it as text."
            run(*arguments)


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    session = {"__name__": "__main__"}
    for language, block in FENCED.findall(text_of(page)):
        assert language, f"Say which language this is:\n{block}"
        if language == "sh":
            run_commands(block)
        elif language == "python":
            exec(compile(block, f"<an example in {page.name}>", "exec"), session)


@each_page
def test_the_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


@each_page
def test_the_flags_exist(page):
    known = {"--help"}.union(*map(flags_of, [PROGRAM, *PROGRAM.commands.values()]))
    mentioned = set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", OTHER_PROGRAM.sub("", text_of(page))))
    assert mentioned - known == set()


def test_the_reference_has_every_command():
    assert set(re.findall(r"^\| `suture (\w+)", text_of(REFERENCE), re.MULTILINE)) == set(PROGRAM.commands)


def test_the_reference_has_every_public_name_with_its_real_parameters():
    listed = dict(re.findall(r"^\| `suture\.(\w+)(.*?)` \|", text_of(REFERENCE), re.MULTILINE))
    assert set(listed) == set(suture.__all__)
    for name, brief in listed.items():
        method, _, parameters = brief.partition("(")
        if shown := re.findall(r"(?:^|, )\**(\w+)", parameters):
            public = getattr(suture, name)
            real = inspect.signature(getattr(public, method[1:]) if method else public).parameters
            assert shown == [parameter for parameter in real if parameter in shown], name


def test_the_methods_page_has_every_method():
    methods = suture.list_methods()
    page = text_of(PROJECT / "docs" / "methods.md")
    assert [
        name for name in methods[methods["stage"] != "recipe"]["name"] if f"| `{name}` |" not in page
    ] == []


def test_the_example_tables_are_the_generators():
    new = suture.simulate_clinic(8, seed=1).table.drop(columns="died")
    made = {
        "simulated_clinic.csv": suture.simulate_clinic(600).table,
        "simulated_follow_up.csv": suture.simulate_clinic(1000, seed=2, censored=0.3).table,
        "simulated_new_patients.csv": new.assign(patient_id=new["patient_id"].str.replace("SIM", "NEW")),
        "simulated_second_clinic.csv": suture.simulate_clinic(300, seed=3).table,
    }
    assert {path.name for path in EXAMPLES.glob("*.csv")} == set(made)
    for name, table in made.items():
        assert text_of(EXAMPLES / name).splitlines() == table.to_csv(index=False).splitlines(), name
