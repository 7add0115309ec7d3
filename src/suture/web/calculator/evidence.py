"""What a calculator says of its model's cohort and validation."""

from suture.base.words import with_interval
from suture.estimators.model import PredictionModel
from suture.outcomes.kind import Metric, OutcomeKind
from suture.outcomes.survival import written

_OTHERS = ("calibration_slope", "observed_expected", "calibration_intercept", "coverage")


def describe_evidence(model: PredictionModel) -> str:
    if (card := model.card) is None:
        return "This model was saved without a validation, so nothing is known of its accuracy."
    rows = "that cohort's rows" if card.updates else "rows"
    unvalidated = [written(time) for time in model.kind.horizons if not card.figures_at(time)]
    measured = (
        f"The figures are for {rows} held out of the fit, with 95% intervals. "
        "They include any rows with gaps, and may not hold for other patients."
    )
    weighted = f", weighted by '{card.weights}'" if card.weights else ""
    sentences = [
        f"The model was built on {card.rows:,} rows{weighted}.",
        card.update_note,
        measured if validated_figures(model) else "",
        f"It was not validated at {' or '.join(unvalidated)}." if unvalidated else "",
    ]
    return " ".join(filter(None, sentences))


def validated_figures(model: PredictionModel) -> dict[str, list[tuple[Metric, str]]]:
    """Each metric with its interval, under a heading for each validated horizon, the last first."""
    if (card := model.card) is None:
        return {}
    kind, metrics = model.kind, model.kind.metrics()
    found = [(f"By {at_time(kind, time)}", card.figures_at(time)) for time in reversed(kind.horizons)]
    found = found or [("", card.figures)]
    if card.alone:  # The others assume fills from earlier visits, which a calculator does not have.
        found = [(found[0][0], card.alone)]
    names = [name for name in (*kind.leading, *_OTHERS) if name in metrics]
    return {
        heading: [(metrics[name], with_interval(figures[name])) for name in names if name in figures]
        for heading, figures in found
        if figures
    }


def at_time(kind: OutcomeKind, time: float) -> str:
    """A horizon with its column: "3 (years)"."""
    return written(time) + f" ({kind.time_column})" * bool(kind.time_column)
