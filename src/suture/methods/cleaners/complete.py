"""Case deletion."""

from dataclasses import dataclass

from suture.base.arrays import Mask
from suture.methods.cleaners.sparing import sparing_classes
from suture.methods.contracts import CleanerMethod, Training


@dataclass(frozen=True)
class CaseDeletion(CleanerMethod):
    """Drop the training rows that have a gap. New rows with gaps are filled and scored."""

    source = "Purwar 2015, Bektaş 2018"
    takes_gaps = True

    def keep(self, training: Training) -> Mask:
        return sparing_classes(training.is_complete, training.labels)
