"""Signs that a cohort records its outcome otherwise than the model's own did."""

from collections.abc import Collection, Iterator

import numpy as np

from suture.base.arrays import Matrix
from suture.base.errors import listed
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.base.words import quantity
from suture.estimators.model import PredictionModel
from suture.metrics.numbers import coverage
from suture.outcomes import Outcome
from suture.outcomes.continuous import EXPECTED, HIGH, LOW
from suture.outcomes.follow_up import COMPETING, EVENT
from suture.validation.timing import Timing

_MOST_ROWS, _FEWEST_EXPECTED = 5_000, 10
_OTHER_SCALE, _OTHER_RATE = 5, 3
_OTHER_MEAN, _FEW_WITHIN = 2, 0.5


def unit_questions(outcome: Outcome, predicted: Matrix, trusted: Collection[str]) -> Iterator[Notice]:
    """A number that is many times what the model expects, and mostly outside its intervals."""
    if (observed := outcome.numbers) is None or (target := outcome.kind.target) in trusted:
        return
    here, expected = observed.mean(), predicted[:, EXPECTED].mean()
    within = coverage(observed, predicted[:, LOW], predicted[:, HIGH], outcome.weights()).value
    if min(here, expected) <= 0 or within >= _FEW_WITHIN:
        return
    if (ratio := max(here / expected, expected / here)) > _OTHER_MEAN:
        size = f"{quantity(ratio)} times" if here > expected else f"1/{quantity(ratio)} of"
        yield _unit_question(target, f"'{target}' is {size} what the model expects.")


def follow_up_questions(
    model: PredictionModel, values: Matrix, outcome: Outcome, timing: Timing | None, trusted: Collection[str]
) -> Iterator[Notice]:
    """Each needs the events to be far from those that the model expects, besides its own sign."""
    curves, follow_up, target = model.chain.curves, outcome.follow_up, outcome.kind.target
    if curves is None or follow_up is None or timing is None:
        return
    some, horizon = slice(None, None, len(values) // _MOST_ROWS + 1), follow_up.horizon
    incidences = model.chain.incidences(values[some], np.array([horizon]))[..., 0]
    expected = np.average(incidences, 0, None if outcome.case_weights is None else outcome.case_weights[some])
    observed = np.average(outcome.labels == EVENT, weights=outcome.weights())
    scale = follow_up.longest / curves.baseline.longest
    with np.errstate(divide="ignore"):
        rate = np.log1p(-observed) / np.log1p(-expected[0])
    is_other_unit = (scale > _OTHER_SCALE and rate < 1 / _OTHER_RATE) or (
        scale < 1 / _OTHER_SCALE and rate > _OTHER_RATE
    )
    if is_other_unit and timing.time not in trusted:
        text = (
            f"'{timing.time}' runs {max(scale, 1 / scale):.0f} times as {'long' if scale > 1 else 'short'} "
            f"as the model's follow-up, and has far {'fewer' if scale > 1 else 'more'} events by the horizon."
        )
        yield _unit_question(timing.time, text)
    lacks_competitors = len(expected) > 1 and not (follow_up.cause == COMPETING).any()
    if lacks_competitors and expected[1] * outcome.known.sum() >= _FEWEST_EXPECTED and target not in trusted:
        text = (
            f"No row has the competing event {listed(model.kind.terms()['competing'])}, which the "
            "model expects in many. If they are recorded as censored, the observed risk is overstated."
        )
        settings = (
            Setting("competing", effect="names the levels that compete here"),
            Setting("trust", column=target, effect="says that nobody had one"),
        )
        yield question(target, text, code="no-competing", settings=settings)


def _unit_question(column: str, text: str) -> Notice:
    settings = (
        Setting("convert", "> 0: /FACTOR", column, "converts it from another unit"),
        Setting("trust", column=column, effect="says that it is in the model's unit"),
    )
    return question(column, text, code="other-unit", settings=settings)
