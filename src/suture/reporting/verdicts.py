"""The findings that the verdicts of `fit` and `validate` share. Each goes by `outcomes/margins.py`."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.errors import counted, listed
from suture.base.measurements import decimals_for, measurement
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.words import percent, share_with_interval
from suture.metrics.estimates import Interval
from suture.outcomes import OutcomeKind, margins
from suture.outcomes.margins import Standing
from suture.outcomes.survival import written
from suture.reporting.metric_words import change_text, metric_name
from suture.tables.matrix.top_coding import patient_counts
from suture.validation.diagnostics.disclosure import count_patients
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_in

_FEW_CASES, _FEW_NUMBERS = 20, 40
_HARDLY_EVER = 0.05
STANDINGS = {
    "better": "better than",
    "worse": "worse than",
    "mixed": "better in one way and worse in another than",
    "level": "about as good as",
    "unclear": "not clearly different from",
}


def weigh(kind: OutcomeKind, differences: pd.DataFrame, theirs: HeldOut) -> tuple[Standing, str]:
    """How a model stands to ``theirs``; and, in words, its leading ``differences`` and any that is clear."""
    metrics = kind.metrics()
    gains = {
        str(name): Interval(value, low, high)
        if metrics[str(name)].direction > 0
        else Interval(-value, -high, -low)
        for name, (value, low, high) in differences.iterrows()
    }
    least = {name: margins.margin_of(name, theirs.interval(name).value) for name in gains}
    shown = [
        name
        for name, gain in gains.items()
        if name in (*kind.leading, "net_benefit") or margins.side(gain, least[name])
    ]
    changes = (
        f"{metric_name(metrics[name])} {change_text(metrics[name], differences.loc[name])}" for name in shown
    )
    return margins.standing(gains, least), ", ".join(changes)


def too_few(held_out: HeldOut) -> list[str]:
    """A rare class among several does not unsettle the whole, so the two commonest decide."""
    outcome = held_out.outcome
    cases = sorted(outcome.patients(held_out.patients).values())[-2:][0]
    if cases >= (_FEW_CASES if outcome.kind.has_classes else _FEW_NUMBERS):
        return []
    tested = counted(count_patients(held_out.patients), "patient")
    of_them = f", with under {_FEW_CASES} on one side of the outcome" * outcome.kind.has_classes
    return [f"These figures rest on {tested}{of_them}. That is too few to rely on them."]


def mean_risks(held_out: HeldOut) -> list[str]:
    if held_out.rule.event is None:
        return []
    observed, predicted = held_out.observed_and_predicted(held_out.rule.event)
    return [
        f"It predicts a mean risk of {percent(predicted)}, and {share_with_interval(observed)} had the event."
    ]


def classes_never_found(held_out: HeldOut) -> list[str]:
    """Among several classes or grades, those whose patients are hardly ever called so."""
    kind, labels = held_out.outcome.kind, held_out.labels
    if not kind.has_classes or held_out.rule.event is not None:
        return []
    is_right = np.mean([held_out.calls(repeat) == labels for repeat in range(len(held_out.risks))], axis=0)
    counts = patient_counts(labels, held_out.patients, len(kind.classes))
    found = {
        name: np.average(is_right[labels == at], weights=held_out.case_weights[labels == at])
        for at, name in enumerate(kind.classes)
        if counts[at] >= FEWEST_PATIENTS
    }
    if not (missed := [name for name, share in found.items() if share < _HARDLY_EVER]):
        return []
    how_often = "hardly ever" if any(found[name] for name in missed) else "never"
    return [f"Its calls {how_often} find {listed(missed)}. Go by the predicted chances, not by the call."]


def far_classes(held_out: HeldOut) -> list[str]:
    """The class or grade whose share is farthest from its mean chance, which means over all of them hide."""
    kind = held_out.outcome.kind
    if not kind.has_classes or held_out.rule.event is not None:
        return []
    shares = (_far_share(held_out, at, len(kind.classes)) for at in range(len(kind.classes)))
    if not (far := {at: share for at, share in enumerate(shares) if share}):
        return []
    counts = patient_counts(held_out.labels, held_out.patients, len(kind.classes))
    at = max(far, key=lambda at: (counts[at] < FEWEST_PATIENTS, abs(far[at][0] - far[at][1])))
    found = percent(far[at][0]) if counts[at] >= FEWEST_PATIENTS else f"under {FEWEST_PATIENTS} patients"
    return [f"It expects '{kind.classes[at]}' in {percent(far[at][1])} of rows, and finds it in {found}."]


def far_horizons(held_out: HeldOut) -> list[str]:
    """The earlier horizon at which the mean risk is farthest off, which the last one's figures hide."""
    if (event := held_out.rule.event) is None:
        return []
    earlier = held_out.each_horizon[:-1]
    shares = {one.outcome.kind.terms()["horizon"]: _far_share(one, event, len(earlier)) for one in earlier}
    if not (far := {time: share for time, share in shares.items() if share}):
        return []
    time = max(far, key=lambda time: abs(far[time][0] - far[time][1]))
    observed, predicted = far[time]
    lean = "low" if observed > predicted else "high"
    return [f"By {written(time)} it predicts a mean risk of {percent(predicted)}, which is far too {lean}."]


def _far_share(held_out: HeldOut, label: int, comparisons: int) -> tuple[float, float] | None:
    """A class's share and its mean chance, if they are surely far apart."""
    observed, predicted = held_out.observed_and_predicted(label)
    least = margins.FAR * margins.CALIBRATION * min(predicted, 1 - predicted)
    is_far = margins.side(margins.among(observed, comparisons), least, predicted)
    return (observed.value, predicted) if is_far else None


def far_strata(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    """For each column, the site or subgroup whose outcomes are surely farthest from the predictions."""
    for column, table in tables.items():
        distances = {at: _distance(row, len(table)) for at, row in table.iterrows()}
        if not (far := {at: distance for at, distance in distances.items() if distance}):
            continue
        row = table.loc[max(far, key=far.__getitem__)]
        others = f" {len(far) - 1} more of them {'is' if len(far) == 2 else 'are'} far off too." * (
            len(far) > 1
        )
        yield f"Where '{column}' is '{row['stratum']}', {_observed_and_predicted(row)}.{others}"


def _distance(row: pd.Series, strata: int) -> float:
    """How far a stratum's mean prediction is off, or 0 if that does not count or is withheld."""
    name = "observed_expected" if "observed_expected" in row else "calibration_intercept"
    if name not in row:
        return 0
    off, ideal = Interval(*interval_in(row, name)), margins.IDEALS[name]
    if not margins.side(margins.among(off, strata), margins.CALIBRATION * row.get("rmse", 1), ideal):
        return 0
    return abs(row["observed"] - row["predicted"] if ideal else off.value)


def _observed_and_predicted(row: pd.Series) -> str:
    if "observed" in row:
        digits = int(percent(row["observed"]) == percent(row["predicted"]))
        observed, predicted = (percent(row[one], digits) for one in ("observed", "predicted"))
        return f"{observed} had the event, for {predicted} predicted"
    if "observed_mean" in row:
        decimals = decimals_for(row["rmse"])
        observed, predicted = (measurement(row[f"{one}_mean"], decimals) for one in ("observed", "predicted"))
        return f"the mean is {observed}, for {predicted} predicted"
    return f"the grades are {'higher' if row['calibration_intercept'] > 0 else 'lower'} than predicted"
