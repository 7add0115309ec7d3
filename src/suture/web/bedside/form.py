"""The fields that describe one patient, and reading what was entered in them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError, unknown_name
from suture.base.labels import Labels
from suture.estimators.model import PredictionModel
from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.formula.conditions import columns_in
from suture.tables.matrix.encoding import LARGEST_VALUE, plain
from suture.tables.matrix.schema import Column
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ALWAYS
from suture.validation.new_patients import NewPatients, decisions_of, training_range

LONGEST_VALUE = 500

Record = Mapping[str, Level | None]


class FieldError(SutureError):
    """A refusal, with the name of the field to correct."""

    def __init__(self, field: str | None, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Field:
    """A predictor or, if ``column`` is None, a field that only decides where another is not applicable."""

    decision: ColumnDecision
    column: Column | None
    labels: Labels

    @property
    def name(self) -> str:
        return self.decision.name

    @property
    def label(self) -> str:
        return self.labels.bare(self.name)

    @property
    def choices(self) -> list[str]:
        """A category's levels, in their declared order, or else in a natural one."""
        levels = (*self.column.levels, *self.column.pooled) if self.column else self.decision.levels
        order = self.column.order if self.column else ()
        ranks = {str(level): at for at, level in enumerate(order)}
        return sorted(map(str, levels), key=lambda text: (ranks.get(text, len(ranks)), _natural_order(text)))

    @property
    def unit(self) -> str:
        return self.labels.unstated_unit(self.name)

    @property
    def hint(self) -> str:
        """What to type, if there is no list of choices."""
        if self.decision.kind == "date":
            return "A date, as 2024-01-31"
        return self.seen and f"Seen: {self.seen}"

    @property
    def seen(self) -> str:
        """The training range of a number or a date."""
        if (column := self.column) is None or column.is_category:
            return ""
        if self.decision.kind == "date":
            return f"{self.decode(column.low)} to {self.decode(column.high)}"
        return training_range(column)

    @property
    def missing(self) -> list[tuple[float, float]]:
        """The spans of numbers that are codes for a gap."""
        codes = filter(None, (parse_number(code, ".") for code in self.decision.missing))
        return [*self.decision.missing_ranges, *((code.value, code.value) for code in codes)]

    def decode(self, value: float) -> Level | None:
        """An encoded cell as a number, a level or an ISO date."""
        if self.column is None or math.isnan(value):
            return None
        if self.column.is_category:
            return self.column.levels[int(value)]
        if self.decision.kind == "date":
            return (date(1970, 1, 1) + timedelta(days=math.floor(value))).isoformat()
        return plain(value) if abs(value) < 2**53 else float(value)


class Form:
    """Reads a record of field names and values as `predict` reads a table's row."""

    def __init__(self, model: PredictionModel) -> None:
        decisions, columns = decisions_of(model), {column.name: column for column in model.inputs.schema}
        rules = {decisions[name].not_applicable for name in columns} - {"", ALWAYS}
        deciding = sorted(set().union(*(columns_in(rule, decisions.names) for rule in rules)) - set(columns))
        self.model = model
        self.fields = {
            name: Field(decisions[name], columns.get(name), decisions.shown) for name in (*columns, *deciding)
        }
        self._blank = self.read({}).values
        self._positions = {name: at for at, name in enumerate(columns)}
        self._codes = self._read_choices()
        self._missing = {name: self.fields[name].missing for name in columns}

    def checked(self, record: Any) -> Record:
        """Parsed JSON as a record, or a refusal that names the field at fault."""
        if not isinstance(record, dict):
            raise FieldError(None, 'Send one JSON object of columns and values, such as {"age": 61}.')
        unused = {*self.model.inputs.unused} - {*self.fields}
        record = {name: value for name, value in record.items() if name not in unused}
        for name, value in record.items():
            if name not in self.fields:
                raise FieldError(name[:LONGEST_VALUE], str(unknown_name("field", name[:100], self.fields)))
            if fault := _fault(value):
                raise FieldError(name, f"'{name}' {fault}.")
        return record

    def read(self, record: Record) -> NewPatients:
        """Read a record; an absent field is blank. An unreadable one is refused, so that it is corrected."""
        cells = {name: [_cell(record.get(name))] for name in self.fields}
        try:
            patient = self._read(pd.DataFrame(cells))
        except SutureError as error:
            raise FieldError(error.column or None, str(error)) from None
        for name in (notice.column for notice in patient.notices if notice.doubtful):
            if record.get(name) is not None and pd.isna(patient.table.frame.at[0, name]):
                wanted = (
                    "a date, as 2024-01-31" if self.fields[name].decision.kind == "date" else "one number"
                )
                raise FieldError(name, f"'{name}' cannot be read. Enter {wanted}, or leave it blank.")
        return patient

    def read_plain(self, record: Record) -> Matrix | None:
        """A fast path for `read`. None unless each value is a listed level or an in-range number."""
        values = self._blank.copy()
        for name, value in record.items():
            if value is None or name not in self._positions:
                continue
            cell = (
                self._codes[name].get(str(value), np.nan)
                if name in self._codes
                else self._number(name, value)
            )
            if math.isnan(cell):
                return None
            values[0, self._positions[name]] = cell
        return values

    def _read(self, rows: pd.DataFrame) -> NewPatients:
        return NewPatients.by_row(read_table(rows, decisions=decisions_of(self.model)), self.model)

    def _number(self, name: str, value: Level) -> float:
        column = self.model.inputs.schema[self._positions[name]]
        if isinstance(value, str | bool) or not self.fields[name].decision.is_numeric:
            return np.nan
        is_code = any(low <= value <= high for low, high in self._missing[name])
        return value if column.low <= value <= column.high and not is_code else np.nan

    def _read_choices(self) -> dict[str, dict[str, float]]:
        """The code that `read` gives each level of each category."""
        choices = {name: field.choices for name, field in self.fields.items()}
        listed = {name: choices[name] for name in self._positions if choices[name]}
        if not listed:
            return {}
        table = pd.DataFrame({name: pd.Series(texts, dtype=object) for name, texts in choices.items()})
        values = self._read(table).values
        return {
            name: dict(zip(listed[name], values[:, self._positions[name]], strict=False)) for name in listed
        }


def _fault(value: object) -> str | None:
    if isinstance(value, str):
        if len(value) > LONGEST_VALUE:
            return f"is longer than {LONGEST_VALUE} characters, which is the limit"
        return "holds characters that are not Unicode text" if re.search("[\ud800-\udfff]", value) else None
    if isinstance(value, int | float):
        return None if abs(value) <= LARGEST_VALUE else f"must be a number within ±{LARGEST_VALUE:g}, or null"
    return None if value is None else "must be one number, one text or null"


def _cell(value: Level | None) -> Level | None:
    return float(value) if isinstance(value, int) and abs(value) > 2**53 else value


def _natural_order(text: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text.casefold())]
