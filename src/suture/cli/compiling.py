"""Explains the pause while kernels compile, which they do once after installing."""

from collections.abc import Iterator
from contextlib import contextmanager

from suture.cli.console import err

NOTE = "Compiling for this machine, which takes some seconds."
_KEPT = "Later runs reuse the result."
_NOT_KEPT = "To keep the result for later runs, set NUMBA_CACHE_DIR to a folder that you can write."


@contextmanager
def announcing() -> Iterator[None]:
    """Say so when the first kernel is compiled. One that is loaded from the cache raises no event."""
    from numba.core import event

    class Announcer(event.Listener):
        has_spoken = False

        def on_start(self, started: event.Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                is_kept = started.data["dispatcher"].stats.cache_path is not None
                err.print(NOTE, _KEPT if is_kept else _NOT_KEPT, soft_wrap=True)

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
