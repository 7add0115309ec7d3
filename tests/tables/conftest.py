import pytest

from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions


@pytest.fixture
def typed(tmp_path):
    """Save some text or bytes as a file, and read it with the given options."""

    def read(content, name="table.csv", decisions=None, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, ReadOptions(**options), decisions)

    return read
