"""The blocks of a document on the terminal."""

from collections.abc import Iterable
from itertools import groupby
from typing import TYPE_CHECKING

from suture.cli.console import out, print_table

if TYPE_CHECKING:
    from suture.reporting.document import Block


def print_verdict(lines: Iterable[str], checks: Iterable[str] = ()) -> None:
    """The finding, the next step on a line that can be pasted, the other findings, and what to check."""
    style = "bold"
    for is_step, group in groupby(lines, key=lambda line: line.startswith("Next:")):
        out.print(" ".join(group), style="bold cyan" if is_step else style, soft_wrap=is_step)
        style = ""
    for check in checks:
        out.print(check, style="yellow")
    out.print()


def print_blocks(*blocks: "Block") -> None:
    """Print paragraphs and tables. Other blocks are for pages alone."""
    from suture.reporting.document import Paragraph, Table

    for block in blocks:
        if isinstance(block, Table):
            print_table(block.headers, block.rows, block.text_columns)
        elif isinstance(block, Paragraph):
            out.print(block.text)
