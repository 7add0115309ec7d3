"""What kind of outcome a table's column holds."""

from typing import Any

from suture.tables.reading.table import Table


def declared_kind(table: Table, target: str) -> dict[str, Any]:
    """The keywords of `Outcome.of` that the user's settings or the file's own declarations call for."""
    column = table.decisions[target]
    if column.ordered:
        return {"ordered": column.order or True}
    if column.kind == "number" and table.frame[target].nunique() > 2:
        return {"continuous": True}
    return {} if column.is_numeric else {"continuous": False, "ordered": False}
