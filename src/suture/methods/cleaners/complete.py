"""Case deletion."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Mask
from suture.methods.cleaners.sparing import sparing_classes
from suture.methods.contracts import CleanerMethod, Training


@dataclass(frozen=True)
class CaseDeletion(CleanerMethod):
    """Drop the training rows that have a gap. New rows with gaps are filled and scored."""

    source = "Purwar 2015, Bektaş 2018"
    takes_gaps = True

    def keep(self, training: Training) -> Mask:
        missing = np.isnan(training.values)
        gaps = missing[:, ~missing.all(axis=0)].sum(axis=1)  # An empty column would leave no row.
        return sparing_classes(gaps == 0, training.labels)
