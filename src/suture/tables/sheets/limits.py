"""The largest input that suture reads. Each limit lies far above a clinical table's needs."""

from suture.base.errors import SutureError

MOST_COLUMNS = 10_000
MOST_LEVELS = 10_000
LONGEST_CELL = 131_072  # As in the csv module, which enforces it for text files.
MOST_UNPACKED_BYTES = 2 * 2**30
MOST_SHEET_CELLS = 50_000_000


def check_limit(found: int, limit: int, what: str, advice: str) -> None:
    """Refuse more than ``limit``. ``what`` is a sentence's start, with {} for the amount."""
    if found > limit:
        raise SutureError(f"{what.replace('{}', f'more than {limit:,}')}, which is the limit. {advice}")


def check_width(columns: int) -> None:
    check_limit(columns, MOST_COLUMNS, "It has {} columns", "Save only the columns that matter.")


def check_unpacked(size: int) -> None:
    check_limit(size, MOST_UNPACKED_BYTES, "It unpacks to {} bytes", "Save it as plain CSV or Parquet.")


def check_cells(cells: int) -> None:
    check_limit(cells, MOST_SHEET_CELLS, "It spans {} cells", "Save the table alone as CSV or Parquet.")
