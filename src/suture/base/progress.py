"""Long work announces its steps here. Nothing shows unless an interface listens."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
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
def interruptible() -> Iterator[None]:
    """Once this block is left, work that it handed to a thread with its context ends at the next step."""
    is_over = threading.Event()

    def advance() -> None:
        if is_over.is_set():
            raise CancelledError

    try:
        with listening(lambda *_: nullcontext(advance)):
            yield
    finally:
        is_over.set()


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
