"""The output folders of `fit`, `validate` and `reproduce`, whose files share names."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from suture.base.errors import SutureError
from suture.base.outputs import check_outputs

MODEL, PAGE, RESULTS, PREDICTIONS = "model.suture", "report.html", "results.json", "predictions.csv"
STUDY_RESULTS = "results.csv"


def check_folder(folder: Path, command: str, inputs: Iterable[object]) -> None:
    """A command may replace its own earlier results, but never another's."""
    names = (PAGE, STUDY_RESULTS) if command == "reproduce" else (MODEL, PAGE, RESULTS, PREDICTIONS)
    check_outputs([folder / name for name in names], inputs)
    if _last_command(folder) not in (None, command):
        raise SutureError(
            f"{folder} holds another command's results, which would be lost. Choose another folder."
        )


def _last_command(folder: Path) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return json.loads((folder / RESULTS).read_text(encoding="utf-8"))["command"]
    if (folder / MODEL).exists() or (folder / RESULTS).exists():
        return "fit"
    return "reproduce" if (folder / PAGE).exists() and (folder / STUDY_RESULTS).exists() else None
