import errno
import os
import signal
import subprocess
import sys
from unittest.mock import Mock

import pandas as pd
import pytest

from suture import SutureError, read
from suture.base.outputs import check_outputs, staged_outputs
from suture.tables.writing import write_frame

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and signals")


@pytest.fixture(params=["hard links", "no hard links"])
def either_system(request, monkeypatch):
    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))


@pytest.fixture
def usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_under_another_name_is_not_replaced(clinic_csv, tmp_path, link):
    getattr(tmp_path / "alias.csv", link)(clinic_csv)
    with pytest.raises(SutureError, match="is an input"):
        check_outputs([tmp_path / "alias.csv"], [clinic_csv])


def test_outputs_that_cannot_be_written_are_refused_at_once(clinic_csv, tmp_path):
    for outputs, message in [
        ([tmp_path], "is a folder"),
        ([clinic_csv / "x"], "not a writable folder"),
        ([tmp_path / "a"] * 2, "two outputs"),
    ]:
        with pytest.raises(SutureError, match=message):
            check_outputs(outputs, [])


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), SutureError)],
)
def test_a_failure_leaves_the_old_files_and_nothing_else(tmp_path, fault, seen):
    (tmp_path / "old.csv").write_text("old")
    with pytest.raises(seen), staged_outputs() as stage:
        stage(tmp_path / "old.csv").write_text("new")
        stage(tmp_path / "folder" / "other.csv").write_text("half")
        raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "old"}


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta"])
def test_every_format_arrives_as_an_ordinary_file(tmp_path, suffix):
    output = tmp_path / "new" / f"table.{suffix}"
    with staged_outputs() as stage:
        write_frame(pd.DataFrame({"age": [61.5, 70.5]}), stage(output))
    assert not output.is_symlink()
    assert read(output)["age"].tolist() == [61.5, 70.5]
    assert sorted(tmp_path.rglob("*")) == [output.parent, output]


@posix
def test_a_private_file_stays_private_and_a_new_one_is_as_any_other(either_system, tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "usual").touch()
    with staged_outputs() as stage:
        stage(tmp_path / "private").write_text("new")
        stage(tmp_path / "new").write_text("new")
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert (modes["private"], modes["new"]) == (0o600, modes["usual"])


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (PermissionError(errno.EACCES, "In use"), SutureError)],
)
def test_a_locked_output_takes_the_others_back(either_system, tmp_path, monkeypatch, fault, seen):
    def replace(source, target, real=os.replace):
        if target.name == "locked":
            raise fault
        real(source, target)

    for name in ("first", "locked"):
        (tmp_path / name).write_text("old")
    before = {path: (path.read_text(), mode(path)) for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(seen), staged_outputs() as stage:
        for name in ("first", "new/folder/second", "locked", "last"):
            stage(tmp_path / name).write_text("new")
    assert {path: (path.read_text(), mode(path)) for path in tmp_path.iterdir()} == before


@posix
@pytest.mark.parametrize("suffix", ["csv.gz", "xlsx", "parquet", "sav", "dta"])
@pytest.mark.parametrize(("given", "wanted"), [(0o400, 0o600), (0o640, 0o640), (0o444, 0o644)])
def test_an_output_is_as_private_as_its_inputs_from_the_start(usual_umask, tmp_path, suffix, given, wanted):
    (tmp_path / "open").touch()
    (tmp_path / "input").touch(given)
    (earlier := tmp_path / f"earlier.{suffix}").touch()
    outputs = [earlier, tmp_path / f"new.{suffix}"]
    with staged_outputs([tmp_path / "open", pd.DataFrame(), None, tmp_path / "input"]) as stage:
        for scratch in map(stage, outputs):
            assert mode(scratch) == wanted
            write_frame(pd.DataFrame({"age": [61.5]}), scratch)
    assert list(map(mode, outputs)) == [wanted] * 2


@posix
def test_a_closed_folder_or_a_private_part_makes_an_input_private(usual_umask, tmp_path):
    def mode_of(output, source):
        with staged_outputs([tmp_path / source]) as stage:
            return mode(stage(tmp_path / output))

    (tmp_path / "closed").mkdir(0o700)
    (tmp_path / "closed/in.csv").touch()
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/0.parquet").touch(0o600)
    assert mode_of("a.csv", "closed/in.csv") == mode_of("b.csv", "parts") == 0o600
    assert mode_of("closed/c.csv", "closed/in.csv") == 0o644


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="needs to give a file to any group")
def test_the_rights_of_one_group_do_not_pass_to_another(usual_umask, tmp_path):
    (source := tmp_path / "input").touch(0o640)
    os.chown(source, -1, source.stat().st_gid + 1)
    with staged_outputs([source]) as stage:
        assert mode(stage(tmp_path / "output")) == 0o600


_STALLED_WRITE = """
import signal, sys, time
from suture.base.outputs import staged_outputs
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with staged_outputs() as stage:
    stage(sys.argv[1]).write_text("half")
    print(flush=True)
    time.sleep(60)
"""


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_killed_write_leaves_the_earlier_output(tmp_path, name):
    output, number = tmp_path / "out.csv", getattr(signal, name)
    output.write_text("earlier")
    with subprocess.Popen([sys.executable, "-c", _STALLED_WRITE, output], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(30) == -number
    assert output.read_text() == "earlier"
    assert name == "SIGKILL" or list(tmp_path.iterdir()) == [output]
