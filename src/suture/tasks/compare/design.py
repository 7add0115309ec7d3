"""The settings that a comparison of imputers and one of pipelines share."""

from dataclasses import dataclass
from pathlib import Path

from suture.base.errors import SutureError

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Design:
    """``time_limit`` is in seconds for one fit. Without a folder for ``checkpoints``, none is saved."""

    folds: int
    repeats: int | None
    time_limit: float
    seed: int
    checkpoints: Path | None

    def __post_init__(self) -> None:
        if self.folds < 2 or (self.repeats is not None and self.repeats < 1) or not self.time_limit > 0:
            raise SutureError("A comparison needs at least 2 folds, 1 repeat and a time limit above 0.")
