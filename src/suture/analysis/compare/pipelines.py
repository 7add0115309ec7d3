"""Every combination of stages, validated on the same folds, and what picking the best of them is worth."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import pandas as pd

from suture.analysis.compare.bench import Bench, FoldRows, Stages, failure_of, stages_of
from suture.analysis.compare.cells import Cell, Failure, Store
from suture.analysis.compare.ranking import rank, spread, with_failures
from suture.analysis.scoring import Scored, checked_threshold
from suture.analysis.trial import Trial
from suture.estimators.chain import Chain
from suture.estimators.choice import Plan
from suture.sampling.parallel import parallel_map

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
    trial: Trial

    def __repr__(self) -> str:
        return self.ranking[["rank", *STAGES, *FIGURES, "within_noise", "reason"]].to_string(index=False)


def compare_pipelines(
    plan: Plan, frame: pd.DataFrame, trial: Trial, *, seed: int, time_limit: float, store: Store
) -> PipelineComparison:
    chains: dict[Names, Chain] = {
        (i, s, c, m): Chain(plan.classifiers[m], plan.imputers[i], plan.selectors[s], plan.cleaners[c])
        for i, s, c, m in product(plan.imputers, plan.selectors, plan.cleaners, plan.classifiers)
    }
    failed: dict[Stages, str] = {}
    cells = _run(chains, frame.iloc[trial.rows], trial, seed, time_limit, store, failed)
    threshold, folds = checked_threshold(None, trial.outcome), len(trial.folds)
    finished = {names: done for names, done in cells.items() if len(done) == folds}
    scored = {
        names: trial.score([cell["risks"] for cell in done], threshold) for names, done in finished.items()
    }
    places = rank({names: one.estimate("log_loss") for names, one in scored.items()}, trial.groups)
    ranked = [_row(names, place, scored[names]) for names, place in places.items()]
    failures = [
        _named(names) | {"reason": failure_of(chain, failed)}
        for names, chain in chains.items()
        if names not in finished
    ]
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
    trial: Trial,
    seed: int,
    time_limit: float,
    store: Store,
    failed: dict[Stages, str],
) -> dict[Names, list[Cell]]:
    """Each chain's finished cells, fold by fold. An imputer's chains share a bench, and so its fills."""
    folds = trial.folds

    def run(job: tuple[int, str]) -> dict[Names, Cell]:
        rows = FoldRows.of(frame, trial, folds[job[0]], seed)
        bench, training, done = Bench(rows, time_limit, failed), rows.training, {}
        kept = store.within(
            training.values, repr(training.schema), training.labels, training.classes,
            training.weights, training.groups, seed, rows.test,
        )  # fmt: skip
        for names, chain in chains.items():
            if names[0] == job[1]:
                with suppress(Failure):
                    done[names] = kept.cell(stages_of(chain), partial(bench.run, chain))
        return done

    cells: dict[Names, list[Cell]] = {names: [] for names in chains}
    jobs = product(range(len(folds)), dict.fromkeys(names[0] for names in chains))
    for done in parallel_map(run, jobs, "Comparing pipelines"):
        for names, cell in done.items():
            cells[names].append(cell)
    return cells


def _named(names: Names) -> dict[str, Any]:
    return dict(zip(STAGES, names, strict=True))


def _row(names: Names, place: dict[str, Any], scored: Scored) -> dict[str, Any]:
    row = {"rank": place["rank"]} | _named(names)
    for figure in FIGURES:
        row |= spread(figure, scored.interval(figure))
    return row | place


def _class_rows(scored: Scored) -> list[dict[str, Any]]:
    return [
        {"class": str(name)}
        | spread("precision", scored.interval("precision", label))
        | spread("recall", scored.interval("sensitivity", label))
        for label, name in enumerate(scored.outcome.classes)
    ]
