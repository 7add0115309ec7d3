"""Every combination of stages, validated on the same folds, and what picking the best of them is worth."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from suture.base.arrays import Indices
from suture.estimators.chain import Chain
from suture.estimators.choice import STAGES as STAGES
from suture.estimators.choice import Plan
from suture.tasks.compare.checkpoints import CheckpointFiles
from suture.tasks.compare.design import Design
from suture.tasks.compare.failures import Arrays, run_or_explain
from suture.tasks.compare.nested_fold import NestedFold, Stages, encoded_fold, stages_of
from suture.tasks.compare.ranking import rank, with_failures
from suture.validation.cohort import Cohort
from suture.validation.held_out import HeldOut, checked_threshold
from suture.validation.interval_columns import interval_columns
from suture.validation.splits import Splits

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
    splits: Splits

    def __repr__(self) -> str:
        return self.ranking[["rank", *STAGES, *FIGURES, "within_noise", "reason"]].to_string(index=False)


def compare_pipelines(plan: Plan, cohort: Cohort, rows: Indices, design: Design) -> PipelineComparison:
    frame, outcome, groups = cohort.screened.iloc[rows], cohort.outcome.take(rows), cohort.groups.iloc[rows]
    splits = Splits.of(
        frame, outcome, groups, folds=design.folds, repeats=design.repeats or 1, seed=design.seed
    )
    chains = plan.chains()
    results, reasons = _run_chains(chains, frame.iloc[splits.rows], splits, design)
    threshold = checked_threshold(None, splits.outcome)
    held_out = {names: splits.score([one["risks"] for one in results[names]], threshold) for names in results}
    places = rank({names: one.estimate("log_loss") for names, one in held_out.items()}, splits.groups)
    ranked = [_row(names, place, held_out[names]) for names, place in places.items()]
    failures = [_named(names) | {"reason": reasons[names]} for names in chains if names in reasons]
    ranking = with_failures(ranked, failures)
    by_class = pd.DataFrame([_named(names) | row for names in places for row in _class_rows(held_out[names])])
    winners = [
        min(results, key=lambda names: float(results[names][at]["inner_loss"]))
        for at in range(len(splits.folds))
    ]
    nested = splits.score([results[names][at]["risks"] for at, names in enumerate(winners)], threshold)
    return PipelineComparison(
        ranking, by_class, nested.figures(FIGURES), dict(Counter(winners).most_common()), splits
    )


def _run_chains(
    chains: dict[Names, Chain], frame: pd.DataFrame, splits: Splits, design: Design
) -> tuple[dict[Names, list[Arrays]], dict[Names, str]]:
    """Each chain's result on each fold, or why it has none. Chains with one imputer share its fills."""
    folds, seed, failed = splits.folds, design.seed, dict[Stages, str]()

    def on_fold(at: int) -> Callable[[Names], Arrays]:
        nested = NestedFold(encoded_fold(frame, splits, folds[at], seed), design.time_limit, failed)
        return lambda names: nested.run(chains[names])

    by_imputer = [list(same) for _, same in groupby(chains, key=itemgetter(0))]
    jobs = [(at, same) for at in range(len(folds)) for same in by_imputer]
    stages = {names: stages_of(chain) for names, chain in chains.items()}
    rows = (encoded_fold(frame, splits, fold, seed) for fold in folds)
    saved = CheckpointFiles(design.checkpoints, stages, rows) if design.checkpoints else None
    return run_or_explain(jobs, on_fold, "Comparing pipelines", saved)


def _named(names: Names) -> dict[str, Any]:
    return dict(zip(STAGES, names, strict=True))


def _row(names: Names, place: dict[str, Any], held_out: HeldOut) -> dict[str, Any]:
    row = {"rank": place["rank"]} | _named(names)
    for figure in FIGURES:
        row |= interval_columns(figure, held_out.interval(figure))
    return row | place


def _class_rows(held_out: HeldOut) -> list[dict[str, Any]]:
    return [
        {"class": str(name)}
        | interval_columns("precision", held_out.interval("precision", label))
        | interval_columns("recall", held_out.interval("sensitivity", label))
        for label, name in enumerate(held_out.outcome.classes)
    ]
