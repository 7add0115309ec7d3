"""What kind of outcome a table's column holds, and what must be said or asked of its cells."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import question
from suture.base.settings import Setting
from suture.outcomes import Outcome
from suture.outcomes.levels import MOST_CLASSES
from suture.tables.cell_parsers.scales import natural_order
from suture.tables.checks.screening import value_notices
from suture.tables.column_inference import whole_numbers
from suture.tables.formula.parsing import parse_formula
from suture.tables.reading.table import Table
from suture.tables.settings.options import several
from suture.tables.typed_columns.conversion_notices import unread_question

if TYPE_CHECKING:
    from suture.mice.imputer import MultipleImputer

KIND = "outcome-kind"
"""The code of the notice that says how the outcome was taken."""
_MANY_ROWS = 0.05
_TWO_PARTS = {
    r"\d+ ?(\+|w) ?[0-6] ?d?": "weeks and days. Write each as one number, such as 275 days for 39+2",
    r"\d+(:[0-5]\d){1,2}": "times with a colon. Write each as one number, such as 185 minutes for 3:05",
}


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
    if count > MOST_CLASSES and not column.is_numeric:
        _refuse_two_part_numbers(cells)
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


def _refuse_two_part_numbers(cells: pd.Series) -> None:
    """Such as 39+2 weeks, or a duration of 3:05. They are no classes to be grouped."""
    texts = cells.dropna().astype(str)
    for pattern, remedy in _TWO_PARTS.items():
        if texts.str.fullmatch(pattern).mean() > 0.5:
            raise SutureError(f"'{cells.name}' holds {remedy}.", column=str(cells.name))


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
    """The reader's notices, in which each doubt about a number or grade to be predicted is a question."""
    if outcome.kind.has_classes and not outcome.kind.is_ordered:
        return read
    return _with_questions(table, target, [*read, *value_notices(table, [target], [target])])


def response_notices(table: Table, imputer: "MultipleImputer", read: Iterable[Notice]) -> list[Notice]:
    """The same questions, where the outcome of the imputer's formula is made of numbers or grades."""
    notices, formula = list(read), parse_formula(imputer.formula) if imputer.formula else None
    if formula is None or formula.time or several(imputer.event):
        return notices
    for name in table.frame.columns.intersection(formula.outcome_columns):
        column = table.decisions[name]
        if (column.is_numeric or column.ordered) and table.frame[name].nunique() > 2:
            notices = _with_questions(table, name, notices, name in imputer.trusted(table.frame))
    return notices


def _with_questions(table: Table, name: str, read: list[Notice], is_trusted: bool = False) -> list[Notice]:
    """One wrong value in an outcome would sway every figure, and so would rows lost for what it is.

    Declaring the column to be numbers settles none of this, since that is also how its kind is chosen.
    """
    is_trusted |= table.decisions[name].trusted
    notices = [_asked(one, is_trusted) if one.column == name else one for one in read]
    if name in table.unread:
        notices.append(_asked(unread_question(table.sheet, table.sheet.column(name), table.unread[name])))
    return [*dict.fromkeys([*notices, *_minus_one_questions(table, name)])]


def _asked(notice: Notice, is_trusted: bool = False) -> Notice:
    name = notice.column
    if notice.code == "suspected-code" and not is_trusted:
        real = Setting("trust", column=name, effect="uses it, if it is real")
        return replace(notice, is_open=True, consequence="", topic="", settings=(*notice.settings, real))
    if notice.code == "bound":
        settings = (Setting("recode", "VALUE", name, "gives such a cell a value, such as the limit itself"),)
        consequence = "so the outcome is not known exactly there"
        return replace(
            notice, doubtful=True, is_open=True, consequence=consequence, topic="", settings=settings
        )
    if notice.code == "code":
        return replace(notice, doubtful=True, topic="")
    useless = ("drop", "numbers") if notice.code == "unread" else ("drop",)
    return replace(notice, settings=tuple(one for one in notice.settings if one.name not in useless))


def _minus_one_questions(table: Table, name: str) -> Iterator[Notice]:
    """A -1 that was taken for a gap may be the worst grade, as death is among days free of a ventilator."""
    if "-1" not in table.guessed.get(name, ()):
        return
    stored = pd.to_numeric(table.sheet.column(name).stored.astype(object), "coerce")
    count, rest = (
        int((stored == -1).sum()),
        pd.to_numeric(table.frame[name].dropna().astype(object), "coerce"),
    )
    is_next_grade = rest.min() == 0 and not (rest % 1).any()
    if count and (is_next_grade or count >= _MANY_ROWS * (count + len(rest))):
        yield question(
            name,
            f"'{name}' holds -1 in {counted(count, 'row')}",
            code="suspected-code",
            count=count,
            consequence="which may be a gap or its lowest value, such as death",
            settings=(
                Setting("missing", "-1", name, "makes it a gap"),
                Setting("not_missing", "-1", name, "keeps the value"),
            ),
        )
