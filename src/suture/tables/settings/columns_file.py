"""The decisions as a small TOML file, which the user edits and passes back as ``columns``."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from suture.base.errors import SutureError, unknown_name
from suture.base.outputs import PathLike
from suture.base.settings import Setting
from suture.tables.column_inference.decisions import ColumnDecision, Decisions, Kind, Role
from suture.tables.files import naming
from suture.tables.files.text import read_text
from suture.tables.settings.declarations import Declared
from suture.tables.settings.options import check_choice, several
from suture.tables.sheets.distinct import as_text
from suture.tables.sheets.names import as_spelled

_CHOICES = {
    "kind": get_args(Kind),
    "role": (*get_args(Role), "keep"),
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy"),
    "unreadable": ("unknown",),
}
_CODES = ("missing", "not_missing")
_TEXTS = ("blank", "not_applicable", "convert")
_SHOWN = ("label", "unit")
_EXAMPLES = {"recode": "{none = 0}", "trust": "true", "ordered": '["low", "high"]'}
_GUIDE = """\
kind: number, whole, category, date or text
role: predictor, identifier, carried (not modelled), or keep (a predictor even if it looks like a leak)
missing: the codes that stand for a gap; with [] no number is taken for one
label, unit: what reports and pages call the column, as in label = "Systolic pressure", unit = "mmHg"
Also: not_missing = ["NA"], blank = "no", decimal = ",", date_order = "dmy", not_applicable = "sex = male",
recode = {none = 0}, unreadable = "unknown", convert = "> 20: /88.4", trust = true,
ordered = true, or ordered = ["low", "mid", "high"]\
"""


def write_columns_file(decisions: Decisions, path: PathLike) -> None:
    """Write decisions so that reading them back changes nothing until they are edited."""
    import tomlkit

    document, columns = tomlkit.document(), tomlkit.table(is_super_table=True)
    title = f"How suture reads each column. Edit this file, and give it with {Setting('columns', 'FILE')}."
    for line in (title, *_GUIDE.splitlines()):
        document.add(tomlkit.comment(line))
    for column in decisions:
        columns[column.name] = _entry(column)
        if column.reason:
            columns[column.name]["role"].comment(" ".join(column.reason.split()))
    document["columns"] = columns
    Path(path).write_text(tomlkit.dumps(document), encoding="utf-8")


def read_columns_file(path: PathLike, names: Collection[str]) -> dict[str, Declared]:
    """Each section's declaration, under the one of ``names`` that it stands for, in whatever style."""
    with naming(Path(path)):
        try:
            document = tomllib.loads(read_text(Path(path)))
        except tomllib.TOMLDecodeError as error:
            raise SutureError(f"It is not valid TOML: {error}.") from None
        columns = document.pop("columns", {})
        entries = columns.values() if isinstance(columns, dict) else [columns]
        if document or not all(isinstance(entry, dict) for entry in entries):
            raise SutureError("Each of its sections must be named like [columns.age].")
        filed: dict[str, Declared] = {}
        for typed, entry in columns.items():
            if (name := as_spelled(typed, names)) in filed:
                raise SutureError(f"Two of its sections stand for '{name}'. Join them.")
            filed[name] = _declared(typed, entry)
        return filed


def _entry(column: ColumnDecision) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": column.kind, "role": "keep" if column.kept else column.role}
    if column.label:
        entry["label"] = column.label
    if column.stated_unit:
        entry["unit"] = column.stated_unit
    if column.is_numeric or column.missing:
        entry["missing"] = list(column.missing)
    if column.not_missing:
        entry["not_missing"] = list(column.not_missing)
    if column.recode:
        entry["recode"] = dict(column.recode)
    if column.words_settled:
        entry["unreadable"] = "unknown"
    if column.trusted:
        entry["trust"] = True
    if column.ordered:
        entry["ordered"] = list(column.order) or True
    # Decimal marks and date orders are found for each file, so that this one serves for others too.
    return entry | {key: getattr(column, key) for key in _TEXTS if getattr(column, key)}


def _declared(name: str, entry: dict[str, Any]) -> Declared:
    fields: dict[str, Any] = {"codes_settled": "missing" in entry}
    for key, value in entry.items():
        if key in _CHOICES:
            check_choice(f"The {key} of '{name}'", value, *_CHOICES[key])
        if key in _CODES:
            fields[key] = tuple(map(as_text, several(value)))
        elif key == "unreadable":
            fields["words_settled"] = True
        elif key in (*_CHOICES, *_TEXTS, *_SHOWN):
            fields[key] = as_text(value)
        elif key == "recode" and isinstance(value, dict):
            fields[key] = tuple((cell, as_text(meant)) for cell, meant in value.items())
        elif key == "trust" and isinstance(value, bool):
            fields[key] = value
        elif key == "ordered" and isinstance(value, bool | list):
            grades = () if isinstance(value, bool) else tuple(map(as_text, value))
            fields |= {"ordered": bool(value), "grades": grades}
        elif key in _EXAMPLES:
            raise SutureError(f"Under '{name}', write it like {key} = {_EXAMPLES[key]}.")
        else:
            raise unknown_name(
                f"setting, under '{name}', called", key, (*_CHOICES, *_CODES, *_TEXTS, *_SHOWN, *_EXAMPLES)
            )
    return Declared(**fields)
