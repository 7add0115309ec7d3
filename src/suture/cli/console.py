"""The terminal: results on standard output; progress, notes and errors on standard error."""

import io
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from suture.base import progress
from suture.base.errors import SutureError, SutureWarning

# Users' names and levels stay text: no markup, emoji codes or colouring by pattern.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def escape_what_cannot_be_encoded() -> None:
    """Write a character that the encoding of standard output lacks as an escape, as standard error does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


@contextmanager
def running() -> Iterator[None]:
    """Show a command's progress and warnings, and end it on bad input or Ctrl-C without a traceback."""
    try:
        with warnings.catch_warnings(), progress.listening(_bar):
            warnings.simplefilter("ignore")
            warnings.simplefilter("default", SutureWarning)
            warnings.showwarning = _show_note
            yield
    except SutureError as error:
        err.print(f"Error: {error}", style="red", soft_wrap=True)
        raise typer.Exit(1) from None
    except MemoryError:
        err.print("Error: there is not enough memory. Choose fewer rows or columns.", style="red")
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        err.print("Stopped. No file was left half-written.")
        raise typer.Exit(130) from None


def _show_note(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    """Filters alone will not do: a library may turn its own warnings on when it is imported."""
    if issubclass(category, SutureWarning):
        err.print(f"Note: {message}", style="yellow")


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """A plain table whose first ``text_columns`` are aligned left and the rest right."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, header in enumerate(headers):
        table.add_column(header, justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*row)
    out.print(table)


@contextmanager
def _bar(label: str, steps: int | None) -> Iterator[progress.Advance]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        yield partial(bar.advance, bar.add_task(label, total=steps))
