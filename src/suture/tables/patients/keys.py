"""The column that names the patient, where patients have several rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Vector
from suture.tables.column_inference import vocabulary
from suture.tables.patients.similarity import Pairs, RankTable, Similarity, is_measured, ordered_codes

FEWEST_GROUPS = 8

CRITICAL_Z = 4.5
"""It is high to allow for multiple testing: many columns are tried."""

_SAMPLED_ROWS, _PAIRS, _MANY_ROWS = 2_000, 300, 12
_MOST_ROWS_A_PATIENT, _LARGEST_GROUP, _FEWEST_KEYS = 100, 1.6, 5
_MOST_COMPARED = 48


def find_key(
    frame: pd.DataFrame,
    identifiers: Collection[str] = (),
    declared: Collection[str] = (),
    among: Collection[str] | None = None,
) -> str | None:
    """The patient key, if it repeats and is ``among`` some columns.

    Columns named like a key come first, then ``declared`` ones, then the values' evidence. Failing those, any
    of the ``identifiers`` that repeats will do: keeping its rows together can do no harm.
    """
    among = frame.columns if among is None else among
    named = [
        name
        for name in filter(vocabulary.names_patients, among)
        if name in identifiers
        or (vocabulary.names_records(name) and sorts_into_groups(ordered_codes(frame[name])))
    ]
    declared = [name for name in declared if not vocabulary.is_personal(name)]
    if key := _coarsest(frame, named) or _coarsest(frame, declared) or _by_values(frame, among):
        return key
    if named:
        return None
    others = [name for name in identifiers if not vocabulary.is_personal(name)]
    likely = [name for name in others if vocabulary.may_name_patients(name)]
    return _coarsest(frame, likely) or _coarsest(frame, others, len(frame) // 20)


def key_among(frame: pd.DataFrame, groups: Indices) -> str | None:
    """The column that names exactly these groups, if any does."""
    if not sorts_into_groups(groups, np.inf) or not are_patients(frame, groups):
        return None
    wanted = pd.factorize(groups)[0]
    for name, cells in frame.items():
        is_same = _may_be_key(cells) and np.array_equal(pd.factorize(patient_numbers(cells))[0], wanted)
        if is_same and not may_be_measurement(cells):
            return str(name)
    return None


def patient_numbers(key: pd.Series) -> Indices:
    """A number for each row's patient, in the keys' order, or -1. Case and outer spaces do not count."""
    codes = ordered_codes(key)
    if is_measured(key) or codes.max(initial=-1) < 0:
        return codes
    numbers, first_rows = np.unique(codes, return_index=True)
    spellings = key.iloc[first_rows[numbers >= 0]].astype(str).str.strip().str.lower()
    merged = np.full(codes.max() + 2, -1)
    merged[numbers[numbers >= 0]] = pd.factorize(spellings, sort=True)[0]
    return merged[codes]


def patient_hashes(key: pd.Series, first_row: int) -> Vector:
    """A number from 0 to 1 for each row, which is its patient's in any chunk. A blank key goes by its row."""
    codes, found = pd.factorize(key)
    names = (
        found.to_numpy(float)
        if is_measured(key)
        else found.astype(str).str.strip().str.lower().to_numpy(object)
    )
    hashes = pd.util.hash_array(first_row + np.arange(len(key)))
    hashes[codes >= 0] = pd.util.hash_array(names, categorize=False)[codes[codes >= 0]]
    return (hashes >> 11) / 2.0**53


def may_be_measurement(key: pd.Series) -> bool:
    """Whether a key could be a quantity that is recorded once a patient: those are bell-shaped or skewed."""
    if key.dtype.kind not in "iuf" or vocabulary.names_records(str(key.name)):
        return False
    values = np.unique(key.dropna().to_numpy(dtype=float))
    if vocabulary.is_quantity(str(key.name)):
        return True
    is_serial = (np.diff(values) == 1).mean() > 0.8
    is_flat = np.ptp(np.quantile(values, [0.25, 0.75])) > 0.38 * np.ptp(np.quantile(values, [0.01, 0.99]))
    return not (is_serial or is_flat or (values[0] >= 1e5 and (values % 10).any()))


def sorts_into_groups(
    codes: Indices, most_rows: float = _MOST_ROWS_A_PATIENT, fewest: int = FEWEST_GROUPS
) -> bool:
    """Whether the rows fall into enough groups, of which enough repeat and none is dominant."""
    sizes = np.bincount(codes[codes >= 0])
    return bool(
        (sizes > 1).sum() >= fewest
        and sizes.sum() <= most_rows * np.count_nonzero(sizes)
        and sizes.max() <= _LARGEST_GROUP * sizes.sum() / fewest
    )


