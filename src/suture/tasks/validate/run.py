"""`suture validate`: how a saved model, or a published risk, does on another cohort."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.archive import write_archive
from suture.base.errors import SutureError, SutureWarning, counted
from suture.base.notices import Notice, merged
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import OpenQuestions, stop_for
from suture.base.run_folders import MODEL, PREDICTIONS, RESULTS, check_folder
from suture.base.settings import Setting
from suture.estimators.card import Card
from suture.estimators.learner import Learner
from suture.estimators.loading import as_learner
from suture.methods.default.equation import FittedEquation
from suture.outcomes import BLANK, Outcome
from suture.outcomes.horizon_units import unit_doubts
from suture.outcomes.horizons import Horizons, check_within, read_horizons
from suture.outcomes.rule import DEFAULT_THRESHOLD
from suture.outcomes.survival import written
from suture.outcomes.weights_column import weights_in, with_weights
from suture.reporting.report_files import writing_report
from suture.reporting.risk_tables import numbered, placed, risk_columns, with_identifiers
from suture.sampling.groups import link_rows
from suture.tables.checks.stray_cells import stray_notices, without_strays
from suture.tables.matrix.encoding import encode
from suture.tables.patients import are_patients
from suture.tables.reading.interpreting import Table
from suture.tables.settings.options import ReadOptions, several
from suture.tables.writing import write_frame
from suture.tasks.validate.mismatches import follow_up_questions, unit_questions
from suture.tasks.validate.page import validation_report
from suture.tasks.validate.reading import at_landmark, in_these_names, read_as_trained, read_outcome
from suture.tasks.validate.results_json import validation_json
from suture.tasks.validate.risk.run import validate_risk
from suture.tasks.validate.weights import NONE, weights_for
from suture.validation import recalibration
from suture.validation.cohort import CohortOptions, cohort_patients, other_columns
from suture.validation.diagnostics.disclosure import count_patients
from suture.validation.diagnostics.strata import by_stratum, subgroups_of
from suture.validation.external import ValidationResult
from suture.validation.held_out import HeldOut
from suture.validation.new_patients import NewPatients, decisions_of
from suture.validation.published.result import RiskValidation


def validate(
    model: Learner | PathLike | None = None,
    table: Any = None,
    output: PathLike | None = None,
    *,
    risk: str | None = None,
    drop: Any = (),
    recalibrate: bool = False,
    horizon: Horizons = None,
    target: str | None = None,
    event: Any = (),
    time: str | None = None,
    since: str | None = None,
    competing: Any = (),
    censored: Any = (),
    group: str | None = None,
    weights: str | None = None,
    subgroup: Any = (),
    threshold: float | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ValidationResult | RiskValidation:
    """Do what ``suture validate`` does, to a file or a DataFrame. Files are written only given an ``output``.

    The outcome is found as the model describes it; the keywords are for a table that names it otherwise.
    With ``risk`` there is no model, so they describe the outcome as they do for `fit`.

    Parameters
    ----------
    model : Classifier, Regressor or path, default=None
        A fitted model, or its file.
    table : path or DataFrame
    output : path, default=None
        The folder for the report and each row's prediction.
    risk : str, default=None
        In place of a model: a column of risks, or an equation such as ``"expit(-5 + 0.06 * age)"``. It is
        scored as it is, and gaps in its inputs are multiply imputed. With ``time`` it needs one ``horizon``.
    drop : str or list of str, default=()
        Columns that must not help to impute those gaps.
    recalibrate : bool, default=False
        Also update the model's risks, or its predictions and their intervals, to this cohort.
    horizon : float or list of float, default=None
        Any times within both follow-ups; by default those of the model that this cohort reaches.
    target, time, since : str, default=None
        This table's columns for the outcome and the follow-up time, or for its end and its start.
    event, competing, censored : level or list of levels, default=()
        This table's levels for the event, for what rules it out, and for what only ends follow-up.
    group : str, default=None
        The patient's column, or "none". By default it is found.
    weights : str, default=None
        The column of survey weights, or "none". By default the one that the model was fitted with, if the
        table has it.
    subgroup : str or list of str, default=()
        Columns within whose levels the model is also scored.
    threshold : float, default=None
        The risk from which the event is called; by default the model's own or, with ``risk``, the
        observed risk, rounded.
    reading : ReadOptions, default=None
    seed : int, default=0
    jobs : int, default=None
        How many cores to use; by default all.

    Returns
    -------
    ValidationResult or RiskValidation
        ``figures`` here, the model's ``earlier`` ones, the cohort's ``shifts``, and any ``recalibration``.
        With ``risk``: the pooled ``figures``, and the ``updates`` with their gains and equations.

    Examples
    --------
    >>> from suture import fit, simulate_clinic
    >>> model = fit(simulate_clinic(200).table, "died", repeats=1).model
    >>> bool(validate(model, simulate_clinic(300, seed=1).table).figures.loc["auc", "low"] > 0.5)
    True
    """
    _check_subject(model, table, risk, drop, recalibrate)
    inputs: list[Any] = [model, table, reading and reading.columns]
    if output is not None:
        _check_folder(Path(output), inputs, recalibrate)
    if risk is not None:
        weights = None if weights == NONE else weights
        options = CohortOptions(target or "", event, drop, (), group, time, horizon, competing, censored)
        options = replace(options, since=since, weights=weights)
        with using_jobs(jobs):
            source = model if table is None else table
            return validate_risk(source, risk, options, output, subgroup, threshold, reading, seed)
    assert model is not None
    classifier = as_learner(model, horizon)
    named = [*several(event), *several(competing), *several(censored)]
    read = read_as_trained(
        table, with_weights(reading, None if weights == NONE else weights), classifier.model_, named
    )
    given, (weights, of_weights) = weights, weights_for(classifier.model_, read, weights)
    if weights and not given:
        read = read_as_trained(table, with_weights(reading, weights), classifier.model_, named)
    state, landmarked = classifier.model_, at_landmark(classifier.model_, read, target, time, since, group)
    read = landmarked.table if landmarked else read
    frame, (kind, timing) = read.frame, in_these_names(state, read, target, time, since)
    if landmarked and timing:
        timing = timing.after(landmarked.landmark.start)
        kind = kind.in_columns(kind.target, timing.name)
    patients, described = NewPatients.by_row(read, state), (kind.target, *(timing.columns if timing else ()))
    asked = _questions(patients, described)
    try:
        outcome, of_outcome = read_outcome(read, kind, timing, reading, event, competing, censored)
    except OpenQuestions as stop:
        raise OpenQuestions([*stop.questions, *asked]) from None
    if weights in described:
        raise SutureError(f"'{weights}' is the outcome or its time, so it cannot also be the weights.")
    outcome = outcome.weighted(weights_in(read, weights, outcome.labels != BLANK))
    reached = _horizons_reached(outcome, are_given=bool(read_horizons(horizon)))
    beyond = _unreached_notices(kind.horizons[len(reached) :])
    if beyond:
        classifier, outcome = as_learner(classifier, reached), outcome.with_horizons(reached)
        state, kind = classifier.model_, outcome.kind
    # A model that was saved from Python has no card.
    saved = state.card or Card(kind, None, decisions_of(state), 0, {})
    card = replace(saved, kind=kind)
    grouping, of_rows = cohort_patients(read, group, kind.target, timing, outcome)
    if outcome.follow_up and read_horizons(horizon):
        of_rows[:0] = unit_doubts(state.kind, outcome.follow_up.longest, outcome.follow_up)
    stop_for([*of_rows, *dict.fromkeys([*asked, *of_outcome])])
    if reading and reading.where and card.cohort:
        naming = {
            "target": target,
            "event": event,
            "time": time,
            "since": since,
            "competing": competing,
            "censored": censored,
        }
        _check_unseen(
            classifier, table, reading=replace(reading, where=()), weights=given, jobs=jobs, **naming
        )
    parting = other_columns(subgroup, frame, described, "define a subgroup")
    parts = {name: subgroups_of(frame[name]) for name in parting}
    if grouping.key == card.target:
        raise SutureError(f"'{card.target}' is the outcome, so it cannot also be the group.")
    notices = (
        *beyond,
        *of_weights,
        *of_outcome,
        *of_rows,
        *(landmarked.unit_doubts() if landmarked else ()),
        *_notices(patients, (*described[1:], grouping.key, *parting)),
    )
    rows = np.flatnonzero((outcome.labels != BLANK) & ~patients.blank)
    if not outcome.known[rows].any():
        raise SutureError(f"No row of {read.name} has both a known outcome and a predictor.")
    frame = without_strays(patients.table.frame, patients.strays)
    values = encode(frame, state.inputs.schema, warn=False)
    values, carried = values[rows], state.carried(values, patients.earlier(values))[rows]
    stop_for(follow_up_questions(state, values, outcome.take(rows), timing, read.decisions.trusted))
    groups = link_rows(values, grouping.labels.iloc[rows])
    are_centres = not are_patients(frame.iloc[rows], groups)
    if (size := len(rows) if are_centres else count_patients(groups)) < FEWEST_PATIENTS:
        raise SutureError(
            f"{read.name} has {counted(size, 'patient')} to validate on, and a report needs "
            f"{FEWEST_PATIENTS}. `suture predict` gives each one's {kind.output_word}."
        )
    with using_jobs(jobs):
        cut_off = card.threshold if threshold is None else threshold
        risks, curves = replace(state, kind=kind).predict_curves(carried)
        stop_for(unit_questions(outcome.take(rows), risks, read.decisions.trusted))
        scored = outcome.take(rows).checked_for_scoring().given(values, state.inputs.schema)
        held_out = HeldOut.once(scored, risks, groups, cut_off, curves)
        held_out = replace(held_out, are_centres=are_centres)
        saved = replace(saved, weights=weights or saved.weights)
        result = ValidationResult(
            name=read.name,
            frame=frame,
            card=card,
            model=classifier,
            rows=rows,
            values=values,
            scored=held_out,
            without_outcome=int((outcome.labels == BLANK).sum()) - outcome.weightless,
            notices=notices,
            seed=seed,
            subgroups={name: by_stratum(held_out, strata[rows]) for name, strata in parts.items()},
            recalibration=None,
            flow=landmarked.flow if landmarked else None,
            weights=weights,
            weightless=outcome.weightless,
            has_threshold=threshold is not None or cut_off not in (None, DEFAULT_THRESHOLD),
        )
        if recalibrate:
            _check_new_rows(result)
            update = recalibration.recalibrate(replace(state, kind=kind), saved, carried, held_out, seed)
            result = replace(result, recalibration=update)
        if output is not None:
            _write(result, read, Path(output), inputs)
    return result


def _check_subject(model: Any, table: Any, risk: str | None, drop: Any, recalibrate: bool) -> None:
    """What is validated is a model or a risk, and each has a setting of its own."""
    instead = Setting("risk", "EXPRESSION")
    if risk is None:
        if model is None or table is None:
            raise SutureError(f"Give a saved model and a table, or a table and {instead}.")
        if several(drop):
            raise SutureError(f"A saved model has its own columns. Leave out {Setting('drop')}.")
    elif (model is None) == (table is None):
        raise SutureError(f"{instead} takes the place of a model. Give one table with it, and nothing else.")
    elif recalibrate:
        raise SutureError(
            f"A risk's report always has its updated equations. Leave out {Setting('recalibrate', True)}."
        )


def _horizons_reached(outcome: Outcome, *, are_given: bool) -> tuple[float, ...]:
    """The model's horizons within this cohort's follow-up. Those that the user gave must all be."""
    horizons, longest = outcome.kind.horizons, outcome.follow_up.longest if outcome.follow_up else 0
    check_within(horizons if are_given else horizons[:1], longest)
    return tuple(horizon for horizon in horizons if horizon <= longest)


def _unreached_notices(horizons: tuple[float, ...]) -> list[Notice]:
    times = " or ".join(map(written, horizons))
    text = f"Nobody here was followed to {times}, so the model is validated at its earlier horizons."
    return [Notice("", text, True)] if horizons else []


def _check_folder(folder: Path, inputs: list[Any], recalibrate: bool) -> None:
    check_folder(folder, "validate", inputs)
    if (folder / MODEL).exists() and not recalibrate:
        raise SutureError(
            f"{folder} holds a recalibrated model, whose report would be lost. "
            f"Choose another folder, or add {Setting('recalibrate', True)} to replace both."
        )


def _check_unseen(model: Learner, table: Any, **unselected: Any) -> None:
    """A part of the training table has statistics of its own, so only the whole can be recognised."""
    try:
        with warnings.catch_warnings(action="ignore"):
            whole = validate(model, table, **unselected)
    except SutureError:  # Training could use its table, so this is another.
        return
    if isinstance(whole, ValidationResult) and whole.repeats_training:
        raise SutureError(
            f"The model was fitted on all of {whole.name}, so any part of it would flatter the model. For "
            f"honest figures in a part, fit with {Setting('holdout', 'CONDITION')} or "
            f"{Setting('subgroup', 'COL')}."
        )


def _check_new_rows(result: ValidationResult) -> None:
    if result.repeats_training:
        raise SutureError(
            f"The model was fitted on the rows of {result.name}, so an update to them would only make it "
            f"overfit. Give a table of other patients, or leave out {Setting('recalibrate', True)}."
        )


def _questions(patients: NewPatients, others: Collection[str | None]) -> list[Notice]:
    """An equation is judged on the values as they are, so it must ask about those that would be set aside."""
    is_equation = isinstance(patients.model.chain.predictor, FittedEquation)
    vital = patients.model.inputs.schema.names if is_equation else []
    return [*patients.questions(others), *stray_notices(patients.strays, vital, patients.table.sheet)]


def _notices(patients: NewPatients, others: Collection[str | None]) -> tuple[Notice, ...]:
    """What the report may say. Those that quote a patient's cell are only warnings."""
    shifts = patients.shift_notices()
    for caution in merged(patients.cell_notices({notice.column for notice in shifts})):
        warnings.warn(caution.text, SutureWarning, stacklevel=3)
    strays = stray_notices(patients.strays, sheet=patients.table.sheet)
    return (*_unseen_levels(patients), *shifts, *strays, *patients.notices_with(others))


