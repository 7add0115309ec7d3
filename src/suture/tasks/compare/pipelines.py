"""Every combination of stages, validated on the same folds, and what picking the best of them is worth."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import pandas as pd

from suture.estimators.chain import Chain
from suture.estimators.choice import Plan
from suture.tasks.compare.checkpoints import Cell, Failure, Slot, Store, run_cells
from suture.tasks.compare.pipeline_folds import Bench, FoldRows, Stages, stages_of
from suture.tasks.compare.ranking import rank, with_failures
from suture.validation.held_out import HeldOut, checked_threshold
from suture.validation.interval_columns import interval_columns
from suture.validation.splits import Splits

STAGES = ["imputer", "selector", "cleaner", "model"]
FIGURES = ["log_loss", "auc", "brier", "accuracy"]

Names = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class PipelineComparison:
    """``ranking`` has a row a pipeline, and ``by_class`` a row for each class too.

    The first row's figures flatter it, because it was picked for them. ``nested`` has the figures to expect:
    in each fold the winner on inner folds is scored on the test rows. ``winners`` counts those wins.
    """

    ranking: pd.DataFrame
    by_class: pd.DataFrame
    nested: pd.DataFrame
    winners: Mapping[Names, int]
    trial: Splits

    def __repr__(self) -> str:
        return self.ranking[["rank", *STAGES, *FIGURES, "within_noise", "reason"]].to_string(index=False)


def compare_pipelines(
    plan: Plan, frame: pd.DataFrame, trial: Splits, *, seed: int, time_limit: float, store: Store
) -> PipelineComparison:
    chains: dict[Names, Chain] = {
        (i, s, c, m): Chain(plan.classifiers[m], plan.imputers[i], plan.selectors[s], plan.cleaners[c])
        for i, s, c, m in product(plan.imputers, plan.selectors, plan.cleaners, plan.classifiers)
    }
    cells, reasons = _run(chains, frame.iloc[trial.rows], trial, seed, time_limit, store)
    threshold, folds = checked_threshold(None, trial.outcome), len(trial.folds)
    finished = {names: done for names, done in cells.items() if len(done) == folds}
    scored = {
        names: trial.score([cell["risks"] for cell in done], threshold) for names, done in finished.items()
    }
    places = rank({names: one.estimate("log_loss") for names, one in scored.items()}, trial.groups)
    ranked = [_row(names, place, scored[names]) for names, place in places.items()]
    failures = [_named(names) | {"reason": reasons[names]} for names in chains if names in reasons]
    ranking = with_failures(ranked, failures)
    by_class = pd.DataFrame([_named(names) | row for names in places for row in _class_rows(scored[names])])
    winners = [
        min(finished, key=lambda names: float(finished[names][at]["inner_loss"])) for at in range(folds)
    ]
    nested = trial.score([finished[names][at]["risks"] for at, names in enumerate(winners)], threshold)
    return PipelineComparison(
        ranking, by_class, nested.figures(FIGURES), dict(Counter(winners).most_common()), trial
    )


def _run(
    chains: dict[Names, Chain],
    frame: pd.DataFrame,
    trial: Splits,
    seed: int,
    time_limit: float,
    store: Store,
) -> tuple[dict[Names, list[Cell]], dict[Names, str]]:
    """Each chain's finished cells, fold by fold, and why some lack one.

    An imputer's chains share a bench, and so its fills.
    """
    folds, failed = trial.folds, dict[Stages, str]()

    def start(job: tuple[int, str]) -> Callable[[Names], Cell]:
        bench = Bench(FoldRows.of(frame, trial, folds[job[0]], seed), time_limit, failed)
        return lambda names: bench.run(chains[names])

    jobs: dict[tuple[int, str], dict[Names, Slot]] = {}
    for at, fold in enumerate(folds):
        kept = _store_for(FoldRows.of(frame, trial, fold, seed), store) if store.folder else store
        for names, chain in chains.items():
            jobs.setdefault((at, names[0]), {})[names] = kept.slot(stages_of(chain))
    cells: dict[Names, list[Cell]] = {names: [] for names in chains}
    reasons: dict[Names, str] = {}
    for done in run_cells(jobs, start, "Comparing pipelines").values():
        for names, cell in done.items():
            if isinstance(cell, Failure):
                reasons.setdefault(names, str(cell))
            else:
                cells[names].append(cell)
    return cells, reasons


def _store_for(rows: FoldRows, store: Store) -> Store:
    training = rows.training
    outcome = training.labels, training.classes, training.weights
    return store.within(
        training.values, repr(training.schema), *outcome, training.groups, training.seed, rows.test
    )


def _named(names: Names) -> dict[str, Any]:
    return dict(zip(STAGES, names, strict=True))


def _row(names: Names, place: dict[str, Any], scored: HeldOut) -> dict[str, Any]:
    row = {"rank": place["rank"]} | _named(names)
    for figure in FIGURES:
        row |= interval_columns(figure, scored.interval(figure))
    return row | place


def _class_rows(scored: HeldOut) -> list[dict[str, Any]]:
    return [
        {"class": str(name)}
        | interval_columns("precision", scored.interval("precision", label))
        | interval_columns("recall", scored.interval("sensitivity", label))
        for label, name in enumerate(scored.outcome.classes)
    ]
