"""The columns of a REDCap export, raw or with labels, as its data dictionary declares them."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.tables.cell_parsers.gaps import is_no_measurement
from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.cell_parsers.units import split_unit
from suture.tables.layout.rows import is_value
from suture.tables.settings.declarations import Declared
from suture.tables.settings.redcap.branching import Source, hidden_when
from suture.tables.settings.redcap.dictionary import Field, plain_text
from suture.tables.sheets.cells import Cells, Sheet
from suture.tables.sheets.names import name_key

_TICKS = {"0": "Unchecked", "1": "Checked"}
_NO_ANSWERS = re.compile(r"email|phone|zip|postal|ssn|v?mrn|time|signature")  # Types of validation.
_EVENT, _REPEATS = "redcap_event_name", ("redcap_repeat_instrument", "Repeat Instrument")
_BOOKKEEPING = (
    *("redcap_repeat_instance", "redcap_survey_identifier"),
    *("Repeat Instance", "Survey Identifier", "Survey Timestamp", "Complete?"),
)
_UNTRANSLATED = "Branching logic is not followed, so all gaps count"


@dataclass(frozen=True)
class Variable:
    """What one column of an export holds: a field, or the tick box of one ``code`` of a field."""

    field: Field
    code: str | None = None

    @property
    def name(self) -> str:
        """The heading in a raw export."""
        if self.code is None:
            return self.field.name
        return f"{self.field.name}___{re.sub(r'[^a-z0-9]', '_', self.code.lower())}"

    @property
    def label(self) -> str:
        """The heading in an export with labels."""
        label = plain_text(self.field.label)
        return label if self.code is None else f"{label} (choice={self.field.choices[self.code]})"

    @property
    def choices(self) -> dict[str, str]:
        return self.field.choices if self.code is None else _TICKS


def match_columns(fields: Sequence[Field], sheet: Sheet) -> dict[str, Variable]:
    """The variable of each column that has one. Columns that share a label follow the dictionary's order."""
    variables = list(_variables(fields))
    by_name = {variable.name.lower(): at for at, variable in enumerate(variables)}
    by_label: dict[str, list[int]] = {}
    for at, variable in enumerate(variables):
        by_label.setdefault(_label_key(variable.label), []).append(at)
    taken = {by_name[name] for name in sheet.names if name in by_name}
    matched, last = {}, -1
    for cells in sheet.columns:
        key = _label_key(cells.heading or "")
        labelled = [at for at in by_label.get(key, ()) if key and at not in taken]
        candidates = [at for at in labelled if at > last] or labelled
        if cells.name in by_name or (not candidates and cells.name.lower() in by_name):
            candidates = [by_name[cells.name.lower()]]
        if candidates:
            taken.add(last := candidates[0])
            matched[cells.name] = variables[last]
    return matched


def describe_export(
    sheet: Sheet, fields: Sequence[Field], matched: Mapping[str, Variable], known: Collection[str]
) -> tuple[Sheet, dict[str, Declared]]:
    """The sheet with its labels and levels, and its declarations. ``known`` columns keep their names."""
    evidence = {cells.name: _shows_labels(cells, matched.get(cells.name)) for cells in sheet.columns}
    absent = set(known) - set(sheet.names)
    columns, variables, declared = [], {}, {}
    for cells in sheet.columns:
        if (variable := matched.get(cells.name)) is not None:
            has_labels = (evidence[cells.name] or sum(evidence.values())) > 0
            cells = _described(cells, variable, has_labels, () if cells.name in known else absent)
            variables[cells.name] = variable
            declared[cells.name] = _declared(cells, variable, is_record=variable.field is fields[0])
        elif _is_bookkeeping(cells, fields):
            declared[cells.name] = Declared(role="carried")
        columns.append(cells)
    sheet = replace(sheet, columns=tuple(columns))
    rules, notices = _rules(sheet, variables)
    ruled = {name: replace(declared[name], not_applicable=rule) for name, rule in rules.items()}
    fresh = (notice for notice in notices if notice.column not in known and not declared[notice.column].role)
    return sheet.noting(*fresh), declared | ruled


def _variables(fields: Sequence[Field]) -> Iterator[Variable]:
    for field in fields:
        yield from (Variable(field, code) for code in (field.choices if field.type == "checkbox" else [None]))


def _label_key(label: str) -> str:
    return name_key(re.sub("[\"']", "", plain_text(label)))


def _shows_labels(cells: Cells, variable: Variable | None) -> int:
    """How many more of a column's entries are labels than codes."""
    if variable is None or not variable.choices:
        return 0
    seen = set(cells.distinct.texts)
    return len(seen & set(variable.choices.values())) - len(seen & set(variable.choices))


