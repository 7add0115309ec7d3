import typer
from typer.testing import CliRunner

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
