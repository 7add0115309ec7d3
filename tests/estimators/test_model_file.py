import io
import json
import pickle
import re
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import suture
from suture import Classifier, SutureError
from suture.base.archive import write_archive
from suture.outcomes.multiclass import Multiclass

TABLE = suture.simulate_clinic(203, seed=1).table


@pytest.fixture(scope="module")
def model():
    return Classifier(random_state=0).fit(TABLE.drop(columns="died"), TABLE["died"])


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model.suture")
    return tmp_path / "model.suture"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, **changes):
    contents = members(path) | {f"{name}.json": content for name, content in changes.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)


def test_a_new_process_gives_the_same_risks(model, path):
    script = (
        "import sys, suture; table = suture.simulate_clinic(203, seed=1).table;"
        "print(suture.load(sys.argv[1]).predict_proba(table).tolist())"
    )
    printed = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert json.loads(printed.stdout) == model.predict_proba(TABLE).tolist()


def test_loading_knows_every_state_in_the_source():
    sources = Path(suture.__file__).parent.rglob("*.py")
    tags = {
        tag for file in sources for tag in re.findall(r'^@state\("(.+)"\)', file.read_text("utf-8"), re.M)
    }
    script = "import suture.estimators.loading, suture.base.states as s; print(*s.STATES)"
    known = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "ensemble" in tags
    assert tags <= set(known.stdout.split())


def test_the_file_holds_no_identifier_and_no_array_of_rows(path):
    contents = members(path)
    assert not any(b"SIM0" in content for content in contents.values())
    arrays = [np.load(io.BytesIO(content)) for name, content in contents.items() if name.endswith(".npy")]
    assert arrays
    assert all(len(array) != len(TABLE) for array in arrays)


def test_a_loaded_model_keeps_its_parameters(path):
    assert suture.load(path).get_params() == Classifier(random_state=0).get_params()


@pytest.mark.parametrize("keep", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_called_damaged(path, keep):
    content = path.read_bytes()
    path.write_bytes(content[: int(keep * len(content))])
    with pytest.raises(SutureError, match="is damaged"):
        suture.load(path)


def test_a_flipped_bit_is_refused_or_harmless(model, path):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [*rng.integers(len(content), size=30), *range(len(content) - 120, len(content), 2)]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 16]) + content[place + 1 :])
        try:
            loaded = suture.load(path)
        except SutureError:
            continue
        assert (loaded.predict_proba(TABLE[:3]) == model.predict_proba(TABLE[:3])).all()


def test_an_edited_file_is_refused(path):
    rewrite(path, state=members(path)["state.json"].replace(b'"female"', b'"woman"'))
    with pytest.raises(SutureError, match="changed after saving"):
        suture.load(path)


def test_a_newer_format_asks_for_an_upgrade(path):
    rewrite(path, suture=json.dumps({"format": 99}))
    with pytest.raises(SutureError, match=r"format 99.*Upgrade"):
        suture.load(path)


@pytest.mark.parametrize(
    "content", [b"", b"age,sex\n", pickle.dumps(Classifier()), b"PK\x05\x06" + bytes(18)]
)
def test_a_foreign_file_is_refused(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(SutureError, match="not a suture model"):
        suture.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("array", "value"), [("child", 0), ("child", 10**6), ("feature", 999), ("roots", -1)]
)
def test_a_tree_that_points_outside_itself_never_reaches_a_kernel(model, tmp_path, array, value):
    trees = replace(model.model_.chain.predictor.forest.trees)
    broken = getattr(trees, array).copy()
    broken[0] = value
    object.__setattr__(trees, array, broken)
    write_archive(trees, tmp_path / "broken")
    with pytest.raises(SutureError, match="points outside"):
        suture.load(tmp_path / "broken")


def test_level_counts_that_overflow_never_reach_a_kernel(path):
    model = Classifier(imputer="lambda-cut", estimator="naive-bayes", random_state=0)
    model.fit(TABLE.drop(columns="died"), TABLE["died"])
    model.model_.chain.steps[0].filler.donors.levels[:2] = np.iinfo(np.int64).max
    model.save(path)
    with pytest.raises(SutureError, match="is damaged"):
        suture.load(path)


def test_parts_that_do_not_fit_together_are_refused(model, path):
    state, ensemble = model.model_, model.model_.chain.predictor
    narrower = replace(ensemble.inputs, flagged=ensemble.inputs.flagged[1:])
    for broken in (
        replace(state, chain=replace(state.chain, predictor=replace(ensemble, inputs=narrower))),
        replace(state, kind=Multiclass("", (), (*state.classes, "lost"))),
    ):
        write_archive(broken, path)
        with pytest.raises(SutureError, match="is damaged"):
            suture.load(path)
