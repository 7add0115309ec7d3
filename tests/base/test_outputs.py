import errno

import pytest

from suture import SutureError
from suture.base.outputs import check_outputs, staged_outputs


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
