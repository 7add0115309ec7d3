"""A Parquet file, or a folder of them, as one table."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from suture.base.errors import SutureError
from suture.tables.files.frames import DESCRIPTIONS, from_frame
from suture.tables.matrix.containers import arrow_to_pandas
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import check_unpacked, check_width

_MOST_CELLS_A_BYTE = 100  # A real table packs a few cells into a byte, and may be of any size.
_PAGE, _BATCH = 2**16, 2**20


def open_parquet(path: Path) -> Any:
    """The files as one dataset, which has every column that any of them has."""
    import pyarrow.dataset

    if path.is_dir() and not any(part.suffix in (".parquet", ".pq", "") for part in path.iterdir()):
        raise SutureError("It is a folder without Parquet files. Name one table.")
    dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    fragments, fields = list(dataset.get_fragments()), dict[str, pa.Field]()
    for schema in (dataset.schema, *(fragment.physical_schema for fragment in fragments)):
        for field in (*(pa.field(name, pa.int64()) for name in _range_indexes(schema)), *schema):
            fields[field.name] = _common(fields.get(field.name, field), field)
    check_width(len(fields))
    common = pa.schema(fields.values(), dataset.schema.metadata)
    return pyarrow.dataset.FileSystemDataset(fragments, common, dataset.format, dataset.filesystem)


def read_parquet(path: Path) -> Sheet:
    dataset = open_parquet(path)
    cells = dataset.count_rows() * len(dataset.schema)
    if cells > _MOST_CELLS_A_BYTE * sum(Path(part).stat().st_size for part in dataset.files):
        check_unpacked(8 * cells)
    return from_arrow(pa.Table.from_batches(batches(dataset, _BATCH), dataset.schema))


def batches(dataset: Any, rows: int) -> Iterator[pa.RecordBatch]:
    """Each file's rows in the dataset's schema. Its own scanner would hold whole row groups."""
    from pyarrow.dataset import get_partition_keys
    from pyarrow.parquet import ParquetFile

    for fragment in dataset.get_fragments():
        in_path, done = get_partition_keys(fragment.partition_expression), 0
        with ParquetFile(fragment.path, buffer_size=_PAGE, pre_buffer=False) as file:
            ranges = _range_indexes(file.schema_arrow).items()
            # Each file of a partitioned frame repeats the whole frame's range, which fits none of them.
            indexes = [(name, index) for name, index in ranges if len(index) == file.metadata.num_rows]
            for batch in file.iter_batches(rows):
                stored = {
                    name: pa.array(np.array(index[done : done + len(batch)])) for name, index in indexes
                }
                stored |= zip(batch.schema.names, batch.columns, strict=True)
                columns = [
                    stored[field.name].cast(field.type)
                    if field.name in stored
                    else pa.repeat(pa.scalar(in_path.get(field.name)), len(batch)).cast(field.type)
                    for field in dataset.schema
                ]
                yield pa.RecordBatch.from_arrays(columns, schema=dataset.schema)
                done += len(batch)


def from_arrow(table: pa.Table, first_row: int = 1) -> Sheet:
    descriptions = json.loads((table.schema.metadata or {}).get(DESCRIPTIONS, b"{}"))
    in_fields = {field.name: field.metadata or {} for field in table.schema}
    in_pandas = (table.schema.pandas_metadata or {}).get("columns", ())
    categorical = {column["name"] for column in in_pandas if column["pandas_type"] == "categorical"}
    # pandas stores a nameless index so. Numbers there count the rows, but text identifies them.
    indexes = (field for field in table.schema if field.name.startswith("__index_level_"))
    table = table.drop_columns([field.name for field in indexes if pa.types.is_integer(field.type)])

    def declared(cells: Cells) -> Cells:
        if cells.heading in categorical and not cells.nominal:  # Arrow restores only categories of text.
            levels = map(as_text, cells.stored.dropna().drop_duplicates().sort_values())
            cells = replace(cells, nominal=True, levels=tuple(levels))
        own = in_fields.get(cells.heading, {})
        label, unit = (
            next((own[key].decode(errors="replace") for key in keys if key in own), "")
            for keys in ((b"label", b"description"), (b"unit", b"units"))
        )
        return replace(cells, description=as_text(descriptions.get(cells.name)) or label, unit=unit)

    sheet = from_frame(arrow_to_pandas(table), first_row)
    return replace(sheet, columns=tuple(map(declared, sheet.columns)))


def _range_indexes(schema: pa.Schema) -> dict[str, range]:
    """The named range indexes, of which pandas stores only the ends."""
    return {
        str(index["name"]): range(index["start"], index["stop"], index["step"])
        for index in (schema.pandas_metadata or {}).get("index_columns", ())
        if isinstance(index, dict) and index["name"] is not None and index["name"] not in schema.names
    }


def _common(one: pa.Field, other: pa.Field) -> pa.Field:
    """A field that holds the cells of both: the wider type, or else text."""
    if one.type == other.type:
        return one.with_nullable(True)
    try:
        return pa.unify_schemas([pa.schema([one]), pa.schema([other])], promote_options="permissive")[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.field(one.name, pa.large_string())
