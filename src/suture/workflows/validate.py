"""`suture validate`: how a saved model does on another cohort."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.analysis import recalibration
from suture.analysis.external import ValidationResult, outcome_like
from suture.analysis.findings.strata import by_stratum, subgroups_of
from suture.analysis.scoring import Scored
from suture.base.errors import SutureError, SutureWarning, counted, listed
from suture.base.outputs import PathLike
from suture.engines.archive import write_archive
from suture.estimators.card import Card
from suture.estimators.classifier import Classifier, ClassifierModel
from suture.reporting.report import report
from suture.reporting.results_json import validation_json
from suture.sampling.groups import link_rows
from suture.sampling.parallel import using_jobs
from suture.tables.decisions import Notice, merged
from suture.tables.formats.names import as_spelled, find_column
from suture.tables.options import ReadOptions
from suture.tables.outcome import BLANK, Outcome
from suture.tables.reading import Table, read_table
from suture.tables.writing import write_frame
from suture.workflows.cohort import other_columns
from suture.workflows.folders import MODEL, PREDICTIONS, RESULTS, check_folder
from suture.workflows.models import as_classifier
from suture.workflows.naming import levels_named
from suture.workflows.patients import Patients
from suture.workflows.report_files import writing_report
from suture.workflows.risk_tables import numbered, outcome_columns, placed, risk_columns


def validate(
    model: Classifier | PathLike,
    table: Any,
    output: PathLike | None = None,
    *,
    recalibrate: bool = False,
    target: str | None = None,
    event: Any = (),
    time: str | None = None,
    competing: Any = (),
    group: str | None = None,
    subgroup: Any = (),
    threshold: float | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ValidationResult:
    """Do what ``suture validate`` does, to a file or a DataFrame. Files are written only given an ``output``.

    The outcome is found as the model describes it; the keywords are for a table that names it otherwise.

    >>> from suture import fit, simulate_clinic
    >>> model = fit(simulate_clinic(200).table, "died", repeats=1).model
    >>> bool(validate(model, simulate_clinic(300, seed=1).table).figures.loc["auc", "low"] > 0.5)
    True
    """
    inputs: list[Any] = [model, table, reading and reading.columns]
    if output is not None:
        _check_folder(Path(output), inputs, recalibrate)
    classifier = as_classifier(model)
    read = read_table(table, reading or ReadOptions(), classifier.decisions_)
    state, frame = classifier.model_, read.frame
    saved = state.card or _plain_card(state, read, target)
    card = _in_these_names(saved, read, target, time)
    outcome = _read_outcome(read, card, event, competing)
    if reading and reading.where and card.cohort:
        naming = {"target": target, "event": event, "time": time, "competing": competing}
        _check_unseen(classifier, table, reading=replace(reading, where=()), jobs=jobs, **naming)
    parting = other_columns(subgroup, frame, (card.target, card.time), "define a subgroup")
    parts = {name: subgroups_of(frame[name]) for name in parting}
    patients = Patients.of(read, state)
    group = _group_column(read, card, group)
    notices = _notices(patients, (card.target, card.time, group, *parting))
    rows = np.flatnonzero((outcome.labels != BLANK) & ~patients.blank)
    if not outcome.known[rows].any():
        raise SutureError(f"No row of {read.name} has both a known outcome and a predictor.")
    values = patients.values[rows]
    groups = link_rows(values, frame[group].to_numpy(dtype=object)[rows] if group else None)
    with using_jobs(jobs):
        cut_off = card.threshold if threshold is None else threshold
        scored = Scored.once(outcome.take(rows), state.predict(values), groups, cut_off)
        result = ValidationResult(
            name=read.name,
            frame=frame,
            card=card,
            model=classifier,
            rows=rows,
            values=values,
            scored=scored,
            without_outcome=int((outcome.labels == BLANK).sum()),
            notices=notices,
            seed=seed,
            subgroups={name: by_stratum(scored, strata[rows]) for name, strata in parts.items()},
            recalibration=recalibration.recalibrate(state, saved, values, scored, seed)
            if recalibrate
            else None,
        )
        if output is not None:
            _write(result, read, Path(output), inputs)
    return result


def _check_folder(folder: Path, inputs: list[Any], recalibrate: bool) -> None:
    check_folder(folder, "validate", inputs)
    if (folder / MODEL).exists() and not recalibrate:
        raise SutureError(
            f"{folder} holds a recalibrated model, whose report would be lost. "
            "Choose another folder, or add --recalibrate to replace both."
        )


def _check_unseen(model: Classifier, table: Any, **unselected: Any) -> None:
    """A part of the training table has statistics of its own, so only the whole can be recognised."""
    try:
        with warnings.catch_warnings(action="ignore"):
            whole = validate(model, table, **unselected)
    except SutureError:  # Training could use its table, so this is another.
        return
    if whole.repeats_training:
        raise SutureError(
            f"The model was fitted on all of {whole.name}, so any part of it would flatter the model. For "
            "honest figures in a part, give `suture fit` --holdout CONDITION or --subgroup COL."
        )


def _group_column(read: Table, card: Card, given: str | None) -> str | None:
    group = find_column(given, read.frame.columns) if given else read.decisions.group
    if group == card.target:
        raise SutureError(f"'{group}' is the outcome, so it cannot also be the group.")
    return group


def _plain_card(state: ClassifierModel, read: Table, target: str | None) -> Card:
    """A model that was saved from Python knows its classes, and nothing else of its table."""
    if target is None:
        raise SutureError("This model does not record its outcome column. Name it: --target COL.")
    event = () if state.event is None else (state.classes[state.event],)
    return Card(
        as_spelled(target, read.frame.columns), event, None, read.decisions, 0, {}, levels=state.classes
    )


def _in_these_names(card: Card, read: Table, target: str | None, time: str | None) -> Card:
    if time is not None and card.horizon is None:
        raise SutureError("This model has no horizon, so it needs no time column. Leave out --time.")
    target, time = (name and as_spelled(name, read.frame.columns) for name in (target, time))
    card = replace(card, target=target or card.target, time=time or card.time)
    for name, flag in ((card.target, "--target"), (card.time, "--time")):
        if name is not None and name not in read.frame.columns:
            raise SutureError(
                f"{read.name} has no column '{name}', which validation needs. Name the right one with "
                f"{flag}; there are {listed(read.frame.columns, 12)}."
            )
    return card


def _read_outcome(read: Table, card: Card, event: Any, competing: Any) -> Outcome:
    cells = read.frame[card.target]
    time = card.time and read.frame[card.time]
    try:
        return outcome_like(card, cells, time, levels_named(event, cells), levels_named(competing, cells))
    except SutureError as error:
        raise SutureError(f"{read.name}, column '{card.target}': {error}") from error


def _notices(patients: Patients, others: Collection[str | None]) -> tuple[Notice, ...]:
    """What the report may say. Those that quote a patient's cell are only warnings."""
    shifts = patients.shift_notices()
    for caution in merged(patients.cell_notices({notice.column for notice in shifts})):
        warnings.warn(caution.text, SutureWarning, stacklevel=3)
    return (*_unseen_levels(patients), *shifts, *patients.notices_with(others))


