"""The `suture` command."""

import gc
import logging
import sys
from contextlib import nullcontext
from functools import wraps
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from suture.base.settings import worded
from suture.cli import commands
from suture.cli.compiling import announcing
from suture.cli.console import escape_what_cannot_be_encoded, running
from suture.cli.options import Command
from suture.cli.reading import with_ordered_target
from suture.cli.wording import as_flag

_WITHOUT_KERNELS = ("methods", "pool")


class _BareSwitches:
    """Typer writes <bool> beside a switch in the help, as if it took a value."""

    def get_params(self, ctx: Any) -> Any:
        params = super().get_params(ctx)  # type: ignore[misc]
        for param in params:
            if getattr(param, "is_flag", False):
                param.metavar = ""
        return params


class _Command(_BareSwitches, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, with_ordered_target(args))


class _Group(_BareSwitches, TyperGroup):
    pass


app = typer.Typer(
    cls=_Group,
    help="Turn an incomplete clinical table into a filled table and an honestly validated predictor.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # Rich tracebacks can print local variables, and so patient data.
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"suture {version('suture')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _guarded(command: Command) -> Command:
    @wraps(command)
    def run(**arguments: Any) -> None:
        with (
            worded(as_flag),
            running(),
            nullcontext() if command.__name__ in _WITHOUT_KERNELS else announcing(),
        ):
            command(**arguments)

    return run


for _module in iter_modules(commands.__path__):
    app.command(cls=_Command)(
        _guarded(getattr(import_module(f"{commands.__name__}.{_module.name}"), _module.name))
    )


def main() -> None:
    # The libraries load many lasting objects, which the collector would scan again and again.
    gc.set_threshold(50_000)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It complains of a read-only home, and copes.
    escape_what_cannot_be_encoded()
    try:
        app(prog_name="suture")
    except OSError as error:  # Such as a full disk behind `> summary.txt`.
        typer.echo(f"Error: {error}.", err=True)
        sys.stdout = None  # Or Python would try again to flush it on leaving.
        raise SystemExit(1) from None
    finally:
        gc.freeze()
