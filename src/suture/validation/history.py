"""Whether a table's rows are visits in a known order, whose gaps the earlier ones may fill."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suture.base.arrays import Mask
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.estimators.earlier_visits import VisitOrder, earlier_columns
from suture.tables.checks.screening import key_columns
from suture.tables.patients.clocks import UNORDERED, is_bookkeeping
from suture.tables.reading.table import Table, not_applicable
from suture.validation.cohort import Cohort


@dataclass(frozen=True)
class History:
    """The ``predictors``, with their earlier values beside them if the visits have an ``order``."""

    predictors: pd.DataFrame
    order: VisitOrder | None = None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, cohort: Cohort) -> "History":
        """Where the order cannot be told, no row sees another."""
        table, options, own = cohort.table, cohort.options, cohort.predictors
        keys = key_columns(table, options.group)
        if not keys or not cohort.grouping.have_visits(table.frame):
            if options.visit not in (None, UNORDERED) and not cohort.landmarked:
                raise SutureError(
                    f"{Setting('visit')} orders each patient's rows, and no column shows whose they are.",
                    Setting("group", "COL", effect="names the patient's column"),
                )
            return cls(own)
        outcome = [name for name in (options.target, options.time) if name and name != options.visit]
        visits = cohort.grouping.visits(table.frame.drop(columns=outcome), options.visit)
        if visits.clock is None:
            consequence = "so no gap is filled from an earlier visit"
            said = (
                replace(one, is_open=False, doubtful=False, consequence=consequence)
                for one in visits.questions
            )
            return cls(own, None, tuple(said) * bool(own.isna().any(axis=None)))
        order = VisitOrder(tuple(keys), visits.clock)
        names = [name for name in own if name not in order.columns and not is_bookkeeping(name)]
        if not (names and (by_key := order.visits(table.frame))):
            return cls(own)
        earlier = earlier_columns(cohort.screened[names], by_key, unfilled(table, names))
        return cls(pd.concat([own, earlier], axis="columns"), order)


def unfilled(table: Table, names: list[str]) -> Mask:
    """The gaps that no earlier value may fill: those that do not apply, and cells that could not be read."""
    marked = not_applicable(table.frame, table.decisions).reindex(columns=names, fill_value=False)
    unread = [table.unread.get(name, np.zeros(len(table.frame), dtype=bool)) for name in names]
    return marked.to_numpy(dtype=bool) | np.column_stack(unread)
