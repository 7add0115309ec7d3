"""Whether a few whole numbers are a quantity or codes, by their name and by the other columns."""

import re

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Matrix, Vector
from suture.base.privacy import FEWEST_PATIENTS
from suture.tables.column_inference import vocabulary

MOST_GRADES = 7
"""A scale seldom has more steps, unless its name says that it is one."""

_MOST_NAMED_GRADES, _FEWEST_AMOUNTS = 10, 5
_MOST_ROWS, _MOST_COLUMNS, _SHUFFLES, _ALPHA = 5_000, 200, 2_000, 0.002
_SCALE = re.compile(
    r"\b(m ?rs|rankin|nyha|ccs|ecog|asa|gos ?e?|cpc|killip|hunt hess|cfs|who|performance status|likert|scale"
    r"|grade|stage|severity|degree|rating|satisfaction|functional? class)\b"
)
_CLASS = re.compile(r"\b(class|label|dx|diag|icd|drg|subtype|group|cluster|disposition|destination)\b")
_AMOUNT = re.compile(
    r"^(n|no|nr|num|number) (?!\d)\w|\b(number of|count|los|stay|duration|(minute|hour|day|night|week|month"
    r"|year|node|episode|visit|admission|exacerbation|fall|seizure|lesion)s|time (in|to))\b"
)
_SCORE = re.compile(r"\b(score|total|points|index|sofa|gcs|nihss|mmse|moca|phq|bdi|apgar|vas|nrs|pain)\b")
_SCHEDULE = re.compile(r"\b(t|time|visit|wave|hour|day|week|month|year|dose|mg|weights?|wt|size)\b")


def names_a_scale(name: str) -> bool:
    return bool(_SCALE.search(vocabulary.words(name)))


def names_an_amount(name: str) -> bool:
    words = vocabulary.words(name)
    return vocabulary.is_quantity(name) or bool(_AMOUNT.search(words) or _SCORE.search(words))


def names_codes(name: str) -> bool:
    words = vocabulary.words(name)
    is_coded = vocabulary.suggests_categories(name) or bool(_CLASS.search(words))
    return is_coded and not (_AMOUNT.search(words) or _SCORE.search(words) or re.search(r"\bage at\b", words))


def are_scattered_codes(name: str, values: Vector, counts: Indices) -> bool:
    """Whether a few digits, such as 3, 6 and 7, skip others that an amount would not.

    Each is common, and they neither rise by one step nor double.
    """
    if not 3 <= len(values) <= 5 or values[0] < 1 or values[-1] > 9 or counts.min() < 2 * FEWEST_PATIENTS:
        return False
    is_regular = np.ptp(np.diff(values)) == 0 or np.ptp(values[1:] / values[:-1]) == 0
    is_named = names_an_amount(name) or names_a_scale(name) or _SCHEDULE.search(vocabulary.words(name))
    return not (is_regular or is_named)


def why_a_quantity(cells: pd.Series, others: pd.DataFrame) -> str:
    """What shows that whole numbers are amounts; empty if nothing does."""
    name, (values, counts) = str(cells.name), np.unique(cells.dropna().to_numpy(float), return_counts=True)
    if names_codes(name) or (names_a_scale(name) and len(values) <= _MOST_NAMED_GRADES):
        return ""
    is_count = len(values) >= _FEWEST_AMOUNTS and _AMOUNT.search(vocabulary.words(name))
    if is_count or (len(values) > MOST_GRADES and names_an_amount(name)):
        return "its name"
    if len(values) <= MOST_GRADES:
        return ""
    order = order_evidence(cells, others)
    if order:
        return "how it goes with the other columns" if order > 0 else ""
    above_zero = counts * (values != 0)
    is_stepped = any(above_zero[values % step == 0].sum() >= 0.9 * above_zero.sum() for step in (2, 5))
    if values[0] < 0 or (is_stepped and np.median(np.diff(values)) <= 10) or _is_smooth(counts):
        return "how its values are spread"
    return "its many rare values" if np.median(counts) <= 2 and len(values) > 2 * MOST_GRADES else ""


def order_evidence(cells: pd.Series, others: pd.DataFrame) -> int:
    """1 if the other columns rise or fall along the values, -1 if they differ in no order, and else 0.

    The trend in the values' mean ranks is compared with that under other orders of the same values.
    """
    rows = np.flatnonzero(cells.notna())
    rows = rows[:: 1 + len(rows) // _MOST_ROWS]
    codes = pd.factorize(cells.iloc[rows], sort=True)[0]
    sizes, scores = np.bincount(codes), _scores(others.iloc[rows, :_MOST_COLUMNS])
    sums = np.eye(len(sizes))[codes].T @ scores
    places = _orders(len(sizes)).astype(float)
    places -= (places @ sizes / sizes.sum())[:, None]
    trends = ((places @ sums) ** 2).sum(axis=1) / (places**2 @ sizes + 1e-12)
    p_value = (trends >= trends[0]).mean()
    differ = (sums**2 / sizes[:, None]).sum() > 4 * (len(sizes) - 1) * scores.shape[1]
    return 1 if p_value <= _ALPHA else -1 if differ and p_value > 0.1 else 0


def _scores(frame: pd.DataFrame) -> Matrix:
    """Each number's standardised rank and each category's commonest levels, with 0 for a gap."""
    parts = [frame.select_dtypes("number").astype(float).rank()]
    for _, cells in frame.select_dtypes(exclude="number").items():
        parts += [(cells == level).fillna(False).astype(float) for level in cells.value_counts().index[:3]]
    scores = pd.concat(parts, axis="columns")
    return np.nan_to_num(((scores - scores.mean()) / scores.std()).to_numpy(float), posinf=0, neginf=0)


def _is_smooth(counts: Indices) -> bool:
    """Whether neighbouring values are about as common, as they are not in other orders of the same counts."""
    roughness = (np.diff(np.sqrt(counts)[_orders(len(counts))]) ** 2).sum(axis=1)
    return bool((roughness <= roughness[0] + 1e-9).mean() <= _ALPHA)


def _orders(count: int) -> Indices:
    """The positions in their own order, and then shuffled. The seed is fixed, as a reading must not vary."""
    own = np.tile(np.arange(count), (_SHUFFLES, 1))
    return np.vstack([own[:1], np.random.default_rng(0).permuted(own, axis=1)])
