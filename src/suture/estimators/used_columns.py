"""Cutting a fitted model down to the columns that it uses, so that new patients are asked for no others."""

from dataclasses import dataclass, replace

import numpy as np

from suture.base.arrays import Indices
from suture.estimators.base import UNUSED, Inputs
from suture.estimators.chain import Filling, FittedChain
from suture.methods.contracts import Training
from suture.methods.default.fitted_equation import FittedEquation
from suture.methods.default.points.model import PointsScore
from suture.methods.literature.selectors.kept import KeptColumns
from suture.tables.matrix.schema import Schema


def with_open_bands(inputs: Inputs, chain: FittedChain) -> tuple[Inputs, FittedChain]:
    """Take the limits off a score's items. However far a value lies, it only reaches the last band."""
    if not isinstance(score := chain.predictor, PointsScore):
        return inputs, chain
    items = tuple(replace(item, column=replace(item.column, limit=np.inf)) for item in score.items)
    names = {item.column.name for item in items}
    schema = Schema(tuple(replace(one, limit=np.inf) if one.name in names else one for one in inputs.schema))
    return replace(inputs, schema=schema), replace(chain, predictor=replace(score, items=items))


@dataclass(frozen=True)
class UsedColumns:
    """The ``positions`` of the columns that a chain uses, and the ``rest`` of it, which takes just those.

    It ``needs_fills`` if the normal model filled its gaps for want of a named imputer. One of the used
    columns alone then does.
    """

    positions: Indices
    rest: FittedChain
    needs_fills: bool

    @classmethod
    def of(cls, chain: FittedChain, width: int, *, has_imputer: bool) -> "UsedColumns | None":
        """None if all are used. An imputer that was named uses every column that it is given."""
        used, steps, predictor, needs_fills = np.arange(width), list(chain.steps), chain.predictor, False
        while steps and isinstance(step := steps[0], KeptColumns if has_imputer else KeptColumns | Filling):
            del steps[0]
            used = used[step.positions] if isinstance(step, KeptColumns) else used
            needs_fills |= isinstance(step, Filling)
        if not steps and isinstance(predictor, FittedEquation | PointsScore) and len(predictor.positions):
            own, positions = np.unique(predictor.positions, return_inverse=True)
            used, predictor = used[own], replace(predictor, positions=positions)
        rest = replace(chain, steps=tuple(steps), predictor=predictor)
        return cls(used, rest, needs_fills) if 0 < len(used) < width else None

    def inputs(self, every: Inputs) -> Inputs:
        schema = every.schema.take(self.positions)
        unused = {name: UNUSED for name in every.schema.names if name not in schema.names}
        return replace(every, schema=schema, carried=every.carried | unused, candidates=every.schema)

    def training(self, every: Training) -> Training:
        return replace(
            every, values=every.values[:, self.positions], schema=every.schema.take(self.positions)
        )

    def chain(self, training: Training) -> FittedChain:
        """The whole chain, given the `training` rows in the used columns."""
        fills = (Filling(training.schema, training.normal_model()),) if self.needs_fills else ()
        return replace(self.rest, steps=(*fills, *self.rest.steps))
