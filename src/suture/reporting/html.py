"""The Jinja environment of every page. It escapes all values, so that users' text stays text."""

from base64 import b64encode
from functools import cache
from importlib.metadata import version

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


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
        "svg_url": lambda svg: "data:image/svg+xml;base64," + b64encode(svg.encode()).decode(),
    }
    environment.globals["version"] = version("suture")
    return environment


def _breakable(text: str) -> str:
    """Lets a long name wrap after an underscore."""
    return Markup("_<wbr>").join(text.split("_")) if len(text) > 18 else text
