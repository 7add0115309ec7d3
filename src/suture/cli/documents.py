"""The blocks of a document on the terminal."""

from typing import TYPE_CHECKING

from suture.cli.console import out, print_table

if TYPE_CHECKING:
    from suture.reporting.document import Block


def print_blocks(*blocks: "Block") -> None:
    """Print paragraphs and tables. Other blocks are for pages alone."""
    from suture.reporting.document import Paragraph, Table

    for block in blocks:
        if isinstance(block, Table):
            print_table(block.headers, block.rows, block.text_columns)
        elif isinstance(block, Paragraph):
            out.print(block.text)
