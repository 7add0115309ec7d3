"""The name behind each label."""

from collections.abc import Iterable

from suture.base.labels import Labels
from suture.reporting.document import Note, Section, Table


def names_section(labels: Labels, names: Iterable[str]) -> Section:
    """It is empty unless a label hides one of the ``names``."""
    rows = [[labels(name), name] for name in labels.renamed(dict.fromkeys(names))]
    table = Table(["Label", "Name"], rows, 2, folded=f"All {len(rows):,} labels" * (len(rows) > 40))
    note = Note("Commands, formulas, the CSV tables and a name in quotes use the column's own name.")
    return Section("Column names", [table, note] if rows else [])