def _unseen_levels(patients: NewPatients) -> list[Notice]:
    names = patients.model.inputs.schema.names
    unseen = (patients.unseen & patients.table.frame[names].notna().to_numpy()).sum(axis=0).tolist()
    topic = "Levels that the model never saw count as gaps"
    return [
        Notice(
            name, f"'{name}' has {counted(count, 'cell')} unlike any in training, taken as gaps.", True, topic
        )
        for name, count in zip(names, unseen, strict=True)
        if count
    ]


def _write(result: ValidationResult, read: Table, folder: Path, inputs: list[Any]) -> None:
    with writing_report(validation_report(result), folder, inputs) as stage:
        stage(folder / RESULTS).write_text(validation_json(result), encoding="utf-8")
        write_frame(_scored_rows(result, read), stage(folder / PREDICTIONS))
        if result.recalibration is not None:
            write_archive(result.recalibration.model.model_, stage(folder / MODEL))


def _scored_rows(result: ValidationResult, read: Table) -> pd.DataFrame:
    """Each input row's outcome and its prediction before any update; blank where it was not scored."""
    each = result.scored.each_horizon
    observed = (one.outcome.kind.observed_columns(one.outcome) for one in each)
    columns = {name: cells for part in observed for name, cells in part.items()} | risk_columns(each)
    return (with_identifiers if result.flow else numbered)(read, placed(columns, result.rows, read))
