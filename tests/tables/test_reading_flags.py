from dataclasses import fields
from inspect import signature

import pandas as pd
import typer
from typer.testing import CliRunner

from suture import read
from suture.base.notices import Notice
from suture.cli.reading import print_notices, reading_options
from suture.tables.settings.options import ReadOptions


def test_flags_become_options():
    app, seen = typer.Typer(), []

    @app.command()
    @reading_options
    def command(reading: ReadOptions) -> None:
        seen.append(reading)

    flags = "--missing age=999,-9 --missing -99 --keep a,b --separator tab --header 0 --blank smoker=no"
    result = CliRunner().invoke(
        app, [*flags.split(), "--not-applicable", "pr: rhythm != sinus", "--keep-codes"]
    )
    assert result.exit_code == 0, result.output
    assert seen == [
        ReadOptions(
            missing={"age": ["999", "-9"], "*": "-99"},
            keep="a,b",
            separator="\t",
            header=0,
            blank={"smoker": "no"},
            not_applicable={"pr": "rhythm != sinus"},
            keep_codes=True,
        )
    ]


def test_notices_are_printed_as_typed_with_doubts_first(capsys):
    print_notices([Notice("a", "'[bold]a' is empty."), Notice("b", "Look at 'b'.", True)])
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines == ["Check Look at 'b'.", "Read '[bold]a' is empty."]


def test_read_takes_every_option_by_name():
    assert list(signature(read).parameters)[2:] == [field.name for field in fields(ReadOptions)]
    table = pd.DataFrame({"age": [61, 45, 50, 70], "packs": ["none", "2", "1", "3"]})
    frame = read(table, missing=45, recode={"packs": {"none": 0}}, where="packs < 3")
    assert frame.fillna(-1).to_numpy().tolist() == [[61, 0], [-1, 2], [50, 1]]
