"""Compiling where neither the package's folder nor the home folder can be written."""

import importlib.util
import os
import sys
import tempfile

import numba
import pytest

from suture.base.kernel_cache import cached_njit
from suture.cli.compiling import NOTE, announcing

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX owners")


@pytest.fixture
def compile_anew(tmp_path, monkeypatch):
    """A file stands where each folder should be, since root can write any folder."""
    (source := tmp_path / "loop.py").write_text("def double(x): return 2 * x")
    (blocked := tmp_path / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(blocked))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    spec = importlib.util.spec_from_file_location("loop", source)
    monkeypatch.setitem(sys.modules, "loop", module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)

    def run():
        with announcing():
            assert cached_njit(module.double)(2) == 4
        assert numba.config.CACHE_DIR == ""

    return run


def test_the_temporary_folder_spares_a_second_compilation(compile_anew, capsys):
    compile_anew()
    assert capsys.readouterr().err == f"{NOTE} Later runs reuse the result.\n"
    compile_anew()
    assert capsys.readouterr().err == ""


def test_a_folder_that_others_can_write_is_no_cache(compile_anew, tmp_path, capsys):
    (folder := tmp_path / f"suture-kernels-{os.getuid()}").mkdir()
    folder.chmod(0o777)
    compile_anew()
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err
    assert not list(folder.iterdir())
