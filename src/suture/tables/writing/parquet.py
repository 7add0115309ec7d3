"""Cells to Parquet."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from suture.base.errors import SutureError
from suture.tables.files.frames import DESCRIPTIONS
from suture.tables.sheets.cells import TEXT, Cells, Dialect, Sheet
from suture.tables.sheets.distinct import as_text


def to_arrow(sheet: Sheet) -> pa.Table:
    columns = {cells.name: _with_levels(_one_type(cells), cells) for cells in sheet.columns}
    descriptions = {cells.name: cells.description for cells in sheet.columns if cells.description}
    metadata = {DESCRIPTIONS: json.dumps(descriptions)}
    # Parquet has dictionaries only of text. That numbers are categories is noted as pandas notes it.
    nominal = (cells.name for cells in sheet.columns if cells.nominal)
    if coded := [name for name in nominal if not pa.types.is_dictionary(columns[name].type)]:
        categories = pd.DataFrame(columns=coded, dtype="category")
        metadata |= pa.Schema.from_pandas(categories, preserve_index=False).metadata
    return pa.table(columns, metadata=metadata)


def write_parquet(sheet: Sheet, path: Path) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(to_arrow(sheet), path)


class ParquetChunks:
    """A Parquet file that grows by chunks. A column of values becomes text once a chunk brings text."""

    def __init__(self, path: Path, first: Sheet) -> None:
        from pyarrow.parquet import ParquetWriter

        self._path, self._decimal = path, (first.dialect or Dialect()).decimal
        self._writer = ParquetWriter(path, to_arrow(first).schema)

    def add(self, sheet: Sheet) -> None:
        chunk, schema = to_arrow(sheet), self._writer.schema
        for at, cells in enumerate(chunk.columns):
            is_text = _is_text(schema.types[at]) or pa.types.is_dictionary(schema.types[at])
            if _is_text(cells.type) and cells.null_count < len(cells) and not is_text:
                schema = schema.set(at, schema.field(at).with_type(cells.type))
        if schema != self._writer.schema:
            self._rewrite(schema)
        self._write(chunk)

    def close(self) -> None:
        self._writer.close()

    def _rewrite(self, schema: pa.Schema) -> None:
        from pyarrow.parquet import ParquetFile, ParquetWriter

        self.close()
        earlier = self._path.rename(self._path.with_suffix(".earlier"))
        self._path.touch(earlier.stat().st_mode)
        self._writer = ParquetWriter(self._path, schema)
        with ParquetFile(earlier) as file:
            for group in range(file.num_row_groups):
                self._write(file.read_row_group(group))
        earlier.unlink()

    def _write(self, chunk: pa.Table) -> None:
        schema = self._writer.schema
        columns = [self._cast(chunk[field.name], field) for field in schema]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=schema))

    def _cast(self, cells: pa.ChunkedArray, field: pa.Field) -> pa.Array:
        if cells.null_count == len(cells):
            return pa.nulls(len(cells), field.type)
        try:
            cast = cells.cast(field.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise SutureError(
                f"Cannot write {self._path.name}: the type of '{field.name}' changes down the table. "
                "Write a CSV file."
            ) from error
        if _is_text(field.type) and pa.types.is_timestamp(cells.type):
            return pc.replace_substring_regex(cast, r" 00:00:00(\.0+)?$|\.0+$", "")
        if _is_text(field.type) and pa.types.is_floating(cells.type):
            return pc.replace_substring(cast, ".", self._decimal)
        return cast


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _one_type(cells: Cells) -> pa.Array:
    stored = cells.stored
    if types.is_object_dtype(stored) and types.infer_dtype(stored) not in ("boolean", "integer", "date"):
        stored = stored.map(as_text, na_action="ignore").astype(TEXT)
    return pa.array(stored, from_pandas=True)


def _with_levels(values: pa.Array, cells: Cells) -> pa.Array:
    """Declared categories as a dictionary: the declared levels in order, used or not, and then any others."""
    if not ((cells.levels or cells.nominal) and _is_text(values.type)):
        return values
    texts = pa.chunked_array(values).combine_chunks().cast(pa.string())
    others = sorted(pc.unique(texts).drop_null().to_pylist())
    levels = pa.array(list(dict.fromkeys([*cells.levels, *others])), pa.string())
    return pa.DictionaryArray.from_arrays(pc.index_in(texts, levels), levels, ordered=cells.ordered)
