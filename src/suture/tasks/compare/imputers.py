"""Imputers, ranked by their fills of known cells that were hidden in rows they had not seen."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import SutureError
from suture.base.parallel import parallel_map
from suture.estimators.chain import Filling
from suture.estimators.hidden_cells import HiddenCells
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.default.mean_mode import MeanMode
from suture.metrics.estimates import Estimate
from suture.tasks.compare.amputations import Exercise, Hiding, exercises
from suture.tasks.compare.checkpoints import Cell, Failure, Store, attempt, finite, run_cells
from suture.tasks.compare.fill_scores import MEASURES, by_column, over_columns
from suture.tasks.compare.ranking import rank, with_failures
from suture.validation.interval_columns import interval_columns

_NEEDS_OUTCOME = "fills from the outcome, so it is compared only in a pipeline (--target)"


@dataclass(frozen=True, repr=False)
class ImputerComparison:
    """``ranking`` has a row an imputer; ``by_rate`` splits it by hiding, and ``by_column`` further."""

    ranking: pd.DataFrame
    by_rate: pd.DataFrame
    by_column: pd.DataFrame
    hidings: tuple[Hiding, ...]
    rows: int
    tested_rows: int
    hidden_cells: int

    def __repr__(self) -> str:
        return self.ranking[["rank", "imputer", "error", "within_noise", "seconds", "reason"]].to_string(
            index=False
        )


def compare_imputers(
    methods: Mapping[str, ImputerMethod],
    table: Training,
    hidings: Sequence[Hiding],
    *,
    folds: int,
    repeats: int,
    time_limit: float,
    store: Store,
) -> ImputerComparison:
    """Give every method the same exercises: one fit and one fill a fold."""
    sets = [list(exercises(table, hiding, folds, repeats)) for hiding in hidings]
    if not all(any(exercise.hidden.any() for exercise in one) for one in sets):
        raise SutureError(
            "No cell could be hidden: the table is too small. Give more rows, or a higher --rates."
        )
    store = store.within(table.values, repr(table.schema), table.groups, table.seed)
    done, failed = _run(methods, [exercise for one in sets for exercise in one], time_limit, store)

    names = [name for name in methods if name not in failed]
    errors: dict[str, list[Estimate]] = {name: [] for name in names}
    hidden, rate_rows, column_rows = list(map(_hidden_cells, sets)), [], []
    for hiding, cells in zip(hidings, hidden, strict=True):
        for name in names:
            fills = np.concatenate([cell["fills"] for cell in done[name, hiding]])
            about = {"imputer": name, "hiding": hiding.name, "rate": hiding.rate}
            errors[name].append(cells.relative_error(fills))
            columns = list(by_column(cells, fills))
            column_rows += [about | column for column in columns]
            # The median leaves out the one fit that had to compile or import.
            seconds = float(np.median([cell["seconds"] for cell in done[name, hiding]]))
            error = interval_columns("error", errors[name][-1].interval(table.groups))
            rate_rows.append(about | error | over_columns(cells, columns) | {"seconds": seconds})

    failures = [{"imputer": name, "reason": failed[name]} for name in methods if name in failed]
    by_rate = pd.DataFrame(rate_rows)
    return ImputerComparison(
        ranking=with_failures(_ranked(errors, by_rate, table), failures),
        by_rate=by_rate,
        by_column=pd.DataFrame(column_rows),
        hidings=tuple(hidings),
        rows=len(table),
        tested_rows=len(np.unique(np.concatenate([cells.rows for cells in hidden]))),
        hidden_cells=sum(len(cells.rows) for cells in hidden),
    )


def _hidden_cells(tasks: list[Exercise]) -> HiddenCells:
    """One hiding's cells, in the order of their fills. The table's own patterns stand for its real gaps."""
    table, tested = tasks[0].table, np.concatenate([task.test for task in tasks])
    hidden = np.vstack([task.hidden for task in tasks])
    places, columns = np.nonzero(hidden)
    baseline = np.concatenate([_fill(MeanMode(), task)["fills"] for task in tasks])
    cells = HiddenCells(table, tested[places], columns, baseline, np.ones(len(columns)))
    if tasks[0].hiding.mechanism:
        return cells
    holed, whole = np.concatenate(parallel_map(_guesses, tasks), axis=1)
    gaps = np.isnan(table.values[tested])
    return cells.like_gaps(holed[hidden], np.nonzero(gaps)[1], whole[gaps])


def _guesses(task: Exercise) -> list[Matrix]:
    """The test rows as the normal model fills them: with the cells hidden, and as they are."""
    training = task.training()
    filling = Filling(training.schema, training.normal_model())
    return [filling.transform(rows) for rows in (task.holed(), task.table.values[task.test])]


def _run(
    methods: Mapping[str, ImputerMethod], tasks: list[Exercise], time_limit: float, store: Store
) -> tuple[dict[tuple[str, Hiding], list[Cell]], dict[str, str]]:
    """Each method's cells under each hiding, and why some methods have none."""
    failed = {name: _NEEDS_OUTCOME for name, method in methods.items() if method.uses_outcome}

    def fill(job: tuple[int, str], name: str) -> Cell:
        if name in failed:
            raise Failure(failed[name])
        try:
            return attempt(partial(_fill, methods[name], tasks[job[0]]), time_limit)
        except Failure as failure:
            failed[name] = str(failure)
            raise

    stores = [store.within(repr(task.hiding), task.mask, task.train, task.test) for task in tasks]
    jobs = {
        (at, name): {name: kept.slot([method])}
        for at, kept in enumerate(stores)
        for name, method in methods.items()
        if name not in failed
    }
    done: dict[tuple[str, Hiding], list[Cell]] = {}
    for (at, name), cells in run_cells(jobs, lambda job: partial(fill, job), "Comparing imputers").items():
        if isinstance(cell := cells[name], Failure):
            failed.setdefault(name, str(cell))
        else:
            done.setdefault((name, tasks[at].hiding), []).append(cell)
    return done, failed


def _fill(method: ImputerMethod, exercise: Exercise) -> Cell:
    training, holed = exercise.training(), exercise.holed()
    start = time.thread_time()
    filled = Filling(training.schema, method.fit(training)).transform(holed)
    return {"fills": finite(filled[exercise.hidden], "fills"), "seconds": time.thread_time() - start}


def _ranked(
    errors: dict[str, list[Estimate]], by_rate: pd.DataFrame, table: Training
) -> list[dict[str, Any]]:
    """Each figure is its mean over the hidings."""
    overall = {name: Estimate.mean(each) for name, each in errors.items()}
    if any(np.isnan(error.value) for error in overall.values()):
        raise SutureError("Mean filling gets every hidden cell right, so there is nothing to rank by.")
    return [
        {"rank": place["rank"], "imputer": name}
        | interval_columns("error", overall[name].interval(table.groups))
        | place
        | by_rate.loc[by_rate["imputer"] == name, [*MEASURES, "seconds"]].mean().to_dict()
        for name, place in rank(overall, table.groups).items()
    ]
