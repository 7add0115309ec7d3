import re
from dataclasses import fields
from pathlib import Path

import pytest

import suture
from suture.base.errors import SutureError
from suture.base.notices import Notice, Places, shareable
from suture.base.settings import READERS, Setting, as_keyword, worded
from suture.cli.wording import as_flag

NOTICE = Notice(
    "crp",
    "'crp' has 2 cells that are no numbers",
    cells=("ask Jo", "-9"),
    rows=Places("line", (4, 9), 2),
    settings=(Setting("missing", "ask Jo", "crp", "makes it a gap"),),
)


@pytest.mark.parametrize(
    ("wording", "advice"),
    [(as_keyword, "ReadOptions(missing={'crp': 'ask Jo'})"), (as_flag, '--missing "crp=ask Jo"')],
)
def test_each_interface_words_a_setting_in_its_own_way(wording, advice):
    with worded(wording):
        assert NOTICE.text.endswith(f"such as 'ask Jo', '-9' (lines 4, 9). {advice} makes it a gap.")
        assert str(SutureError("No.", *NOTICE.settings)) == f"No. {advice} makes it a gap."


def test_the_readers_settings_are_those_of_read_options():
    assert {field.name for field in fields(suture.ReadOptions)} == READERS


def test_a_shared_notice_keeps_its_places_and_loses_its_cells():
    (shared,) = shareable([NOTICE])
    assert "lines 4, 9" in shared.text and "Jo" not in shared.text and "-9" not in shared.text


def test_no_flag_is_named_outside_the_command_line():
    source = Path(suture.__file__).parent
    naming = [
        f"{path.relative_to(source)}: {line.strip()}"
        for path in source.rglob("*.py")
        for line in path.read_text(encoding="utf-8").splitlines()
        if "cli" not in path.relative_to(source).parts and re.search(r"(?<![\w-])(?<!curl )--[a-z]{2}", line)
    ]
    assert naming == []
