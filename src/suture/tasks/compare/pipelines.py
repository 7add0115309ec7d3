"""Every combination of stages, validated on the same folds, and what picking the best of them is worth."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from suture.base.arrays import Indices
from suture.base.privacy import FEWEST_PATIENTS
from suture.estimators.chain import Chain
from suture.estimators.choice import STAGES as STAGES
from suture.estimators.choice import Plan
from suture.outcomes import OutcomeKind
from suture.tables.matrix.top_coding import patient_counts
from suture.tasks.compare.checkpoints import CheckpointFiles
from suture.tasks.compare.design import Design
from suture.tasks.compare.failures import Arrays, run_or_explain
from suture.tasks.compare.nested_fold import NestedFold, Stages, encoded_fold, stages_of
from suture.tasks.compare.ranking import rank, with_failures
from suture.validation.cohort import Cohort
from suture.validation.held_out import HeldOut, checked_threshold
from suture.validation.interval_columns import interval_columns
from suture.validation.splits import Splits

_OF_CLASSES = ["log_loss", "auc", "brier", "accuracy"]
_BY_KIND = {"continuous": ["mae"], "ordinal": ["log_loss", "grades_out"]}

Names = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class PipelineComparison:
    """``ranking`` has a row a pipeline, and ``by_class`` a row for each class too, if there are any.

    The first row's figures flatter it, because it was picked for them. ``nested`` has the figures to expect:
    in each fold the winner on inner folds is scored on the test rows. ``winners`` counts those wins.
    ``weights`` names the column that weighed the rows.
    """

    ranking: pd.DataFrame
    by_class: pd.DataFrame
    nested: pd.DataFrame
    winners: Mapping[Names, int]
    splits: Splits
    weights: str | None = None

    def __repr__(self) -> str:
        shown = ["rank", *STAGES, *self.nested.index, "within_noise", "reason"]
        return self.ranking[shown].to_string(index=False)


def figures_of(kind: OutcomeKind) -> list[str]:
    """The error that ranks pipelines, how well they tell patients apart, and the other figures shown."""
    return [*kind.leading[::-1], *_BY_KIND[kind.name]] if kind.name in _BY_KIND else _OF_CLASSES


def compare_pipelines(plan: Plan, cohort: Cohort, rows: Indices, design: Design) -> PipelineComparison:
    frame, outcome, groups = cohort.screened.iloc[rows], cohort.outcome.take(rows), cohort.groups.iloc[rows]
    splits = Splits.of(
        frame, outcome, groups, folds=design.folds, repeats=design.repeats or 1, seed=design.seed
    )
    chains = plan.chains()
    results, reasons = _run_chains(chains, frame.iloc[splits.rows], splits, design)
    threshold, figures = checked_threshold(None, splits.outcome), figures_of(outcome.kind)
    held_out = {names: splits.score([one["risks"] for one in results[names]], threshold) for names in results}
    places = rank({names: one.estimate(figures[0]) for names, one in held_out.items()}, splits.groups)
    ranked = [_row(names, place, held_out[names]) for names, place in places.items()]
    failures = [_named(names) | {"reason": reasons[names]} for names in chains if names in reasons]
    ranking = with_failures(ranked, failures)
    by_class = pd.DataFrame(
        [_named(names) | row for names in places for row in _class_rows(held_out[names])]
        if outcome.kind.has_classes
        else dict.fromkeys([*STAGES, "class"], ())
    )
    winners = [
        min(results, key=lambda names: float(results[names][at]["inner_loss"]))
        for at in range(len(splits.folds))
    ]
    nested = splits.score([results[names][at]["risks"] for at, names in enumerate(winners)], threshold)
    return PipelineComparison(
        ranking,
        by_class,
        nested.figures(figures),
        dict(Counter(winners).most_common()),
        splits,
        cohort.options.weights,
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
    for figure in figures_of(held_out.outcome.kind):
        row |= interval_columns(figure, held_out.interval(figure))
    return row | place


def _class_rows(held_out: HeldOut) -> list[dict[str, Any]]:
    """A scale may have a grade of too few patients to be shown."""
    outcome = held_out.outcome
    counts = patient_counts(held_out.labels, held_out.patients, len(outcome.classes))
    return [
        {"class": str(name)}
        | interval_columns("precision", held_out.interval("precision", label))
        | interval_columns("recall", held_out.interval("sensitivity", label))
        for label, name in enumerate(outcome.classes)
        if counts[label] >= FEWEST_PATIENTS or not outcome.kind.is_ordered
    ]
