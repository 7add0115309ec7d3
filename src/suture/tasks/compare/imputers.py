"""Imputers, ranked by their fills of known cells that were hidden in rows they had not seen."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError
from suture.base.parallel import parallel_map
from suture.base.settings import Setting
from suture.estimators.amputed_folds import AmputedFold, hidden_cells
from suture.methods.contracts import ImputerMethod, Training
from suture.metrics.estimates import Estimate
from suture.tasks.compare.amputations import Amputation, MaskedSplit, masked_splits
from suture.tasks.compare.checkpoints import CheckpointFiles
from suture.tasks.compare.design import Design
from suture.tasks.compare.failures import Arrays, Failure, attempt, finite, run_or_explain
from suture.tasks.compare.fill_scores import MEASURES, by_column, over_columns
from suture.tasks.compare.ranking import rank, with_failures
from suture.validation.interval_columns import interval_columns

_ROWS_WORTH_REPEATING = 1_000


@dataclass(frozen=True, repr=False)
class ImputerComparison:
    """``ranking`` has a row an imputer; ``by_rate`` splits it by amputation, and ``by_column`` further."""

    ranking: pd.DataFrame
    by_rate: pd.DataFrame
    by_column: pd.DataFrame
    amputations: tuple[Amputation, ...]
    rows: int
    tested_rows: int
    hidden_cells: int

    def __repr__(self) -> str:
        return self.ranking[["rank", "imputer", "error", "within_noise", "seconds", "reason"]].to_string(
            index=False
        )


def compare_imputers(
    methods: Mapping[str, ImputerMethod], table: Training, amputations: Sequence[Amputation], design: Design
) -> ImputerComparison:
    """Every method fills the same hidden cells, with one fit a fold."""
    repeats = design.repeats or int(np.clip(_ROWS_WORTH_REPEATING // len(table), 1, 5))
    splits = [split for one in amputations for split in masked_splits(table, one, design.folds, repeats)]
    if len({one.amputation for one in splits if one.mask[one.test].any()}) < len(amputations):
        raise SutureError(
            f"No cell could be hidden: the table is too small. Give more rows, or a higher "
            f"{Setting('rates')}."
        )
    results, reasons = _fill_folds(methods, table, splits, design)
    references = parallel_map(lambda split: split.fold(table).reference(), splits)

    errors: dict[str, list[Estimate]] = {name: [] for name in results}
    rate_rows, column_rows = [], []
    for amputation in amputations:
        own = [at for at, split in enumerate(splits) if split.amputation is amputation]
        cells = hidden_cells(table, [references[at] for at in own])
        for name, by_fold in results.items():
            fills = np.concatenate([by_fold[at]["fills"] for at in own])
            about = {"imputer": name, "hiding": amputation.name, "rate": amputation.rate}
            errors[name].append(cells.relative_error(fills))
            columns = list(by_column(cells, fills))
            column_rows += [about | column for column in columns]
            # The median leaves out the one fit that had to compile or import.
            seconds = float(np.median([by_fold[at]["seconds"] for at in own]))
            error = interval_columns("error", errors[name][-1].interval(table.groups))
            rate_rows.append(about | error | over_columns(cells, columns) | {"seconds": seconds})

    failures = [{"imputer": name, "reason": reasons[name]} for name in methods if name in reasons]
    by_rate, tested = pd.DataFrame(rate_rows), np.concatenate([fold.rows for fold in references])
    return ImputerComparison(
        ranking=with_failures(_ranked(errors, by_rate, table), failures),
        by_rate=by_rate,
        by_column=pd.DataFrame(column_rows),
        amputations=tuple(amputations),
        rows=len(table),
        tested_rows=len(np.unique(tested)),
        hidden_cells=len(tested),
    )


def _fill_folds(
    methods: Mapping[str, ImputerMethod], table: Training, splits: list[MaskedSplit], design: Design
) -> tuple[dict[str, list[Arrays]], dict[str, str]]:
    """Each method's fills and seconds in each split, or why it has none. A failed method is not retried."""
    needs_outcome = f"fills from the outcome, so it is compared only in a pipeline ({Setting('target')})"
    failed = {name: needs_outcome for name, method in methods.items() if method.uses_outcome}

    def fill(at: int, name: str) -> Arrays:
        if name in failed:
            raise Failure(failed[name])
        try:
            return attempt(partial(_timed_fills, methods[name], splits[at].fold(table)), design.time_limit)
        except Failure as failure:
            failed[name] = str(failure)
            raise

    jobs = [(at, [name]) for at in range(len(splits)) for name in methods if name not in failed]
    stages = {name: [method] for name, method in methods.items()}
    saved = CheckpointFiles(design.checkpoints, stages, splits, table) if design.checkpoints else None
    results, reasons = run_or_explain(jobs, lambda at: partial(fill, at), "Comparing imputers", saved)
    return results, reasons | failed


def _timed_fills(method: ImputerMethod, fold: AmputedFold) -> Arrays:
    start = time.thread_time()
    return {"fills": finite(fold.fills(method), "fills"), "seconds": time.thread_time() - start}


def _ranked(
    errors: dict[str, list[Estimate]], by_rate: pd.DataFrame, table: Training
) -> list[dict[str, Any]]:
    """Each figure is its mean over the amputations."""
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
