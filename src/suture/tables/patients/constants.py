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
# The changes that a constant may have, as shares of those that chance would bring.
_SLIPS, _AT_ENDS, _LASTING = 0.05, 0.005, 0.001
_FEWEST_BY_CHANCE = 5.0


def is_constant(cells: pd.Series, patients: Indices) -> bool:
    """Whether a column keeps its value through a patient's rows, which stand together and in order.

    Its changes are compared with those of a shuffled column, so a rare value is no evidence. Slips go both
    ways, whereas a diagnosis that some patients acquire goes one way. Where too few patients have the column
    twice, its name decides: sex recorded once is the patient's, and a creatinine is not.
    """
    codes = ordered_codes(cells)
    known = (codes >= 0) & (patients >= 0)
    codes, patients = codes[known], patients[known]
    repeats, is_trait = np.diff(patients) == 0, bool(_TRAIT.search(words(str(cells.name))))
    steps = np.sign(np.diff(codes)[repeats])
    changes, shares = np.count_nonzero(steps), np.bincount(codes[1:][repeats]) / max(len(steps), 1)
    by_chance = len(steps) * (1 - shares @ shares)
    if by_chance < _FEWEST_BY_CHANCE:
        return bool(len(codes) and not changes and is_trait)
    if changes > _SLIPS * by_chance or abs(steps.sum()) > 2.5 * np.sqrt(changes):
        return False
    slips, at_ends, lasting = _kinds_of_change(codes, patients)
    # A first or last record that differs may be a slip or a switch. Slips elsewhere speak for the former.
    are_slips = is_trait or at_ends <= 1 + 2 * slips + _AT_ENDS * by_chance
    return bool(are_slips and lasting <= _LASTING * by_chance)


def _kinds_of_change(codes: Indices, patients: Indices) -> tuple[int, int, int]:
    """The counts of lone slips (A B A), of other changes (A A B), and of those that last (A A B B)."""
    is_slip = np.zeros(len(codes), dtype=bool)
    is_slip[1:-1] = (patients[:-2] == patients[2:]) & (codes[:-2] == codes[2:]) & (codes[1:-1] != codes[2:])
    repeats, moves = np.diff(patients[~is_slip]) == 0, np.diff(codes[~is_slip]) != 0
    stays, changes = repeats & ~moves, repeats & moves
    lasting = int((stays[:-2] & changes[1:-1] & stays[2:]).sum())
    return int(is_slip.sum()), int(changes.sum()) - lasting, lasting
