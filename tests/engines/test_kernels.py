"""Compiling where the package's folder cannot be written, or holds an older version's cache."""

import importlib.util
import subprocess
import sys

import numba
import pytest

from suture.cli.compiling import NOTE, announcing
from suture.engines.kernels import kernel

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="moves the home folder through HOME")


@pytest.fixture
def compile_anew(tmp_path, monkeypatch, capsys):
    """A file stands where each folder should be, since root can write any folder."""
    (source := tmp_path / "loop.py").write_text("def double(x): return 2 * x")
    (blocked := tmp_path / "__pycache__").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    spec = importlib.util.spec_from_file_location("loop", source)
    monkeypatch.setitem(sys.modules, "loop", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    def run(home=blocked):
        for name in ("HOME", "XDG_CACHE_HOME"):
            monkeypatch.setenv(name, str(home))
        with announcing():
            assert kernel(module.double)(2) == 4
        return capsys.readouterr().err

    return run


def test_the_home_folder_spares_a_second_compilation(compile_anew, tmp_path):
    assert compile_anew(home=tmp_path) == f"{NOTE} Later runs reuse the result.\n"
    assert compile_anew(home=tmp_path) == ""


def test_without_any_folder_a_kernel_still_runs(compile_anew):
    assert "set NUMBA_CACHE_DIR" in compile_anew()


def test_an_upgrade_that_renames_a_kernels_class_never_opens_the_old_cache(tmp_path):
    source = """
from typing import NamedTuple
from suture.engines.kernels import kernel

class NAME(NamedTuple):
    value: int

@kernel
def unpack(box):
    return box.value

print(unpack(NAME(7)))
"""
    for name in ("Old", "Newer"):
        (tmp_path / "loop.py").write_text(source.replace("NAME", name))
        done = subprocess.run(
            [sys.executable, "-Bc", "import loop"], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.stdout == "7\n", done.stderr
