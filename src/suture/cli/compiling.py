"""Explains the pause while kernels compile, which they do once after installing."""

from collections.abc import Iterator
from contextlib import contextmanager

from suture.cli.console import err

NOTE = "Compiling for this machine, which takes some seconds. Later runs reuse the result."


@contextmanager
def announcing() -> Iterator[None]:
    """Say so when the first kernel is compiled. One that is loaded from the cache raises no event."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                err.print(NOTE, soft_wrap=True)

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
