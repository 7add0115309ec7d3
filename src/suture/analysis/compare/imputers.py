"""Imputers, ranked by their fills of known cells that were hidden in rows they had not seen."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.analysis.compare.cells import Cell, Failure, Store, attempt, finite, run_cells
from suture.analysis.compare.fill_scores import MEASURES, HiddenCells, over_columns
from suture.analysis.compare.hidings import Exercise, Hiding, exercises
from suture.analysis.compare.ranking import rank, spread, with_failures
from suture.base.errors import SutureError
from suture.estimators.chain import Filling
from suture.methods.contracts import ImputerMethod, Training
from suture.methods.imputers.typical import MeanMode
from suture.metrics.estimates import Estimate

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
    hidden = [HiddenCells.of(one) for one in sets]
    if not all(cells.hidden.any() for cells in hidden):
        raise SutureError(
            "No cell could be hidden: the table is too small. Give more rows, or a higher --rates."
        )
    store = store.within(table.values, repr(table.schema), table.groups, table.seed)
    done, failed = _run(methods, [exercise for one in sets for exercise in one], time_limit, store)

    names = [name for name in methods if name not in failed]
    errors: dict[str, list[Estimate]] = {name: [] for name in names}
    by_rate, by_column = [], []
    for hiding, one, cells in zip(hidings, sets, hidden, strict=True):
        baseline = np.concatenate([_fill(MeanMode(), exercise)["fills"] for exercise in one])
        for name in names:
            fills = np.concatenate([cell["fills"] for cell in done[name, hiding]])
            about = {"imputer": name, "hiding": hiding.name, "rate": hiding.rate}
            errors[name].append(cells.error(fills, baseline))
            columns = cells.by_column(fills, baseline)
            by_column += [about | column for column in columns]
            # The median leaves out the one fit that had to compile or import.
            seconds = float(np.median([cell["seconds"] for cell in done[name, hiding]]))
            error = spread("error", errors[name][-1].interval(table.groups))
            by_rate.append(about | error | over_columns(columns) | {"seconds": seconds})

    failures = [{"imputer": name, "reason": failed[name]} for name in methods if name in failed]
    ranking = with_failures(_ranked(errors, pd.DataFrame(by_rate), table), failures)
    tested, count = len(np.unique(hidden[0].rows)), sum(int(cells.hidden.sum()) for cells in hidden)
    return ImputerComparison(
        ranking, pd.DataFrame(by_rate), pd.DataFrame(by_column), tuple(hidings), len(table), tested, count
    )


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
        | spread("error", overall[name].interval(table.groups))
        | place
        | by_rate.loc[by_rate["imputer"] == name, [*MEASURES, "seconds"]].mean().to_dict()
        for name, place in rank(overall, table.groups).items()
    ]
