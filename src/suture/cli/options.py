"""Options that mean the same in every command. Nothing slow to import belongs in this folder's headers."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Command = Callable[..., None]

TablePath = Annotated[
    Path, typer.Argument(metavar="TABLE", help="The table, one row a patient or visit.", show_default=False)
]
ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model.suture that `suture fit` wrote.", show_default=False)
]
OutputFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
OutputFolder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write into.")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")
]
Jobs = Annotated[
    int,
    typer.Option(min=-1, metavar="N", help="How many cores to use; -1 for all. Results do not depend on it."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Send the work, and so the table, to this Dask cluster."),
]


def names(options: list[str] | None) -> list[str]:
    """The names in an option that may be repeated, or hold several with commas between."""
    return [name.strip() for option in options or [] for name in option.split(",") if name.strip()]


def option_group(parameter: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the options of ``build``, and pass it what they build as ``parameter``."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_group(**arguments: Any) -> None:
            built = build(**{name: arguments.pop(name) for name in shared})
            command(**arguments, **{parameter: built})

        own = [item for item in inspect.signature(command).parameters.values() if item.name != parameter]
        merged = [item.replace(kind=item.KEYWORD_ONLY) for item in (*own, *shared.values())]
        with_group.__signature__ = inspect.Signature(merged)  # type: ignore[attr-defined]
        with_group.__annotations__ = {item.name: item.annotation for item in merged}
        return with_group

    return decorate
