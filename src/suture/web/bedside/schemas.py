"""The answers about one patient, which are also the JSON API's schemas."""

from dataclasses import dataclass

from suture.base.arrays import Level
from suture.estimators.model import PredictionModel
from suture.web.bedside.curves import OverTime


@dataclass(frozen=True)
class Note:
    """How a field was read, where that may surprise. A doubtful note asks for a check."""

    field: str
    text: str
    doubtful: bool


@dataclass(frozen=True)
class Risk:
    """`risk` is the event's chance or, with several classes, the `decision`'s. `risks` has every class."""

    risk: float
    risks: dict[str, float]
    decision: Level
    gaps: int
    notes: list[Note]


@dataclass(frozen=True)
class NextTest:
    """The field to measure, and the chance that it alone changes the decision."""

    field: str
    chance: float


@dataclass(frozen=True)
class Reason:
    """`effect` is what this field adds to the answer, against its `typical` value; on a scale, to the
    expected grade. A null `value` is a gap."""

    field: str
    value: Level | None
    typical: Level | None
    effect: float


@dataclass(frozen=True)
class Consultation(Risk):
    """`range` and `ranges` hold 90% of the risks that measuring every gap could give, and `change_chance` is
    the chance that this changes the decision. `next_test` is null when none is needed."""

    range: tuple[float, float]
    ranges: dict[str, tuple[float, float]]
    change_chance: float
    next_test: NextTest | None
    assumed: dict[str, Level | None]
    reasons: list[Reason]


@dataclass(frozen=True)
class RiskOverTime(OverTime, Risk):
    """A patient's risk by the time `horizon`, at each of `horizons`, and as a `curve`."""


@dataclass(frozen=True)
class ConsultationOverTime(OverTime, Consultation):
    """The advice for the time `horizon`, with the risk at each of `horizons` and as a `curve`."""


@dataclass(frozen=True)
class Grades(Risk):
    """`decision` is the median of the `grades`, which run from the lowest. `or_higher` has the chance of
    each but the lowest, or of a higher one."""

    grades: list[str]
    or_higher: dict[str, float]


@dataclass(frozen=True)
class GradesConsultation(Grades, Consultation):
    """The advice for the median grade. `or_higher_ranges` are to `or_higher` as `ranges` are to `risks`."""

    or_higher_ranges: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Prediction:
    """The expected value, and the ends of an interval that should hold 90% of outcomes."""

    prediction: float
    prediction_low: float
    prediction_high: float
    gaps: int
    notes: list[Note]


@dataclass(frozen=True)
class NarrowingTest:
    """The field to measure, and the share by which it alone should narrow the interval."""

    field: str
    narrowing: float


@dataclass(frozen=True)
class PredictionConsultation(Prediction):
    """`narrowing` is the share by which measuring every gap should narrow the interval. `next_test` is null
    when none is needed."""

    narrowing: float
    next_test: NarrowingTest | None
    assumed: dict[str, Level | None]
    reasons: list[Reason]


def schemas_of(model: PredictionModel) -> tuple[type, type]:
    """The classes of a model's answers, without advice and with it."""
    if model.chain.curves is not None:
        return RiskOverTime, ConsultationOverTime
    by_kind = {"ordinal": (Grades, GradesConsultation), "continuous": (Prediction, PredictionConsultation)}
    return by_kind.get(model.kind.name, (Risk, Consultation))
