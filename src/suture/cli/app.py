"""The `suture` command."""

from functools import wraps
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any

import typer

from suture.cli import commands
from suture.cli.console import running
from suture.cli.options import Command

app = typer.Typer(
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
        with running():
            command(**arguments)

    return run


for _module in iter_modules(commands.__path__):
    app.command()(_guarded(getattr(import_module(f"{commands.__name__}.{_module.name}"), _module.name)))


def main() -> None:
    app(prog_name="suture")
