"""How a points score did in the folds: by total, by item, and by the number of items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import clone

from suture.base.arrays import Indices
from suture.base.errors import counted
from suture.base.privacy import FEWEST_PATIENTS
from suture.estimators.learner import Learner
from suture.estimators.score_card import ScoreCard
from suture.methods.default.points.method import Points
from suture.validation.diagnostics.disclosure import count_patients
from suture.validation.diagnostics.selection import choice_counts
from suture.validation.diagnostics.strata import by_stratum
from suture.validation.evaluation import Evaluation
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns

FULL_MODEL = "the default model on all the columns"
_FEWEST_ROWS = 30


def rivals_of(model: Learner) -> dict[str, Learner | str]:
    """For a points score, the default model and each shorter score; for any other model, none."""
    method, *others = model.plan().classifiers.values()
    if others or not isinstance(method, Points):
        return {}
    shorter = {
        _name(size): clone(model).set_params(estimator=Points(size)) for size in range(1, method.items)
    }
    return {FULL_MODEL: "default", **shorter}


def split_by_items(evaluation: Evaluation, model: Learner) -> tuple[Evaluation, tuple[HeldOut, ...]]:
    """The evaluation without the shorter scores, and the risks of the scores of 1, 2 and more items."""
    if not (names := [*rivals_of(model)]):
        return evaluation, ()
    rivals = dict(evaluation.rivals)
    shorter = [rivals.pop(name)[1] for name in names[1:]]
    return replace(evaluation, rivals=rivals), (*shorter, evaluation.rivals[FULL_MODEL][0])


def loss_by_items(evaluation: Evaluation, scores: Sequence[HeldOut]) -> pd.DataFrame:
    """For each limit on the items, the leading metrics and their paired change from the default model's."""
    rows = []
    for size, score in enumerate(scores, 1):
        row: dict[str, float] = {"items": size}
        for name in score.outcome.kind.leading:
            ours, full = score.estimate(name), evaluation.rivals[FULL_MODEL][1].estimate(name)
            row |= {name: ours.value} | interval_columns(
                f"{name}_change", (ours - full).interval(score.groups)
            )
        rows.append(row)
    return pd.DataFrame(rows)


def item_choices(evaluation: Evaluation, card: ScoreCard) -> pd.DataFrame:
    """In how many folds of the first repeat each column was on the card. The saved card's come first."""
    cards = filter(None, (ScoreCard.of(fitted.model_) for fitted in evaluation.models))
    return choice_counts(card.columns, [own.columns for own in cards], "on_card")


def by_total(held_out: HeldOut, card: ScoreCard) -> pd.DataFrame:
    """The observed risk in each run of totals, in the first repeat.

    Each fold has its own card and points, so a row counts under the total whose risk is nearest its own.
    """
    first = replace(held_out, folds=held_out.folds[:1], risks=held_out.risks[:1], curves=None)
    risks, totals = card.risks.iloc[:, -1].to_numpy(), card.risks.index
    nearest = np.abs(first.risks[0, :, first.outcome.event, None] - risks).argmin(axis=1)
    starts = _run_starts(nearest, len(totals), first)
    table = _by_run(first, nearest, totals, starts)
    # A run has no figures if, say, too few of its patients were followed to the horizon.
    while starts[1:] and (is_blank := table.reindex(columns=["predicted"])["predicted"].isna()).any():
        del starts[max(1, int(is_blank.argmax()))]
        table = _by_run(first, nearest, totals, starts)
    return table


def _by_run(first: HeldOut, nearest: Indices, totals: pd.Index, starts: list[int]) -> pd.DataFrame:
    ends = zip(totals[starts], totals[np.append(starts[1:], 0).astype(int) - 1], strict=True)
    names = [f"{low}" if low == high else f"{low} to {high}" for low, high in ends]
    table = by_stratum(first, pd.Categorical.from_codes(np.searchsorted(starts, nearest, "right") - 1, names))
    return table.filter(regex="^(stratum|rows|events|observed|predicted)")


def _run_starts(places: Indices, size: int, held_out: HeldOut) -> list[int]:
    """Neighbouring totals are joined until they have enough patients with the event, and without."""

    def is_enough(start: int, end: int) -> bool:
        rows = (start <= places) & (places < end)
        classes = (held_out.patients[rows & (held_out.outcome.labels == label)] for label in (0, 1))
        return rows.sum() >= _FEWEST_ROWS and min(map(count_patients, classes)) >= FEWEST_PATIENTS

    starts = [0]
    for end in range(1, size):
        if is_enough(starts[-1], end) and is_enough(end, size):
            starts.append(end)
    return starts


def _name(size: int) -> str:
    return f"a score of {counted(size, 'item')}"
