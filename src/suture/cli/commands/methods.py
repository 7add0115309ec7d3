"""`suture methods`."""

from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from suture.cli.console import out


def methods(
    only: Annotated[
        str | None,
        typer.Argument(
            metavar="[STAGE|NAME]", help="imputer, selector, cleaner, model or recipe; or one method."
        ),
    ] = None,
) -> None:
    """List the methods, each with its paper, parameters and needs.

    Example: suture methods imputer

    Example: suture methods knn
    """
    from suture.tasks.methods import list_methods

    for stage, rows in list_methods(only).groupby("stage", sort=False):
        out.print(f"{stage.capitalize()}s (--{stage} NAME)", style="bold")
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True, style="bold")
        table.add_column(overflow="fold")
        for row in rows.itertuples():
            facts = {"Paper": row.paper, "Parameters": row.parameters, "Needs": row.needs}
            table.add_row(row.name, f"{row.description} {row.details if only == row.name else ''}")
            if any(facts.values()):
                table.add_row(
                    "", Text(" ".join(f"{key}: {fact}." for key, fact in facts.items() if fact), "dim")
                )
        out.print(table, "")
    out.print("Set parameters after the name, as in knn:k=5. `suture methods NAME` says more of one method.")
