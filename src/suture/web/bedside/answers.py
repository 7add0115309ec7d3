"""The answers about one patient. These classes are also the JSON API's schemas."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Level, Matrix, Vector
from suture.estimators.chain import two_classes
from suture.tasks.predict.advice.adviser import Advice, Adviser
from suture.tasks.predict.advice.reasons import typical_row
from suture.tasks.predict.advice.value_of_information import NO_TEST
from suture.tasks.predict.models import horizon_doubts
from suture.validation.new_patients import NewPatients, training_range
from suture.web.bedside.curves import HORIZON, OverTime, over_time
from suture.web.bedside.form import Form, Record

_IN_DAYS = "This is a number of days. A year has 365."


@dataclass(frozen=True)
class Note:
    """How a field was read, where that may surprise. A doubtful note asks for a check."""

    field: str
    text: str
    doubtful: bool


@dataclass(frozen=True)
class Risk:
    """`risk` is the event's chance or, with several classes, the likeliest one's. `risks` has every class."""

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
    """`effect` is `risk` less the risk with the `typical` value in this field. A null `value` is a gap."""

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


def plain_risk(adviser: Adviser, form: Form, values: Matrix, notes: Sequence[Note] = ()) -> Risk:
    """The risk of a row that was read already."""
    if adviser.model.chain.curves is None:
        return _risk(adviser, values[0], adviser.risks(values), notes)
    course = over_time(form.model, adviser.model.kind.horizons[-1], values)
    risks = two_classes(np.array([one.risk for one in course.horizons if one.time == course.horizon]))
    return RiskOverTime(**vars(_risk(adviser, values[0], risks, notes)), **vars(course))


def risk(adviser: Adviser, form: Form, record: Record) -> Risk:
    patient = form.read(record)
    return plain_risk(adviser, form, patient.values, list(_notes(form, patient, record)))


def consult(adviser: Adviser, form: Form, record: Record) -> Consultation:
    patient, model = form.read(record), adviser.model
    advice = adviser.advise(patient.values, patient.inapplicable, unseen=patient.unseen, explain=True)
    ranges = list(zip(advice.low[0].tolist(), advice.high[0].tolist(), strict=True))
    fields, test = list(form.fields.values()), advice.test[0]
    consultation = Consultation(
        **vars(_risk(adviser, patient.values[0], advice.risks, list(_notes(form, patient, record)))),
        range=ranges[adviser.rule.reported(advice.decisions)[0]],
        ranges=dict(zip(map(str, model.classes), ranges, strict=True)),
        change_chance=float(advice.change_chance[0]),
        next_test=None if test == NO_TEST else NextTest(fields[test].name, float(advice.test_chance[0])),
        assumed={
            field.name: field.decode(value)
            for field, value in zip(fields, advice.assumed[0], strict=False)
            if not np.isnan(value)
        },
        reasons=list(_reasons(form, patient.values[0], advice)),
    )
    if model.chain.curves is None:
        return consultation
    course = over_time(form.model, model.kind.horizons[-1], patient.values)
    return ConsultationOverTime(**vars(consultation), **vars(course))


def _risk(adviser: Adviser, row: Vector, risks: Matrix, notes: Sequence[Note]) -> Risk:
    classes, decisions = adviser.model.classes, adviser.rule.decide(risks)
    return Risk(
        risk=float(risks[0, adviser.rule.reported(decisions)[0]]),
        risks=dict(zip(map(str, classes), risks[0].tolist(), strict=True)),
        decision=classes[decisions[0]],
        gaps=int(np.isnan(row).sum()),
        notes=[*notes, *(Note(HORIZON, _IN_DAYS, True) for _ in horizon_doubts(adviser.model))],
    )


def _reasons(form: Form, row: Vector, advice: Advice) -> Iterator[Reason]:
    if advice.reasons is None:
        return
    fields, typical = list(form.fields.values()), typical_row(form.model)
    for at, effect in zip(
        advice.reasons.columns[0].tolist(), advice.reasons.effects[0].tolist(), strict=True
    ):
        if at >= 0:
            yield Reason(fields[at].name, fields[at].decode(row[at]), fields[at].decode(typical[at]), effect)


def _notes(form: Form, patient: NewPatients, record: Record) -> Iterator[Note]:
    """Notes on how each field was read. The reader's notices are worded for files, so are not reused."""
    noticed = {notice.column: notice.doubtful for notice in patient.notices}
    for at, column in enumerate(form.model.inputs.schema):
        name, value = column.name, form.fields[column.name].decode(patient.values[0, at])
        if patient.unseen[0, at] and not column.is_category:
            seen = training_range(column)
            yield Note(
                name, f"Far outside the training range, {seen}, so it counts as a gap. Another unit?", True
            )
        elif patient.unseen[0, at]:
            yield Note(name, "Not seen in training, so it counts as a gap.", True)
        elif patient.far[0, at]:
            start = f"Read as {value}, far" if name in noticed else "Far"
            yield Note(
                name, f"{start} outside the training range, {training_range(column)}. Another unit?", True
            )
        elif name in noticed and value is None:
            yield Note(name, "A code for missing, so it counts as a gap.", True)
        elif value is not None and (name in noticed or record.get(name) in (None, "")):
            yield Note(name, f"Read as {value}.", noticed.get(name, False))
        elif patient.inapplicable[0, at]:
            yield Note(name, "Not applicable.", False)
