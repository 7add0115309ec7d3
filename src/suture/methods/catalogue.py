"""Methods by name, with parameters as users type them: ``pca:k=7,back=true``."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin, get_type_hints

from suture.base.errors import SutureError, unknown_name
from suture.methods.contracts import Method

M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Between:
    """The inclusive bounds of a parameter: ``k: Annotated[int, Between(1, 1000)] = 10``."""

    low: float
    high: float


@dataclass(frozen=True)
class Catalogue(Generic[M]):
    """The methods of one stage. A parameter is a bool, a Literal of words, or a bounded int or float."""

    stage: str
    methods: Mapping[str, type[M]]

    def build(self, spec: str) -> M:
        name, _, settings = (part.strip() for part in spec.partition(":"))
        if name not in self.methods:
            raise unknown_name(self.stage, name, self.methods)
        method: Any = self.methods[name]
        hints = get_type_hints(method, include_extras=True)
        known = [field.name for field in fields(method)]
        parameters = {}
        for setting in filter(None, settings.split(",")):
            key, _, text = (part.strip() for part in setting.partition("="))
            if not known:
                raise SutureError(f"The {self.stage} '{name}' takes no parameters. Name it alone.")
            if key not in known:
                raise unknown_name(f"{name} parameter", key, known)
            parameters[key] = _parse(text, hints[key], f"{key} of {name}")
        return method(**parameters)


def _parse(text: str, hint: Any, what: str) -> Any:
    if get_origin(hint) is Annotated:
        number, bounds = get_args(hint)
        try:
            if bounds.low <= number(text) <= bounds.high:
                return number(text)
        except ValueError:
            pass
        wanted = f"a {'whole ' if number is int else ''}number from {bounds.low:g} to {bounds.high:g}"
    else:
        choices = {"true": True, "false": False} if hint is bool else {word: word for word in get_args(hint)}
        if text.lower() in choices:
            return choices[text.lower()]
        wanted = " or ".join(choices)
    raise SutureError(f"The parameter {what} must be {wanted}, not '{text}'.")
