"""Patient numbers that start again in each centre, so that one number names several patients."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Mask, Vector
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.tables.column_inference.vocabulary import is_quantity, words
from suture.tables.patients.clocks import find_clocks
from suture.tables.patients.keys import FEWEST_GROUPS, columns_to_compare
from suture.tables.patients.similarity import Pairs, RankTable, is_measured, ordered_codes
from suture.tables.patients.unkeyed import joint_codes

_CENTRE = re.compile(
    r"^((study|trial) )?(cent(er|re)|site|clinic|hospital|practice|institution|study|trial|cohort|country)"
    r" ?(id|no|num|number|code|name)?$"
)
_WITHIN_A_PATIENT = re.compile(
    r"\b(eyes?|ears?|side|laterality|limb|knee|tooth|lesion|period|phase|visit|rep(licate|eat)?|assay|rater)\b"
)
_DEMOGRAPHIC = re.compile(r"^(sex|gender|(fe)?male|race|ethnicity|dob|age( years| at .*)?)$|\bbirth\b")
_ALLOCATION = re.compile(r"\b(arm|group|treat(ment)?|trt|allocation)\b")
_SAMPLED_ROWS, _SAMPLED_KEYS = 2_000, 20
_FEWEST_A_CENTRE, _FEWEST_PAIRS = 3, 20
_SLIPS, _CONFLICT = 0.05, 0.2  # Shares of the pairs of rows that differ.
_ALIKE, _SAME_PERSON = 0.4, 0.7  # Correlations between the rows of one number in two centres.
_SIGNIFICANT_Z = 3.0


def restart_questions(
    frame: pd.DataFrame, key: str, numbers: Indices, keyword: str, outcome: pd.Series | None = None
) -> tuple[Notice, ...]:
    """The question to ask if the ``key``, whose codes are ``numbers``, starts again within another column."""
    sizes = np.bincount(numbers[numbers >= 0])
    if not (repeated := np.flatnonzero(sizes > 1)).size:
        return ()
    wanted = max(_SAMPLED_KEYS, int(_SAMPLED_ROWS / sizes[repeated].mean()))
    rows = np.flatnonzero(np.isin(numbers, repeated[:: max(1, len(repeated) // wanted)]))
    sample = frame.iloc[rows].drop(columns=key)
    if outcome is not None:
        sample = sample.assign(**{"": outcome.array[rows]})
    if (centre := _find_centre(sample, numbers[rows])) is None:
        return ()
    text = (
        f"The numbers in '{key}' seem to start again in each '{centre}', so that one names several patients. "
        f"If so, a formula's random effect is (1 | {centre}/{key})."
    )
    settings = (
        Setting(keyword, f"{centre},{key}", effect="tells the patients apart"),
        Setting(keyword, key, effect="says that each number is one patient"),
    )
    return (question("", text, code="restarted-key", settings=settings),)


def _find_centre(frame: pd.DataFrame, keys: Indices) -> str | None:
    """The column that parts a key's rows into strangers: one named like a centre, or else the coarsest."""
    compared = {n: own for n, own in columns_to_compare(frame).items() if frame[n].dtype.kind not in "Mm"}
    if not compared:
        return None
    table = RankTable.of(list(compared.values()), [not is_measured(frame[name]) for name in compared])
    is_demographic, is_allocation = _named(_DEMOGRAPHIC, compared), _named(_ALLOCATION, compared)
    names = np.array([*compared])
    parting = {str(n): ordered_codes(cells) for n, cells in frame.items() if _may_be_centre(str(n), cells)}
    for name in sorted(parting, key=lambda name: (not _CENTRE.search(words(name)), parting[name].max())):
        centres, is_named = parting[name], bool(_CENTRE.search(words(name)))
        patients = joint_codes([centres, keys])
        count = patients.max() + 1
        is_one_row_each = count >= (1 - _SLIPS) * len(keys)
        if (
            count < max(_FEWEST_A_CENTRE * len(pd.unique(centres)), len(pd.unique(keys)) + FEWEST_GROUPS)
            or (is_one_row_each and not is_named)  # It could be the visit.
        ):
            continue
        changes = _share_unequal(table, *_neighbours(patients))
        firsts = np.unique(patients, return_index=True)[1]
        pairs = _neighbours(keys[firsts])
        differs = _share_unequal(table, firsts[pairs[0]], firsts[pairs[1]]) > _CONFLICT
        conflicts = (is_demographic & differs & ((changes <= _SLIPS) | is_one_row_each)).any()
        is_clock = np.array(
            [
                share > 1 - _CONFLICT and _repeats_only_in(keys, patients, own)
                for own, share in zip(compared.values(), changes, strict=True)
            ]
        )
        if not (conflicts or is_clock.any()):
            continue
        correlation, z = _correlation(table, patients, centres[firsts], pairs)
        if conflicts:
            are_strangers = not (is_demographic & (correlation > _SAME_PERSON)).any()
        elif (plain := find_clocks(frame, patients)) and not any(
            clock.column in names[is_clock] for clock in plain
        ):
            continue
        else:  # Arms may be allotted by the number, so agreeing in them shows nothing.
            counts = ~is_allocation & ~is_clock & (names != name)
            are_strangers = not ((correlation > _ALIKE) | (z > _SIGNIFICANT_Z))[counts].any()
            if are_strangers and not is_named:  # Some column must be alike within it, and not across it.
                telling = z[counts & (table.similarity(Pairs.within(patients)).significant > 0)]
                are_strangers = len(pairs[0]) >= _FEWEST_PAIRS and len(telling) > 0 and telling.mean() < 1.5
        if are_strangers:
            return name
    return None