def _unseen_levels(patients: Patients) -> list[Notice]:
    names, unseen = patients.model.inputs.schema.names, patients.unseen.sum(axis=0).tolist()
    topic = "Levels that the model never saw count as gaps"
    return [
        Notice(name, f"'{name}' has {counted(count, 'cell')} with a new level, taken as gaps.", True, topic)
        for name, count in zip(names, unseen, strict=True)
        if count
    ]


def _write(result: ValidationResult, read: Table, folder: Path, inputs: list[Any]) -> None:
    with writing_report(report(result), folder, inputs) as stage:
        stage(folder / RESULTS).write_text(validation_json(result), encoding="utf-8")
        write_frame(_scored_rows(result, read), stage(folder / PREDICTIONS))
        if result.recalibration is not None:
            write_archive(result.recalibration.model.model_, stage(folder / MODEL))


def _scored_rows(result: ValidationResult, read: Table) -> pd.DataFrame:
    """Each input row's outcome and its risk before any update; blank where it was not scored."""
    scored, outcome = result.scored, result.scored.outcome
    columns = outcome_columns(outcome) | risk_columns(scored.risks[0], outcome.classes, outcome.event)
    columns |= {"weight": scored.weights[0]} if outcome.follow_up else {}
    return numbered(read, placed(columns, result.rows, read))
