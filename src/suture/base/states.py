"""States: the frozen dataclasses that fitting returns and a model file stores.

A state's fields hold numbers, text, None, numeric arrays, other states, and tuples or text-keyed dicts
of these. Its tag and its field names are part of the model format.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import DTypeLike

T = TypeVar("T")

UNSAVED = {"saved": False}
"""The metadata of a field that a model file leaves out."""

STATES: dict[str, type[Any]] = {}
TAGS: dict[type[Any], str] = {}


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def state(tag: str) -> Callable[[type[T]], type[T]]:
    """Make a class a frozen dataclass that model files store under ``tag``."""

    def register(cls: type[T]) -> type[T]:
        require(tag not in STATES, f"the tag '{tag}' is taken")
        STATES[tag] = dataclass(frozen=True)(cls)
        TAGS[cls] = tag
        return cls

    return register


def require(condition: object, fault: str) -> None:
    """Refuse to build a state that does not hold together."""
    if not condition:
        raise ValueError(fault)


def require_array(array: object, dtype: DTypeLike, *shape: int | None) -> None:
    """Check an array's type and shape (None allows any length) before a kernel indexes with it."""
    require(
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)),
        f"expected an array of {np.dtype(dtype)} with shape {shape}",
    )
