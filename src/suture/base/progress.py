"""Long work announces its steps here. Nothing shows unless an interface listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[], None]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the tasks that this thread starts to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(label: str | None, steps: int | None) -> Iterator[Advance]:
    """Announce a task, and yield the function to call after each step. Tasks within it stay silent.

    ``steps`` is None if their number is not known.
    """
    listener = _listener.get()
    if listener is None or label is None:
        shown: AbstractContextManager[Advance] = nullcontext(lambda: None)
    else:
        shown = listener(label, steps)
    with shown as advance, listening(None):
        yield advance
