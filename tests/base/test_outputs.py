import errno
import os
import sys
import tempfile
from unittest.mock import Mock

import pandas as pd
import pytest

from suture import SutureError, read
from suture.base.outputs import check_outputs, staged_outputs
from suture.tables.writing import write_frame


@pytest.fixture(params=["nameless files", "no hard links", "named files"])
def either_system(request, monkeypatch):
    if request.param == "named files":
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", Mock(side_effect=PermissionError))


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
def test_a_failure_leaves_the_old_files_and_nothing_else(either_system, tmp_path, fault, seen):
    (tmp_path / "old.csv").write_text("old")
    with pytest.raises(seen), staged_outputs() as stage:
        stage(tmp_path / "old.csv").write_text("new")
        stage(tmp_path / "folder" / "other.csv").write_text("half")
        raise fault
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.csv": "old"}


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta"])
def test_every_format_arrives_as_an_ordinary_file(either_system, tmp_path, suffix):
    output = tmp_path / "new" / f"table.{suffix}"
    with staged_outputs() as stage:
        write_frame(pd.DataFrame({"age": [61.5, 70.5]}), stage(output))
    assert not output.is_symlink()
    assert read(output)["age"].tolist() == [61.5, 70.5]
    assert sorted(tmp_path.rglob("*")) == [output.parent, output]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_a_private_file_stays_private_and_a_new_one_is_as_any_other(either_system, tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "usual").touch()
    with staged_outputs() as stage:
        stage(tmp_path / "private").write_text("new")
        stage(tmp_path / "new").write_text("new")
    modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert (modes["private"], modes["new"]) == (0o600, modes["usual"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs nameless files")
def test_an_unfinished_output_is_in_no_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with staged_outputs() as stage:
        stage(tmp_path / "out.csv").write_text("a patient")
        assert [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()] == []
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a patient"]
