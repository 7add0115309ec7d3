"""What the reader says is data: a report drops the cells, and no wording decides anything."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from suture import SutureError
from suture.base.notices import Notice, Places, merged, shareable
from suture.base.settings import as_keyword, worded
from suture.tables.checks.screening import value_notices
from suture.tables.reading.interpreting import read_table
from suture.tables.reading.streaming import PartNotices
from suture.tables.settings.options import ReadOptions

USUAL = [f"{value:.1f}" for value in np.random.default_rng(0).normal(60, 8, 300)]
COLUMNS = "abc"  # Three, so that their notices are merged.
# Each case: the code of the notice, the odd cells, what of them must not reach a report, and the options.
QUOTING = [
    ("unreadable", ["ask Quill"], "Quill", {}),
    ("unreadable", ["Quill', so (x"], "Quill", {}),
    ("unread", ["Quill\n' (1), read"] * 9, "Quill", {}),
    ("remark", ["61.5 (ask Quill)"], "Quill", {}),
    ("bound", [">77.77"], "77.77", {}),
    ("unit", ["77.77%"], "77.77", {}),
    ("odd_minus", ["(77.77)"], "77.77", {}),
    ("grouped", ["4,321.5"], "321", {}),
    ("damaged", ["4.583.333"] * 20, "583", {}),
    ("converted", ["4321.5"], "4321", {"convert": dict.fromkeys(COLUMNS, "> 500: /88")}),
    ("far-values", ["4321.5", "5432.5"], "432", {}),
    ("suspected-code", ["777", "777"], "777", {}),
    ("code", ["4321.5"], "4321", {"missing": 4321.5}),
    ("code", ["ask Quill"] * 9, "Quill", {"missing": "ask Quill"}),
]


def notices_of(cells, **options):
    table = read_table(pd.DataFrame(dict.fromkeys(COLUMNS, cells)), ReadOptions(**options))
    return [*table.notices, *value_notices(table, table.decisions.predictors, vital=["a"])]


@pytest.mark.parametrize(("code", "odd", "secret", "options"), QUOTING)
def test_the_owner_sees_a_cell_and_a_report_does_not(code, odd, secret, options):
    notices = notices_of([*USUAL, *odd], **options)
    assert any(secret in notice.text for notice in notices if notice.code == code)
    shared = shareable(notices)
    for form in (shared, merged(shared), shareable(merged(notices))):
        assert secret not in repr(form)


def test_a_report_drops_a_respelled_level():
    notices = notices_of(["here", "abroad"] * 20 + ["Zanzibar", "ZANZIBAR"])
    assert "zanzibar" in repr(notices).lower()
    assert "zanzibar" not in repr(shareable(notices)).lower()


def test_a_report_names_a_code_that_many_rows_share():
    assert "has 20 cells with 999, read as gaps" in shareable(notices_of(USUAL + ["999"] * 20))[0].text


@pytest.mark.parametrize(("code", "odd", "secret", "options"), QUOTING)
def test_python_is_told_of_keywords(code, odd, secret, options):
    with worded(as_keyword):
        notices = notices_of([*USUAL, *odd], **options)
        assert not [notice for notice in (*notices, *merged(notices)) if "--" in notice.text]


def test_the_keyword_for_several_far_values_settles_them():
    cells = [*USUAL, "4321.5", "5432.5"]
    with worded(as_keyword):
        assert "missing={'a': [4321.5" in notices_of(cells)[0].text
    assert "--missing a=4321.5,5432.5" in notices_of(cells)[0].text
    assert {notice.code for notice in notices_of(cells, missing=[4321.5, 5432.5])} == {"code"}


def test_an_error_keeps_its_settings_when_the_file_is_named(typed):
    with pytest.raises(SutureError, match="Cannot read") as refusal:
        typed("a,Größe\n1,2\n".encode("cp1252"), encoding="utf-8")
    assert [setting.name for setting in refusal.value.settings] == ["encoding"]


def test_the_notices_of_chunks_are_joined_by_their_code_and_stay_data():
    first = Notice("a", "1 odd cell", code="odd", cells=("Quill",), rows=Places("line", (2,), 1))
    later = replace(first, finding="Quite other words", rows=Places("line", (9,), 1))
    same, counting = Notice("", "The header is row 2"), Notice("a", "3 codes", code="code", count=3)
    parts = PartNotices()
    for notice in (first, later):
        parts.add([notice, same, counting])
    assert ["1 later chunk" in notice.text for notice in parts] == [True, False, True]
    assert next(iter(parts)).cells == ("Quill",)
    assert "Quill" not in repr(shareable(parts))
