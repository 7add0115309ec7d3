"""The flags that shape a patient's advice, for `predict` and `serve`."""

from typing import TYPE_CHECKING, Annotated, Any

from suture.base.errors import SutureError
from suture.cli.console import out
from suture.cli.options import Several, Threshold, one_each, option_group, panel

if TYPE_CHECKING:
    from suture.estimators.learner import Learner

_flag = panel("Advice")


def _build(
    threshold: Threshold = None,
    cost: Annotated[
        Several, _flag("COL=COST", "What a test costs; each other costs 1. May be repeated.")
    ] = None,
    tolerance: Annotated[
        float | None,
        _flag(
            "SHARE",
            "Advise no test up to this chance of another decision, or this narrowing of a number's "
            "interval; by default 0.05.",
        ),
    ] = None,
) -> dict[str, Any]:
    given = {
        "threshold": threshold,
        "costs": one_each(map(_cost, cost or []), "--cost"),
        "tolerance": tolerance,
    }
    return {name: value for name, value in given.items() if value is not None}


def _cost(option: str) -> tuple[str, float]:
    column, _, amount = option.rpartition("=")
    try:
        return column.strip(), float(amount if column else "")
    except ValueError:
        raise SutureError(f"Cannot read the cost '{option}'. Write it like --cost troponin=12.5") from None


advice_options = option_group("advice", _build)


def print_update(model: "Learner") -> None:
    """Say so if the model has a landmark or was recalibrated, since either changes what it predicts."""
    if card := model.model_.card:
        for note in filter(None, [card.landmark_note, card.update_note]):
            out.print(note)
