"""The columns that belong to the patient, rather than to the visit."""

import re

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.tables.column_inference.vocabulary import words
from suture.tables.patients.similarity import ordered_codes

_TRAIT = re.compile(
    r"\b(sex|gender|(fe)?male|race|ethnic(ity)?|ancestry|birth|birthweight|dob|genotype|blood (group|type)"
    r"|education|nationality|baseline"
    r"|(at|of) (entry|enroll?ment|diagnosis|onset|inclusion|randomi[sz]ation))\b"
    r"|^(age( years)?|(body )?(height|ht)( (c?m|in|inches))?|(study |treatment |trial )?(arm|group)|trt"
    r"|allocation|(study )?(site|cent(er|re))( id)?|country)$"
)
_SLIPS = 0.05  # As a share of the changes that chance would bring.
_FEWEST_BY_CHANCE = 5.0


def is_constant(cells: pd.Series, patients: Indices) -> bool:
    """Whether a column keeps its value through a patient's rows, which stand together and in order.

    Its changes are compared with those of a shuffled column, so a rare value is no evidence. Slips go both
    ways, whereas a diagnosis that some patients acquire goes one way. Where too few patients have the column
    twice, its name decides: sex recorded once is the patient's, and a creatinine is not.
    """
    codes = ordered_codes(cells)
    known = (codes >= 0) & (patients >= 0)
    codes, repeats = codes[known], np.diff(patients[known]) == 0
    steps = np.sign(np.diff(codes)[repeats])
    changes, shares = np.count_nonzero(steps), np.bincount(codes[1:][repeats]) / max(len(steps), 1)
    by_chance = len(steps) * (1 - shares @ shares)
    if by_chance < _FEWEST_BY_CHANCE:
        return bool(len(codes) and not changes and _TRAIT.search(words(str(cells.name))))
    return bool(changes <= _SLIPS * by_chance and abs(steps.sum()) <= 2.5 * np.sqrt(changes))
