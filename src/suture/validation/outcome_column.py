"""What kind of outcome a table's column holds, and what must be said or asked of its cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from suture.base.errors import listed
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import question
from suture.base.settings import Setting
from suture.outcomes import Outcome
from suture.outcomes.levels import MOST_CLASSES
from suture.tables.cell_parsers.scales import natural_order
from suture.tables.checks.screening import value_notices
from suture.tables.column_inference import whole_numbers
from suture.tables.reading.table import Table

KIND = "outcome-kind"
"""The code of the notice that says how the outcome was taken."""


def declared_kind(table: Table, target: str) -> dict[str, Any]:
    """The keywords of `Outcome.of` that the user's settings or the file's own declarations call for."""
    column = table.decisions[target]
    if column.ordered:
        return {"ordered": column.order or True}
    if column.kind == "number" and table.frame[target].nunique() > 2:
        return {"continuous": True}
    return {} if column.is_numeric else {"continuous": False, "ordered": False}


def choose_kind(table: Table, target: str, predictors: list[str]) -> tuple[dict[str, Any], list[Notice]]:
    """The keywords of `Outcome.of` for a column, and what was decided or must be asked to get them."""
    cells, column, declared = table.frame[target], table.decisions[target], declared_kind(table, target)
    count = cells.nunique()
    if count <= 2 or column.kind not in ("whole", "category"):
        return declared, []
    if column.ordered:
        text = f"'{target}' is taken as an ordered scale, as declared"
        return declared, [Notice(target, text, code=KIND, settings=_settings(target, "categories"))]
    if column.kind == "category":
        return declared, [*_scale_in_words(table, target)] if count <= MOST_CLASSES else []
    if count > MOST_CLASSES:
        text = f"'{target}' is named like a code, but has {count:,} values, which are too many for classes"
        asked = question(target, text, code=KIND, note="Group them.", settings=_settings(target, "numbers"))
        return declared, [asked] * whole_numbers.names_codes(target)
    if why := whole_numbers.why_a_quantity(cells, table.frame[predictors]):
        text = f"'{target}' has only {count} values, but is taken as a number, going by {why}"
        settings = _settings(target, "ordered", "categories")
        return {"continuous": True}, [Notice(target, text, True, code=KIND, settings=settings)]
    is_scale = whole_numbers.names_a_scale(target) or (
        not whole_numbers.names_codes(target)
        and (whole_numbers.names_an_amount(target) or cells.max() - cells.min() < count + 1)
    )
    text = f"'{target}' is taken as {count} unordered classes{', but may be a scale' * bool(is_scale)}"
    settings = _settings(target, "ordered", "numbers")
    return declared, [Notice(target, text, bool(is_scale), code=KIND, settings=settings)]


def _scale_in_words(table: Table, target: str) -> Iterator[Notice]:
    """Labelled codes and a form's choices have an order, which is a ranking only if their words say so."""
    column, levels = table.decisions[target], list(table.frame[target].dropna().unique())
    order = natural_order(levels)
    are_codes = all(level.isdigit() for level in levels)
    if (order and not are_codes) or whole_numbers.names_a_scale(target):
        shown = (
            ""
            if not order or table.frame[target].value_counts().min() < FEWEST_PATIENTS
            else f" ({listed(order, 8)})"
        )
        grades = None if order or column.labels else "GRADES"
        ordered = Setting("ordered", grades, target, "takes it as one")
        text = f"'{target}' is taken as {len(levels)} unordered classes, but looks like a scale{shown}"
        yield Notice(target, text, True, code=KIND, settings=(ordered,))


def _settings(target: str, *names: str) -> tuple[Setting, ...]:
    effects = {"numbers": "a number", "ordered": "the grades of a scale", "categories": "unordered classes"}
    return tuple(Setting(name, column=target, effect=f"takes it as {effects[name]}") for name in names)


def outcome_cell_notices(table: Table, target: str, outcome: Outcome, read: list[Notice]) -> list[Notice]:
    """The reader's notices, in which each doubt about a number or grade to be predicted is a question.

    One wrong value there would sway the model and every figure.
    """
    if outcome.kind.has_classes and not outcome.kind.is_ordered:
        return read
    checked = [*read, *value_notices(table, [target], [target])]
    return [_asked(one, table) if one.column == target else one for one in dict.fromkeys(checked)]


def _asked(notice: Notice, table: Table) -> Notice:
    name = notice.column
    if notice.code == "suspected-code" and not table.decisions[name].trusted:
        real = Setting("trust", column=name, effect="uses it, if it is real")
        return replace(notice, is_open=True, consequence="", topic="", settings=(*notice.settings, real))
    if notice.code == "bound" and not table.decisions[name].words_settled:
        settings = (
            Setting("recode", "VALUE", name, "gives such a cell a value"),
            Setting("numbers", column=name, effect="reads each as the limit itself"),
        )
        consequence = "so the outcome is not known exactly there"
        return replace(
            notice, doubtful=True, is_open=True, consequence=consequence, topic="", settings=settings
        )
    if notice.code in ("code", "bound"):
        return replace(notice, doubtful=True, topic="")
    return replace(notice, settings=tuple(one for one in notice.settings if one.name != "drop"))
