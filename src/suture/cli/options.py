"""Options that mean the same in every command. Nothing slow to import belongs in this folder's headers."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from suture.base.errors import SutureError

Command = Callable[..., None]
Several = list[str] | None


def panel(title: str | None) -> Callable[..., Any]:
    """A maker of flags that the help lists under ``title``."""

    def make(metavar: str | None, text: str, *spellings: str, **more: Any) -> Any:
        return typer.Option(*spellings, metavar=metavar, help=text, rich_help_panel=title, **more)

    return make


flag, validation_flag = panel(None), panel("Validation")

TablePath = Annotated[
    Path, typer.Argument(metavar="TABLE", help="The table, one row a patient or visit.", show_default=False)
]
ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model.suture that `suture fit` wrote.", show_default=False)
]
OutputFile = Annotated[Path, flag("FILE", "The file to write.", "--output", "-o")]
OutputFolder = Annotated[Path, flag("DIR", "The folder to write into.", "--output", "-o")]
Seed = Annotated[int, flag("N", "The same seed gives the same result.", min=0, max=2**32 - 1)]
Jobs = Annotated[int, flag("N", "How many cores to use; -1 for all. Results do not depend on it.", min=-1)]
Scheduler = Annotated[str | None, flag("ADDRESS", "Send the work, and so the table, to this Dask cluster.")]
Visit = Annotated[
    str | None, flag("COL", "The date, time or number of each visit; or rows, if they stand earliest first.")
]
Weights = Annotated[str | None, flag("COL", "Survey weights: how many people each row stands for.")]
Horizons = Annotated[Several, flag("TIMES", "Any times within follow-up, in place of the model's own.")]
Threshold = Annotated[
    float | None, flag("RISK", "The risk that counts as an alarm; by default a saved model's, or 0.5.")
]
Folds = Annotated[int, validation_flag("N", "How many folds.", min=2, max=100)]
Repeats = Annotated[
    int | None, validation_flag("N", "How many sets of folds; by default at most 5.", min=1, max=100)
]
Subgroups = Annotated[Several, validation_flag("COLS", "Report the figures within each level of these.")]


class Flags:
    """A dataclass of flags, each named as its keyword in the workflow."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value not in (None, [])}


def one_each(pairs: Iterable[tuple[str, Any]], spelling: str) -> dict[str, Any]:
    """A flag's value for each column. A second would silently replace the first, so it is refused."""
    values: dict[str, Any] = {}
    for column, value in pairs:
        if values.setdefault(column, value) != value:
            raise SutureError(f"{spelling} names '{column}' twice. Give it once.")
    return values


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