def are_small(groups: Indices) -> bool:
    """Whether groups are small enough to be patients. Larger ones may as well be centres or diagnoses."""
    sizes = np.bincount(groups[groups >= 0])
    return bool(sizes.sum() <= _MANY_ROWS * np.count_nonzero(sizes))


def are_patients(frame: pd.DataFrame, groups: Indices) -> bool:
    """Whether groups that the user declared are patients, rather than centres."""
    return are_small(groups) or are_alike(frame, groups)


def are_alike(frame: pd.DataFrame, groups: Indices) -> bool:
    """Whether the rows of a group are as alike as one patient's."""
    if not (compared := columns_to_compare(frame)):
        return False
    table = RankTable.of(list(compared.values()), [not is_measured(frame[name]) for name in compared])
    return _shows_patients(table.similarity(Pairs.within(groups, _PAIRS)), groups)


def columns_to_compare(frame: pd.DataFrame) -> dict[str, Indices]:
    """Columns from across the table. Varied text is left out: a code's description would make it a key."""
    names, ends = list(frame.columns), _MOST_COMPARED // 4  # Demographics and outcomes stand at the ends.
    middle = names[ends:-ends]
    chosen = dict.fromkeys([*names[:ends], *middle[:: 1 + len(middle) // (2 * ends)], *names[-ends:]])
    codes = {name: ordered_codes(frame[name]) for name in chosen}
    return {name: own for name, own in codes.items() if is_measured(frame[name]) or own.max() < FEWEST_GROUPS}


def _coarsest(frame: pd.DataFrame, names: Collection[str], fewest: int = 1) -> str | None:
    """Of the columns that repeat, the one with the fewest values above ``fewest``."""
    counts = {name: frame[name].nunique() for name in names}
    repeated = [name for name, count in counts.items() if fewest < count < frame[name].count()]
    return min(repeated, key=lambda name: counts[name], default=None)


def _by_values(frame: pd.DataFrame, among: Collection[str]) -> str | None:
    """The column within which other columns stay constant, or nearly so."""
    codes = {name: patient_numbers(frame[name]) for name in among if _may_be_key(frame[name])}
    pairs = {
        name: Pairs.within(own, _PAIRS)
        for name, own in codes.items()
        if sorts_into_groups(own, fewest=_FEWEST_KEYS)
    }
    if not pairs:
        return None
    rows = np.unique(np.concatenate([part for own in pairs.values() for part in own]))
    if not (compared := columns_to_compare(frame.iloc[rows])):
        return None
    table = RankTable.of(list(compared.values()), [not is_measured(frame[name]) for name in compared])
    evidence = {}
    for name, own in pairs.items():
        similarity = table.similarity(Pairs(*np.searchsorted(rows, own)))
        others = np.array([*compared]) != name
        is_shown = _shows_patients(Similarity(similarity.icc[others], similarity.z[others]), codes[name])
        if is_shown and not may_be_measurement(frame[name]):
            evidence[name] = similarity.icc[others & (similarity.z > 2)].sum()
    keys = [name for name, total in evidence.items() if total > 0.8 * max(evidence.values())]
    return min(keys, key=lambda name: codes[name].max(), default=None)  # Admissions lie within patients.


def _shows_patients(similarity: Similarity, groups: Indices) -> bool:
    """Whether groups are patients, whose rows are alike in many columns. A centre's are alike in a few."""
    icc, is_constant = similarity.significant, (similarity.icc > 0.6) & (similarity.z > 2)
    # In a small table no one column can prove much, but several constant ones can.
    are_few = groups.max() < 4 * FEWEST_GROUPS and are_small(groups) and is_constant.sum() > 1
    if are_few and np.linalg.norm(similarity.z[is_constant]) >= CRITICAL_Z:
        return True
    if groups.max() + 1 < FEWEST_GROUPS:
        return False
    needed = np.clip(0.1 * len(icc), 0.85, 2.5) if are_small(groups) else max(1.7, 0.25 * len(icc))
    return bool(icc.sum() >= needed and ((icc >= 0.5) & (similarity.z >= CRITICAL_Z)).any())


def _may_be_key(cells: pd.Series) -> bool:
    """Text or whole numbers that vary enough, judged on rows from all over a long table."""
    if cells.dtype.kind in "Mmb":
        return False
    some = cells.iloc[:: 1 + len(cells) // _SAMPLED_ROWS] if len(cells) >= _SAMPLED_ROWS else cells
    if (
        cells.dtype.kind == "f"
        and (np.floor(numbers := some.to_numpy(float, na_value=np.nan)) < numbers).any()
    ):
        return False
    fewest = max(_FEWEST_KEYS, min(len(cells) / _MOST_ROWS_A_PATIENT, len(some) / 2) / 2)
    return bool(ordered_codes(some).max(initial=0) + 1 >= fewest)
