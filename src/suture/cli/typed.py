"""A command's flags as they were typed, for a command that the user may paste."""

import os
import shlex
import subprocess
from collections.abc import Collection, Iterator

import typer


def quoted(argument: str) -> str:
    return subprocess.list2cmdline([argument]) if os.name == "nt" else shlex.quote(argument)


def as_typed(context: typer.Context, names: Collection[str]) -> Iterator[str]:
    """Those of the flags with these ``names`` that differ from their defaults."""
    for option in context.command.params:
        value = context.params.get(option.name or "")
        if option.name not in names or value in (None, option.default, (), []):
            continue
        if isinstance(value, bool):
            yield (option.opts if value else option.secondary_opts)[0]
        else:
            for one in value if isinstance(value, list | tuple) else [value]:
                yield f"{option.opts[0]} {quoted(str(one))}"
