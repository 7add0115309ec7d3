"""R's data frames, with their factors, dates and labels."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.tables.files.calendars import DAY, clock_times, moments
from suture.tables.files.r_objects import RValue, load_r
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import TEXT, Cells, Sheet
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.limits import check_cells, check_width
from suture.tables.sheets.names import find_sheet, named_sheet, other_sheets

R_SUFFIXES = (".rds", ".rda", ".rdata")
_VECTORS = ("LGL", "INT", "REAL", "STR")
_SECONDS = {"secs": 1.0, "mins": 60.0, "hours": 3_600.0, "days": DAY, "weeks": 7 * DAY}


def read_r(path: Path, options: ReadOptions) -> Sheet:
    """The data frame that was asked for, or else the first that is not far smaller than another."""
    frames = dict(_frames(load_r(path, options.encoding), ""))
    if not frames:
        raise SutureError("It holds no data frame. In R, save as.data.frame(x) with saveRDS.")
    if options.sheet is not None and list(frames) != [""]:
        name = find_sheet(options.sheet, list(frames))
        return _sheet(frames[name], name)
    sizes = {name: _rows(frame) * len(frame.elements) for name, frame in frames.items()}
    name, *rivals = (name for name in frames if sizes[name] >= max(sizes.values()) / 5)
    others = [other for other in frames if other != name]
    return _sheet(frames[name], name).noting(*other_sheets("Data frame", name, others, bool(rivals)))


def _frames(value: RValue, name: str) -> Iterator[tuple[str, RValue]]:
    """A data frame, or those in a workspace or a plain list. Fitted models are not searched."""
    if value.type == "VEC" and value.inherits("data.frame"):
        yield name, value
    elif value.type == "LIST" or (value.type == "VEC" and "class" not in value.attributes):
        for inner, element in value.pairs() if value.type == "LIST" else _named(value):
            yield from _frames(element, f"{name}${inner}" if name else inner)


def _named(value: RValue) -> Iterator[tuple[str, RValue]]:
    names = dict(enumerate(value.attribute("names")))
    return ((names.get(at) or str(at + 1), element) for at, element in enumerate(value.elements))


def _rows(frame: RValue) -> int:
    names = frame.attribute("row.names")
    return abs(names[1]) if len(names) == 2 and names[0] is None else len(names)  # NA and n stand for 1:n.


def _sheet(frame: RValue, title: str) -> Sheet:
    rows = _rows(frame)
    check_width(len(frame.elements))
    check_cells(rows * len(frame.elements))
    columns = list(_columns(frame, "", rows))
    row_names = frame.attribute("row.names")
    if any(isinstance(name, str) and not name.replace(".", "").isdigit() for name in row_names):
        columns.insert(0, Cells("row_names", pd.Series(row_names, dtype=TEXT)))
    return named_sheet(columns, 1 + np.arange(rows), title=title)


def _columns(frame: RValue, prefix: str, rows: int) -> Iterator[Cells]:
    """A column that is a data frame or a matrix, such as a Surv object, gives several: y.time, y.status."""
    labels = dict(enumerate(frame.attribute("variable.labels") or frame.attribute("var.labels")))
    for at, (name, column) in enumerate(_named(frame)):
        if column.type == "VEC" and column.inherits("data.frame"):
            yield from _columns(column, f"{prefix}{name}.", rows)
            continue
        cells = _cells(prefix + name, column)
        cells = replace(cells, description=cells.description or as_text(labels.get(at)))
        parts = _matrix_columns(column)
        if len(cells.stored) != rows * len(parts):
            raise SutureError(f"Column '{cells.name}' does not hold one value a row. Flatten it in R.")
        for position, part in enumerate(parts):
            name = f"{cells.name}.{part}" if len(parts) > 1 else cells.name
            yield replace(cells.take(slice(position * rows, (position + 1) * rows)), name=name)


def _matrix_columns(column: RValue) -> list[str]:
    shape, dimnames = column.attribute("dim"), column.attributes.get("dimnames")
    if dimnames and len(shape) == 2 and dimnames.elements[1].type == "STR":
        return dimnames.elements[1].values
    return [str(at + 1) for at in range(shape[1] if len(shape) == 2 else 1)]


def _cells(name: str, column: RValue) -> Cells:
    if column.type == "VEC" and all(element.type in (*_VECTORS, "NILVALUE") for element in column.elements):
        texts = (_stored(element).dropna() if element.type in _VECTORS else () for element in column.elements)
        return Cells(name, pd.Series([", ".join(map(as_text, text)) or None for text in texts], dtype=TEXT))
    if column.type not in _VECTORS:
        raise SutureError(f"Column '{name}' holds neither numbers nor text. Convert or drop it in R.")
    levels = column.attribute("levels") if column.inherits("factor") else []
    span = [float(end) for end in np.clip(column.attribute("na_range"), -1e308, 1e308)]
    return Cells(
        name,
        _stored(column),
        description=" ".join(map(as_text, column.attribute("label"))),
        unit="days" if column.inherits("difftime") else " ".join(map(as_text, column.attribute("units"))),
        labels={} if levels else _value_labels(column),
        missing=tuple(map(as_text, column.attribute("na_values"))),
        missing_ranges=((span[0], span[1]),) if len(span) == 2 else (),
        nominal=column.inherits("factor"),
        levels=tuple(dict.fromkeys(filter(None, map(as_text, levels)))),
        ordered=column.inherits("ordered"),
    )


def _value_labels(column: RValue) -> dict[str, str]:
    """Those of haven, or of foreign. The labels of tagged NAs belong to gaps."""
    for name in ("labels", "value.labels"):
        if codes := column.attribute(name):
            pairs = zip(codes, column.attributes[name].attribute("names"), strict=False)
            return {as_text(code): as_text(label) for code, label in pairs if as_text(code) and label}
    return {}


def _stored(column: RValue) -> pd.Series:
    values: Any = column.values
    if column.type == "STR":
        return pd.Series(values, dtype=TEXT)
    if column.type == "LGL":
        return pd.Series(values.tolist(), dtype=object)
    if column.inherits("factor"):
        levels = dict(enumerate(column.attribute("levels"), 1))
        return pd.Series(map(levels.get, values.tolist()), dtype=TEXT)
    if column.inherits("integer64"):  # Its bits are stored as doubles.
        whole = values.astype(np.float64).view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    numbers = np.ma.filled(values.astype(float), np.nan)
    numbers[np.isnan(numbers)] = np.nan  # R's NA is a signalling NaN, on which NumPy warns.
    if column.inherits("Date"):
        return moments(numbers * DAY, "1970-01-01")[0]
    if column.inherits("POSIXct"):
        return _by_the_clock(moments(numbers, "1970-01-01")[0], column.attribute("tzone"))
    if column.inherits("hms"):
        return clock_times(numbers)
    if column.inherits("difftime"):
        return pd.Series(numbers * _SECONDS.get("".join(column.attribute("units")), DAY) / DAY)
    return pd.Series(numbers, dtype="Int64" if column.type == "INT" else float)


def _by_the_clock(utc: pd.Series, zones: list[str]) -> pd.Series:
    """Moments as the clock showed them in the column's time zone; in UTC if it names no known one."""
    try:
        return utc.dt.tz_localize("UTC").dt.tz_convert(zones[0] or "UTC").dt.tz_localize(None)
    except (LookupError, ValueError):
        return utc
