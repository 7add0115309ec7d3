"""Helpers that tests in several folders share."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from suture.cli.app import app

SHARED = Path(__file__).resolve().parents[2] / "shared"


def shared(relative):
    """A real table or file kept beside the project; the test is skipped without it."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}", allow_module_level=True)
    return path


def run(*arguments, expect=0):
    """Run a command, check its exit code, and return all that it printed with line breaks as spaces."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return " ".join(result.output.split())
