"""The fields of a REDCap data dictionary, as it is downloaded or as the API gives it."""

import csv
import html
import io
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from suture.base.errors import SutureError
from suture.tables.files import naming
from suture.tables.files.text import read_text

# Each attribute's heading in the API, and how the downloaded one starts.
_HEADINGS = {
    "name": ("field_name", "variable / field name"),
    "form": ("form_name", "form name"),
    "type": ("field_type", "field type"),
    "label": ("field_label", "field label"),
    "options": ("select_choices_or_calculations", "choices"),
    "note": ("field_note", "field note"),
    "validation": ("text_validation_type_or_show_slider_number", "text validation type"),
    "lowest": ("text_validation_min", "text validation min"),
    "highest": ("text_validation_max", "text validation max"),
    "identifier": ("identifier",),
    "logic": ("branching_logic", "branching logic"),
}
_START = re.compile(r'\s*"?(?:field_name|variable ?/ ?field name)"?([,;\t])', re.IGNORECASE)
_FIXED_CHOICES = {"yesno": {"0": "No", "1": "Yes"}, "truefalse": {"0": "False", "1": "True"}}


@dataclass(frozen=True)
class Field:
    name: str = ""
    form: str = ""
    type: str = ""
    label: str = ""
    options: str = ""
    validation: str = ""
    lowest: str = ""
    highest: str = ""
    identifier: str = ""
    logic: str = ""
    note: str = ""

    @cached_property
    def choices(self) -> dict[str, str]:
        """Each code's label, in the form's order."""
        if self.type not in ("radio", "dropdown", "checkbox"):
            return _FIXED_CHOICES.get(self.type, {})
        pairs = (choice.partition(",") for choice in re.split(r"\||\\n|\n", self.options))
        return {code.strip(): plain_text(label) or code.strip() for code, _, label in pairs if code.strip()}

    @property
    def is_number(self) -> bool:
        is_validated = self.validation.startswith(("number", "int", "float"))
        return self.type == "slider" or (self.type == "text" and is_validated)


def read_dictionary(path: Path) -> list[Field] | None:
    """The fields that hold data, with the record's number first; None if the file is no dictionary."""
    with naming(path):
        text = read_text(path)
        if (start := _START.match(text)) is None:
            if path.suffix.lower() == ".csv":
                raise SutureError(
                    "It is no REDCap data dictionary, which starts with 'Variable / Field Name'."
                )
            return None
        try:
            headings, *rows = csv.reader(io.StringIO(text.lstrip(), newline=""), delimiter=start[1])
        except csv.Error as error:
            raise SutureError(f"It is not valid CSV: {error}. Download the dictionary again.") from None
        attributes = {
            at: name
            for at, heading in enumerate(headings)
            for name, starts in _HEADINGS.items()
            if heading.strip().lower().startswith(starts)
        } | {0: "name"}
        if "type" not in attributes.values():
            raise SutureError("It has no column 'Field Type'. Download the dictionary again.")
    fields = (
        Field(**{name: row[at].strip() for at, name in attributes.items() if at < len(row)}) for row in rows
    )
    return [field for field in fields if field.name and field.type != "descriptive"]


def plain_text(label: str) -> str:
    """A label without its HTML, on one line."""
    spaced = re.sub(r"</?(p|br|div|li|h\d)\b[^<>]*>", " ", label)
    return " ".join(html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", spaced)).split())
