"""`suture export`."""

from typing import Annotated

from suture.base.errors import SutureError
from suture.cli.console import out
from suture.cli.options import Horizons, ModelPath, OutputFile, Several, flag, one_each


def export(
    model: ModelPath,
    output: OutputFile,
    horizon: Horizons = None,
    title: Annotated[str | None, flag("TEXT", "The page's heading; by default, what is predicted.")] = None,
    labels: Annotated[
        Several, flag("COL=TEXT", "What the page calls a column, with its unit.", "--label", "--labels")
    ] = None,
    disclose: Annotated[
        bool, flag(None, "Write it even if the model rests on under five patients.", "--disclose")
    ] = False,
) -> None:
    """Write a calculator: one page that works offline, and sends nothing.

    The model must be additive: an equation, points, logistic, ridge or cox.

    Example: suture export out/model.suture -o calculator.html

    Example: suture export out/model.suture -o calculator.html --horizon 1,5 --label "age=Age (years)"
    """
    from suture.web.calculator.run import export

    named = one_each(map(_read_label, labels or ()), "--label")
    export(model, output, horizon=horizon, title=title, labels=named, disclose=disclose)
    out.print(f"Wrote {output}. Open it in a browser, or put it on any website.", soft_wrap=True)


def _read_label(option: str) -> tuple[str, str]:
    column, _, label = (part.strip() for part in option.partition("="))
    if not (column and label):
        raise SutureError(f"Cannot read the label '{option}'. Write it like --label \"age=Age (years)\"")
    return column, label