def _named(pattern: re.Pattern[str], names: Iterable[str]) -> Mask:
    return np.array([bool(pattern.search(words(str(name)))) for name in names])


def _may_be_centre(name: str, cells: pd.Series) -> bool:
    if not name or cells.dtype.kind in "Mm" or cells.count() < (1 - _SLIPS) * len(cells):
        return False
    if cells.dtype.kind == "f" and (cells.to_numpy(dtype=float, na_value=0.0) % 1 > 0).any():
        return False
    return not (
        is_quantity(name) or _DEMOGRAPHIC.search(words(name)) or _WITHIN_A_PATIENT.search(words(name))
    )


def _neighbours(groups: Indices) -> tuple[Indices, Indices]:
    """Each member of a group, and the next."""
    order = np.argsort(groups, kind="stable")
    follows = np.diff(groups[order]) == 0
    return order[:-1][follows], order[1:][follows]


def _share_unequal(table: RankTable, first: Indices, second: Indices) -> Vector:
    """For each column, the share of the recorded pairs of rows that differ."""
    steps = np.abs(table.ranks[first] - table.ranks[second])
    return np.asarray((steps > 0).sum(axis=0) / np.maximum((steps >= 0).sum(axis=0), 1))


def _correlation(
    table: RankTable, patients: Indices, centres: Indices, pairs: tuple[Indices, Indices]
) -> tuple[Vector, Vector]:
    """For each column, the correlation of paired patients' mean ranks within their centres, and its z."""
    means = pd.DataFrame(table.ranks, dtype=float).groupby(patients).mean()
    residuals = (means - means.groupby(centres).transform("mean")).to_numpy()
    is_known = ~np.isnan(residuals[pairs[0]] + residuals[pairs[1]])
    first, second = (np.where(is_known, residuals[own], 0.0) for own in pairs)
    spread = np.sqrt((first**2).sum(axis=0) * (second**2).sum(axis=0))
    correlation = (first * second).sum(axis=0) / np.maximum(spread, 1e-9)
    return correlation, correlation * np.sqrt(is_known.sum(axis=0))


def _repeats_only_in(keys: Indices, patients: Indices, clock: Indices) -> bool:
    """Whether a key has the same visit twice, as a rule, and a patient does not."""
    timed = clock >= 0
    in_keys, in_patients = (
        timed.sum() - len(pd.unique((groups * len(clock) + clock)[timed])) for groups in (keys, patients)
    )
    extra_rows = timed.sum() * (1 - len(pd.unique(keys)) / (patients.max() + 1))
    return bool(in_keys >= max(FEWEST_GROUPS, extra_rows / 2) and in_patients <= _SLIPS * in_keys)
