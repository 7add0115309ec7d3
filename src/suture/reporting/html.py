"""The Jinja environment of every page. It escapes all values, so that users' text stays text."""

from base64 import b64encode
from functools import cache
from importlib.metadata import version
from itertools import zip_longest
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from suture.reporting.plots.labels import FONT_SIZE, text_width

_LONGEST_WORD = 18  # Letters.
_PAPER, _PADDING, _PRINTED, _BOLD = 7.1, 0.11, 8 / FONT_SIZE, 1.15  # Inches, and sizes against a plot's text.


@cache
def template_environment(*more: PackageLoader) -> Environment:
    """Loads suture's templates, and ``more``. A page's template extends ``page.html``."""
    environment = Environment(
        loader=ChoiceLoader([*more, PackageLoader("suture.reporting")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "breakable": _breakable,
        "class_name": lambda block: type(block).__name__,
        "paper_parts": _paper_parts,
        "svg_url": lambda svg: "data:image/svg+xml;base64," + b64encode(svg.encode()).decode(),
    }
    environment.globals["version"] = version("suture")
    return environment


def _breakable(text: str) -> str:
    """Lets a long word wrap, after an underscore if it has one."""
    if len(text) <= _LONGEST_WORD or max(map(len, text.split()), default=0) <= _LONGEST_WORD:
        return text
    return Markup('<div class="long">{}</div>').format(Markup("_<wbr>").join(text.split("_")))


def _least_width(text: str) -> float:
    """That of its widest word, in print. A long one wraps at the width that the style sheet gives it."""
    words = {word if len(word) <= _LONGEST_WORD else "0" * 17 for word in text.split()}
    return _PRINTED * max(map(text_width, words), default=0)


def _paper_parts(table: Any) -> list[list[int]]:
    """The columns of the tables in which one is printed: several if it is too wide, each with its names."""
    widths = []
    for at, (header, *cells) in enumerate(zip_longest(table.headers, *table.rows, fillvalue="")):
        text = "\n".join({*cells})
        least = _least_width(text) if at < table.text_columns else _PRINTED * text_width(text)
        widths.append(max(least, _BOLD * _least_width(header)) + _PADDING)
    names = min(table.text_columns, len(widths)) if sum(widths[: table.text_columns]) < 0.6 * _PAPER else 1
    parts = [[*range(names)]]
    for column in range(names, len(widths)):
        if column > names and sum(widths[at] for at in [*parts[-1], column]) > _PAPER:
            parts.append([*range(names)])
        parts[-1].append(column)
    return parts
