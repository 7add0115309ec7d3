"""Case deletion."""

from dataclasses import dataclass

from suture.base.arrays import Mask
from suture.methods.contracts import CleanerMethod, Training
from suture.methods.literature.cleaners.keep_every_class import keeping_every_class


@dataclass(frozen=True)
class CaseDeletion(CleanerMethod):
    """Drop the training rows that have a gap. New rows with gaps are filled and scored."""

    source = "Purwar 2015, Bektaş 2018"
    takes_gaps = True

    def keep(self, training: Training) -> Mask:
        return keeping_every_class(training.is_complete, training.labels)
