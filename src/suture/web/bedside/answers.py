"""Answering for one patient."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from suture.base.arrays import Matrix, Vector
from suture.engines.cumulative import at_least
from suture.estimators.chain import two_classes
from suture.tasks.predict.advice.adviser import Advice, Adviser
from suture.tasks.predict.advice.reasons import typical_row
from suture.tasks.predict.advice.value_of_information import NO_TEST
from suture.tasks.predict.models import horizon_doubts
from suture.validation.new_patients import NewPatients, training_range
from suture.web.bedside.curves import HORIZON, over_time
from suture.web.bedside.form import Form, Record
from suture.web.bedside.schemas import NarrowingTest, NextTest, Note, Reason, schemas_of

_IN_DAYS = "This is a number of days. A year has 365."

Fields = dict[str, Any]


def plain_risk(adviser: Adviser, form: Form, values: Matrix, notes: Sequence[Note] = ()) -> Any:
    """The answer without advice, for a row that was read already."""
    if course := _course(adviser, form, values):
        risks = two_classes(
            np.array([one.risk for one in course["horizons"] if one.time == course["horizon"]])
        )
    else:
        risks = adviser.risks(values)
    return schemas_of(adviser.model)[0](**_predicted(adviser, values[0], risks, notes), **course)


def risk(adviser: Adviser, form: Form, record: Record) -> Any:
    patient = form.read(record)
    return plain_risk(adviser, form, patient.values, list(_notes(form, patient, record)))


def consult(adviser: Adviser, form: Form, record: Record) -> Any:
    patient, fields = form.read(record), list(form.fields.values())
    advice = adviser.advise(patient.values, patient.inapplicable, unseen=patient.unseen, explain=True)
    return schemas_of(adviser.model)[1](
        **_predicted(adviser, patient.values[0], advice.risks, list(_notes(form, patient, record))),
        **_advised(adviser, advice, None if advice.test[0] == NO_TEST else fields[advice.test[0]].name),
        **_course(adviser, form, patient.values),
        assumed={
            field.name: field.decode(value)
            for field, value in zip(fields, advice.assumed[0], strict=False)
            if not np.isnan(value)
        },
        reasons=list(_reasons(form, patient.values[0], advice)),
    )


def _course(adviser: Adviser, form: Form, values: Matrix) -> Fields:
    model = adviser.model
    return vars(over_time(form.model, model.kind.horizons[-1], values)) if model.chain.curves else {}


def _predicted(adviser: Adviser, row: Vector, outputs: Matrix, notes: Sequence[Note]) -> Fields:
    kind, doubts = adviser.model.kind, [Note(HORIZON, _IN_DAYS, True) for _ in horizon_doubts(adviser.model)]
    found: Fields = {"gaps": int(np.isnan(row).sum()), "notes": [*notes, *doubts]}
    if not kind.has_classes:
        return found | {name: float(cells[0]) for name, cells in kind.columns(outputs).items()}
    names, decisions = list(map(str, kind.classes)), adviser.rule.decide(outputs)
    if kind.is_ordered:
        found |= {
            "grades": names,
            "or_higher": dict(zip(names[1:], at_least(outputs[0]).tolist(), strict=True)),
        }
    return found | {
        "risk": float(outputs[0, adviser.rule.reported(decisions)[0]]),
        "risks": dict(zip(names, outputs[0].tolist(), strict=True)),
        "decision": kind.classes[decisions[0]],
    }


def _advised(adviser: Adviser, advice: Advice, test: str | None) -> Fields:
    kind, gain = adviser.model.kind, float(advice.test_gain[0])
    if not kind.has_classes:
        return {
            "narrowing": float(advice.narrowing[0]),
            "next_test": None if test is None else NarrowingTest(test, gain),
        }
    names = list(map(str, kind.classes))
    ranges = list(zip(advice.low[0].tolist(), advice.high[0].tolist(), strict=True))
    found: Fields = {
        "range": ranges[adviser.rule.reported(advice.decisions)[0]],
        "ranges": dict(zip(names, ranges[: len(names)], strict=True)),
        "change_chance": float(advice.gain[0]),
        "next_test": None if test is None else NextTest(test, gain),
    }
    if kind.is_ordered:
        found["or_higher_ranges"] = dict(zip(names[1:], ranges[len(names) :], strict=True))
    return found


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
