"""Pages: one look, one set of templates, and nothing loaded from outside the file."""

from functools import cache
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from suture.base.words import number, percent, with_interval


def render(template: str, **values: Any) -> str:
    """Fill a template that extends ``page.html``. All values are escaped, so users' text stays text."""
    return template_environment().get_template(template).render(**values)


@cache
def template_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("suture.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "percent": percent, "with_interval": with_interval}
    environment.filters["breakable"] = _breakable
    environment.globals["version"] = version("suture")
    return environment


def _breakable(text: str) -> str:
    """Lets a long name wrap after an underscore."""
    return Markup("_<wbr>").join(text.split("_")) if len(text) > 18 else text