def _described(cells: Cells, variable: Variable, has_labels: bool, absent: Collection[str]) -> Cells:
    """``absent`` are the known columns that the sheet lacks, perhaps since it is the other kind of export."""
    name = next((name for name in (variable.name, variable.label) if name in absent), cells.name)
    cells = replace(cells, name=name, description=variable.label or cells.description)
    if not variable.choices:
        remark, unit = split_unit(plain_text(variable.field.note))
        return cells if remark else replace(cells, unit=unit)
    levels, labels = tuple(dict.fromkeys(variable.choices.values())), variable.choices
    if _is_ticked_by_label(cells, variable):
        labels = {variable.field.choices[variable.code or ""]: _TICKS["1"]}
    elif has_labels:  # A label such as 2 must not be taken for a code, by this file's labels or a model's.
        labels = {level: level for level in levels} if set(levels) & set(labels) else {}
    return replace(cells, labels=labels, levels=levels, nominal=True)


def _is_ticked_by_label(cells: Cells, variable: Variable) -> bool:
    """The API can write a tick as its choice's label, and no tick as a blank."""
    if variable.code is None:
        return False
    label = variable.field.choices[variable.code]
    return label not in (*_TICKS, *_TICKS.values()) and set(cells.distinct.texts) - {""} == {label}


def _declared(cells: Cells, variable: Variable, is_record: bool) -> Declared:
    declared = _of_type(cells, variable)
    is_identifier = is_record or variable.field.identifier.lower() in ("y", "yes", "1")
    return replace(declared, role="identifier") if is_identifier else declared


def _of_type(cells: Cells, variable: Variable) -> Declared:
    field, validation = variable.field, variable.field.validation
    if variable.choices:
        blank = _TICKS["0"] if _is_ticked_by_label(cells, variable) else ""
        return Declared(kind="category", codes_settled=True, blank=blank)
    if field.is_number:
        kind = "whole" if field.type == "slider" or validation.startswith("int") else "number"
        return Declared(kind=kind, decimal="," if "comma" in validation else "", limits=_limits(field))
    if field.type == "text" and validation.startswith("date"):
        return Declared(kind="date", date_order=validation[-3:] if validation[-3:] in ("dmy", "mdy") else "")
    if field.type in ("notes", "file") or (field.type == "text" and _NO_ANSWERS.match(validation)):
        return Declared(kind="text", role="carried")
    # A box without validation is free text, unless people typed numbers or dates in it.
    typed = [text for text in cells.typed_sample if not is_no_measurement(text)] if cells.is_text else []
    is_free = field.type == "text" and sum(map(is_value, typed)) < len(typed) / 2
    return Declared(role="carried" if is_free else "")


def _limits(field: Field) -> tuple[float, float] | None:
    """A limit that is no number, such as another field, is none."""
    low, high = (0.0, 100.0) if field.type == "slider" else (-inf, inf)
    lowest, highest = (
        parse_number(text, "," if "comma" in field.validation else ".")
        for text in (field.lowest, field.highest)
    )
    low, high = lowest.value if lowest else low, highest.value if highest else high
    return (low, high) if low <= high and (low, high) != (-inf, inf) else None


def _is_bookkeeping(cells: Cells, fields: Sequence[Field]) -> bool:
    """Whether REDCap itself wrote the column: a form's status or timestamp, or the number of a repeat."""
    form, _, ending = cells.name.rpartition("_")
    return cells.heading in _BOOKKEEPING or (
        ending in ("complete", "timestamp") and any(form == one.form for one in fields)
    )


def _rules(sheet: Sheet, variables: Mapping[str, Variable]) -> tuple[dict[str, str], list[Notice]]:
    """Where each column is not applicable, and a notice for each logic that cannot be followed."""
    columns = {cells.name: cells for cells in sheet.columns}
    sources: dict[tuple[str, str | None], Source] = {
        (one.field.name, one.code): Source(
            name, one.field.form, one.choices, _holds_numbers(columns[name], one)
        )
        for name, one in variables.items()
    }
    if _EVENT in columns and all("_arm_" in event for event in columns[_EVENT].distinct.texts if event):
        sources["event-name", None] = Source(_EVENT, holds_names=True)
    repeating = {text for name in _REPEATS if name in columns for text in columns[name].distinct.texts}
    repeating = set(map(name_key, filter(None, repeating)))
    forms = {name_key(source.form) for source in sources.values()}
    rules, notices = {}, []
    for name, field in ((name, one.field) for name, one in variables.items() if one.field.logic):
        # A repeating form has rows of its own, in which other forms are blank. A form's label may hide which.
        is_apart = name_key(field.form) in repeating or not repeating <= forms
        try:
            rules[name] = hidden_when(field.logic, sources, field.form if is_apart else "")
        except SutureError as error:
            text = f"The branching logic of '{name}' is not followed: {error} Its blanks count as gaps"
            rule = Setting("not_applicable", "WHEN", name, "gives a rule")
            notices.append(Notice(name, text, True, _UNTRANSLATED, settings=(rule,)))
    return rules, notices


def _holds_numbers(cells: Cells, variable: Variable) -> bool:
    field = variable.field
    is_open = field.type == "calc" or (field.type == "text" and not field.validation)
    return field.is_number or (is_open and cells.is_plain("."))
