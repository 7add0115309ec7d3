"""Leakage of a number through several columns: one that is computed from it, or those that it is made of."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from suture.base.arrays import Vector
from suture.relations.identities import Identity
from suture.relations.identity_search import find_identities
from suture.relations.sample import Sample
from suture.tables.column_inference import vocabulary
from suture.tables.matrix.encoding import MOST_MODELLED_COLUMNS, encode, infer_schema
from suture.validation.leaks import names
from suture.validation.leaks.amounts import Amounts
from suture.validation.leaks.signs import Sign

_FEWEST_ROWS, _MOST_ROUNDS = 20, 5
_FROM_CREATININE = 0.6


def computed_signs(predictors: pd.DataFrame, amounts: Amounts, kept: Collection[str]) -> dict[str, Sign]:
    """The columns that must go for no sum or product to give the outcome.

    The search reports no identity that follows from others, so it is repeated without those columns.
    """
    frame = predictors.iloc[amounts.rows].reset_index(drop=True)
    found = _filtration_rates(frame, amounts)
    terms = [cells for _, cells in frame.items() if cells.dtype.kind in "iufb" or cells.nunique() == 2]
    terms = [pd.Series(amounts.numbers, name=amounts.target), *terms[: MOST_MODELLED_COLUMNS - 1]]
    # The search reads in the names which column is the derived one, and the outcome's may not be unique.
    named = {f"{cells.name} {at}": cells for at, cells in enumerate(terms)}
    frame = pd.DataFrame(named)
    schema, unmodelled = infer_schema(frame, named)
    if len(frame) < _FEWEST_ROWS or frame.columns[0] in unmodelled:
        return found
    values = encode(frame, schema, warn=False)
    own = np.array([named[name].name for name in schema.names], dtype=object)
    left = np.arange(len(schema))
    for _ in range(_MOST_ROUNDS):
        sample = Sample.of(values[:, left], schema.take(left), amounts.patients)
        fresh: dict[str, Sign] = {}
        for identity in find_identities(sample):
            if 0 in identity.columns and not fresh.keys() & set(own[left[list(identity.columns)]]):
                fresh |= _to_leave_out(identity, own[left], values[:, left], kept)
        if not fresh:
            break
        found, left = found | fresh, left[[at == 0 or own[at] not in fresh for at in left]]
    return found


def _to_leave_out(identity: Identity, own: Vector, values: Vector, kept: Collection[str]) -> dict[str, Sign]:
    """A change or another derived column if there is one; else the parts. A baseline value stays."""
    terms = [at for at in identity.columns if at]
    unvouched = [at for at in terms if own[at] not in kept] or terms
    is_pair = len(terms) == 2
    later = [
        at for at in unvouched if not (is_pair and names.names_an_earlier_value(str(own[at])))
    ] or unvouched
    changes = [at for at in later if vocabulary.may_be_negative(str(own[at]))]
    if identity.derived in later:
        return {own[identity.derived]: Sign.COMPUTED}
    if is_pair and (changes := changes or [at for at in later if (values[:, at] < 0).any()]):
        return dict.fromkeys(own[changes], Sign.COMPUTED)
    return dict.fromkeys(own[later], Sign.TERM)


def _filtration_rates(frame: pd.DataFrame, amounts: Amounts) -> dict[str, Sign]:
    """An estimated GFR is a piecewise formula of creatinine, age and sex, which no identity shows."""
    outcome = pd.Series(amounts.numbers)
    return {
        name: Sign.COMPUTED if names.names_filtration(str(name)) else Sign.TERM
        for name, cells in frame.select_dtypes("number").items()
        if names.are_creatinine_and_filtration(str(name), amounts.target)
        and cells.count() >= _FEWEST_ROWS
        and cells.astype(float).corr(outcome, method="spearman") < -_FROM_CREATININE
    }
