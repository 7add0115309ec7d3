"""Lines with too many or too few cells: mended where only one reading fits, and otherwise refused."""

from itertools import islice

from suture.base.errors import SutureError, counted
from suture.base.notices import Notice, Places
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.layout.rows import is_value, may_be_note

Rows = dict[int, list[str]]


def lined_up(rows: Rows, width: int) -> tuple[Rows, list[Notice]]:
    """``rows``, by line number, with ``width`` cells each."""
    ragged = {line: row for line, row in rows.items() if len(row) != width}
    if not ragged:
        return rows, []
    whole = [row for row in rows.values() if len(row) == width]
    kinds = [_kinds(column) for column in zip(*islice(whole, 200), strict=True)] or [set()] * width
    ends_blank = any(not row[-1].strip() for row in whole)
    uses_blanks = any(not cell.strip() for row in whole for cell in row)
    is_keyed = bool(whole) and all(any(map(str.isdigit, row[0])) for row in whole[:200])
    short = {
        line: row
        for line, row in ragged.items()
        if len(row) < width and not may_be_note(_padded(row, width)) and not (is_keyed and _may_be_total(row))
    }
    mended, doubtful = {}, []
    for line, row in ragged.items():
        if len(row) < width:
            # Some programs leave off the blanks at the end of every line; one short line is damage.
            fixed = _padded(row, width) if line not in short or (len(short) > 1 and not ends_blank) else None
        elif not any(cell.strip() for cell in row[width:]):
            fixed = row[:width]
        else:
            fixed = None if uses_blanks else [cell for cell in row if cell.strip()]
        is_checked = len(row) > width or line in short
        if fixed is None or len(fixed) != width or (is_checked and not _fits(fixed, kinds)):
            raise SutureError(
                f"Line {line} has {counted(len(row), 'cell')}, but the table has {counted(width, 'column')}. "
                "Correct the line; a cell that holds the separator needs quotes around it."
            )
        mended[line] = fixed
        doubtful += [line] * (is_checked and bool(whole))
    return rows | mended, _notices(doubtful, ragged, width)


def _padded(row: list[str], width: int) -> list[str]:
    return [*row, *[""] * (width - len(row))] if any(cell.strip() for cell in row) else [""] * width


def _may_be_total(row: list[str]) -> bool:
    """Whether a line holds a word where others hold a key, and then only numbers."""
    label, *rest = map(str.strip, row)
    return label.rstrip(".:").replace(" ", "").isalpha() and all(map(is_value, filter(None, rest)))


def _kinds(cells: tuple[str, ...]) -> set[bool]:
    return {is_value(text) for text in {cell.strip() for cell in cells} if not is_no_measurement(text)}


def _fits(row: list[str], kinds: list[set[bool]]) -> bool:
    """Whether numbers stand under numbers and words under words, as they would not after a shift."""
    return all(not usual or _kinds((cell,)) <= usual for cell, usual in zip(row, kinds, strict=True))


def _notices(lines: list[int], ragged: Rows, width: int) -> list[Notice]:
    notices = []
    for is_long, what in ((True, "A stray separator is ignored"), (False, "Absent last cells are gaps")):
        if found := [line for line in lines if (len(ragged[line]) > width) == is_long]:
            notices.append(Notice("", what, True, rows=Places("line", tuple(found[:5]), len(found))))
    return notices
