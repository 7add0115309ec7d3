"""`suture fit`: validate a predictor, fit it on all rows, and write it with its report."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone, is_regressor

from suture.base.archive import write_archive
from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.outputs import PathLike
from suture.base.parallel import using_jobs
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.questions import without_notices
from suture.base.run_folders import MODEL, PREDICTIONS, RESULTS, check_folder
from suture.base.settings import Setting
from suture.estimators.adapters import seeded_clone
from suture.estimators.base import UNUSED
from suture.estimators.card import Card
from suture.estimators.classifier import Classifier
from suture.estimators.landmark import Landmark
from suture.estimators.learner import Learner
from suture.estimators.loading import learner_for
from suture.estimators.regressor import Regressor
from suture.methods.default.equation import Equation
from suture.outcomes.continuous import Continuous
from suture.outcomes.horizons import Horizons
from suture.reporting.report_files import writing_report
from suture.reporting.risk_tables import numbered, placed, risk_columns, with_identifiers
from suture.tables.checks.screening import trusting
from suture.tables.column_inference.decisions import ColumnDecision, Decisions
from suture.tables.formula.conditions import columns_in, rows_meeting
from suture.tables.formula.parsing import respelled
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.top_coding import TOO_RARE, patient_counts
from suture.tables.reading.interpreting import read_table
from suture.tables.reading.spans import holds_dates
from suture.tables.settings.options import ReadOptions, several
from suture.tables.sheets.names import find_column, name_key
from suture.tables.writing import write_frame
from suture.tasks.fit.page import development_report
from suture.tasks.fit.results_json import results_json
from suture.validation.cohort import Cohort, CohortOptions, other_columns, read_cohort
from suture.validation.diagnostics.cohort import summarise
from suture.validation.diagnostics.points import rivals_of, split_by_items
from suture.validation.diagnostics.strata import by_stratum, leave_sites_out, levels_of, subgroups_of
from suture.validation.evaluation import DEFAULT_MODEL, Evaluation, evaluate
from suture.validation.fit_result import FitResult
from suture.validation.held_out import as_saved
from suture.validation.history import History
from suture.validation.splits import FOLDS
from suture.validation.typed_cells import as_fractions


def fit(
    table: Any,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    event: Any = (),
    drop: Any = (),
    use: Any = (),
    group: str | None = None,
    time: str | None = None,
    since: str | None = None,
    horizon: Horizons = None,
    competing: Any = (),
    censored: Any = (),
    landmark: Any = None,
    visit: str | None = None,
    weights: str | None = None,
    accept_gaps: bool = False,
    model: Any = None,
    formula: str | None = None,
    shrink: bool = True,
    threshold: float | None = None,
    folds: int = FOLDS,
    repeats: int | None = None,
    holdout: str | None = None,
    against: Any = (),
    subgroup: Any = (),
    site: str | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> FitResult:
    """Do what ``suture fit`` does, to a file or a DataFrame. Files are written only given an ``output``.

    Parameters
    ----------
    table : path or DataFrame
    target : str, default=None
        The outcome's column. A ``formula`` names it instead.
    output : path, default=None
        The folder for the model, its report and the held-out predictions.
    event : level or list of levels, default=()
        The outcome of interest, or several that count as one.
    drop, use : str or list of str, default=()
        Columns that must not predict, or the only ones that may.
    group : str, default=None
        The patient's column, or "none". By default it is found.
    time : str, default=None
        The column of follow-up times or, with ``since``, of when follow-up ended.
    since : str, default=None
        The column of when it began. Between dates, the time and the horizons are in days.
    horizon : float or list of float, default=None
        The times by which the risk is reported; by default, round ones. Decisions are made at the last.
    competing, censored : level or list of levels, default=()
        The levels that rule the event out, and those that only end follow-up.
    landmark : float or pair of float, default=None
        Make one row a patient from the visits up to this time, and start follow-up there. It is in the
        visits' unit, or in days for dates. A second number gives it in the unit of ``time``.
    visit : str, default=None
        The column of each visit's date, time or number. By default it is found. Without a landmark, a row's
        gaps are filled from the patient's earlier visits: "rows" says that these stand earliest first,
        and "none" that no row may see another.
    weights : str, default=None
        The column of survey weights. They weigh the fit, and every figure with its interval. Only their
        ratios matter, and a row with 0 is left out.
    accept_gaps : bool, default=False
        Go on although the gaps alone nearly give the outcome away.
    model : str, Classifier, Regressor or scikit-learn estimator, default=None
        A method's name, or a `Classifier` or `Regressor` that holds every stage. One that predicts only
        numbers takes the outcome as a number, however few its values.
    formula : str, default=None
        A prespecified model, such as ``"died ~ age + log(crp)"``: logistic, proportional odds or linear, as
        suits the outcome. With ``time``, or as ``"Surv(years, died) ~ age"``, it is a Cox model.
    shrink : bool, default=True
        Shrink the formula's coefficients.
    threshold : float, default=None
        The risk from which the event is called; by default 0.5.
    folds : int, default=5
    repeats : int, default=None
        By default up to five, on small tables.
    holdout : str, default=None
        A condition for the rows to test on, in place of folds.
    against : str or list of str, default=()
        An existing score, or a smaller model's columns, to compare with.
    subgroup : str or list of str, default=()
        Columns within whose levels the model is also scored.
    site : str, default=None
        Also test on each site, after fitting on the others.
    reading : ReadOptions, default=None
    seed : int, default=0
    jobs : int, default=None
        How many cores to use; by default all.

    Returns
    -------
    FitResult
        The fitted ``model``, its ``evaluation``, and the ``notices``.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> fit(simulate_clinic(200).table, "died", drop="bmi", repeats=1).card.event
    ('yes',)
    """
    options = CohortOptions(
        target or "", event, drop, use, group, time, horizon, competing, censored, accept_gaps, since
    )
    options = replace(options, landmark=landmark, visit=visit, weights=weights)
    model = (
        model if isinstance(model, Learner) else Classifier(estimator="default" if model is None else model)
    )
    if formula is not None:
        model, options = _with_equation(Equation(formula, shrink), model, options)
    elif not target:
        raise SutureError(f"Name the outcome column: {Setting('target', 'COL')}.")
    elif not shrink:
        raise SutureError(f"{Setting('shrink', False)} needs a {Setting('formula')}.")
    model = seeded_clone(model, seed)
    model.plan()
    inputs: list[Any] = [table, reading and reading.columns]
    if output is not None:
        check_folder(Path(output), "fit", inputs)
    with using_jobs(jobs), without_notices():
        reading = trusting(reading, model.trust)
        reading = _with_number_target(table, reading, options) if _predicts_only_numbers(model) else reading
        aside, vital = partial(_splitting_columns, holdout, site), isinstance(model.estimator, Equation)
        cohort = read_cohort(table, options, reading, aside, vital=vital)
        frame = cohort.table.frame.assign(**cohort.screened)
        modelled = [*cohort.predictors, *[cohort.options.target] * (cohort.outcome.numbers is not None)]
        model.set_params(trust=[name for name in cohort.decisions.trusted if name in modelled])
        held = None if holdout is None else rows_meeting(holdout, frame)
        outcome = cohort.outcome if held is None else cohort.outcome.scorable_in(held)
        if isinstance(model, Regressor) and outcome.kind.has_classes:
            raise SutureError(
                f"A Regressor predicts a number, not {outcome.kind.describe()}. Give a Classifier."
            )
        model = learner_for(outcome.kind, model)
        cohort = replace(cohort, outcome=model.learnable(outcome))
        sites = None if site is None else _sites(cohort, site)
        if formula is not None:
            model.set_params(estimator=Equation(respelled(formula, frame.columns), shrink))
            _check_terms(model.estimator, cohort)
        parting = _columns(cohort, subgroup, "define a subgroup")
        subgroups = {name: subgroups_of(cells) for name, cells in parting.items()}
        scores = _columns(cohort, against, "be the score to compare with")
        history = History.of(cohort)
        evaluation = evaluate(
            model,
            history.predictors,
            cohort.outcome,
            cohort.groups,
            threshold=threshold,
            folds=folds,
            repeats=repeats,
            holdout=held,
            against=None if scores.empty else as_fractions(cohort.table, scores),
            random_state=seed,
            rivals={DEFAULT_MODEL: "default"} if formula else rivals_of(model),
            refit=True,
        )
        model, (evaluation, by_items) = evaluation.final, split_by_items(evaluation, model)
        card = _card(cohort, evaluation, model)
        if model.model_.carrying:
            alone = as_saved(evaluation.alone.figures()) if evaluation.alone else None
            card = replace(card, visit_order=history.order, alone=alone)
        model.model_ = replace(model.model_, card=card)
        result = FitResult(
            name=cohort.table.name,
            frame=frame,
            card=card,
            is_threshold_chosen=threshold is not None,
            model=model,
            evaluation=evaluation,
            notices=(*cohort.notices, *history.notices, *_rarity_notices(model)),
            holdout=holdout,
            seed=seed,
            suspects={name: sign.value for name, sign in cohort.leaks.suspects.items()},
            flow=cohort.landmarked.flow if cohort.landmarked else None,
            weightless=cohort.outcome.weightless,
            by_items=by_items,
        )
        result = _within_strata(result, history.predictors, subgroups, sites)
        if output is not None:
            _write(result, cohort, Path(output), inputs)
    return result


def _with_equation(
    equation: Equation, model: Learner, options: CohortOptions
) -> tuple[Learner, CohortOptions]:
    """A formula names the outcome, the predictors and the model."""
    for keyword, what, named in (("target", "outcomes", equation.outcome), ("time", "times", equation.time)):
        if (given := getattr(options, keyword)) and named and name_key(given) != name_key(named):
            raise SutureError(
                f"{Setting(keyword)} and {Setting('formula')} name different {what}: '{given}' and '{named}'."
            )
    if equation.event and several(options.event):
        raise SutureError(f"The formula names the event already. Leave out {Setting('event')}.")
    if options.use or any([model.imputer, model.selector, model.cleaner, model.estimator != "default"]):
        raise SutureError(
            f"A formula is the whole model. Leave out {Setting('use')} and any choice of methods."
        )
    return clone(model).set_params(estimator=equation), replace(
        options,
        target=equation.outcome,
        time=equation.time or options.time,
        event=equation.event or options.event,
        use=equation.predictors,
    )


def _predicts_only_numbers(model: Learner) -> bool:
    estimator, methods = model.estimator, model.plan().classifiers.values()
    return (
        isinstance(model, Regressor)
        or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator))
        or any(method.kinds == (Continuous.name,) for method in methods)
    )


def _with_number_target(table: Any, reading: ReadOptions, options: CohortOptions) -> ReadOptions:
    """A target of numbers is read as a number, unless it was said to be something else."""
    declared = {name_key(name) for name in (*reading.ordered, *reading.categories)}
    if name_key(options.target) in declared or options.time or several(options.event):
        return reading
    frame = read_table(table, reading).frame
    cells = frame[find_column(options.target, frame.columns)].dropna().astype(object)
    is_text = pd.to_numeric(cells, "coerce").isna().any()
    return reading if is_text else replace(reading, numbers=(*reading.numbers, options.target))


def _check_terms(equation: Equation, cohort: Cohort) -> None:
    for name in equation.predictors:
        if name not in cohort.decisions.predictors:
            said = [notice.text for notice in cohort.notices if notice.column == name]
            why = said[0] if said else f"It is left out: {cohort.decisions.carried[name]}."
            raise SutureError(f"The formula uses '{name}', which cannot be a predictor. {why}")


def _splitting_columns(holdout: str | None, site: str | None, columns: pd.Index) -> dict[str, str]:
    """These cannot predict: training never sees the values that they have in the test rows."""
    reasons = dict.fromkeys(() if holdout is None else columns_in(holdout, columns), "sets the holdout")
    return reasons | ({} if site is None else {find_column(site, columns): "names the site"})


def _columns(cohort: Cohort, given: Any, job: str) -> pd.DataFrame:
    frame, options = cohort.table.frame, cohort.options
    start = options.since if options.since and holds_dates(cohort.table, options.since) else None
    return frame[other_columns(given, frame, (options.target, options.time, start), job)]


def _sites(cohort: Cohort, column: str) -> pd.Series:
    cells = _columns(cohort, column, "define a site").squeeze("columns")
    if cells.nunique() < 2:
        raise SutureError(
            f"{Setting('site')} needs one column that names two sites or more, and '{column}' is not one."
        )
    return cells


def _within_strata(
    result: FitResult, predictors: pd.DataFrame, subgroups: dict[str, pd.Categorical], sites: pd.Series | None
) -> FitResult:
    splits, held_out = result.evaluation.trial, result.evaluation.scored
    tables = {
        name: by_stratum(held_out, parts[splits.rows[splits.tested]]) for name, parts in subgroups.items()
    }
    if sites is None:
        return replace(result, subgroups=tables)
    by_site = leave_sites_out(
        result.model,
        predictors,
        splits,
        levels_of(sites)[splits.rows],
        held_out.threshold,
        result.seed,
    )
    return replace(result, subgroups=tables, site=sites.name, sites=by_site)


def _rarity_notices(model: Learner) -> Iterator[Notice]:
    for name, reason in model.carried_.items():
        if reason == TOO_RARE:
            text = f"'{name}' {TOO_RARE}, whom a model would give away, so it is not modelled."
            yield Notice(name, text, topic=f"Not modelled, since each {TOO_RARE}")
    for column in model.model_.inputs.schema:
        if column.withheld and not column.strays:
            text = f"'{column.name}' has {counted(len(column.withheld), 'rare level')}, taken as unknown."
            yield Notice(column.name, text, topic="Levels of under five patients are taken as unknown")


def _shareable(cohort: Cohort, model: Learner, evaluation: Evaluation) -> Decisions:
    """The decisions without the levels that the model lacks, or in other columns that few patients have."""
    splits, modelled = evaluation.trial, {column.name: column for column in model.model_.inputs.schema}

    def pruned(column: ColumnDecision) -> ColumnDecision:
        if not column.levels or column.name == cohort.options.target:
            return column
        if own := modelled.get(column.name):
            common = {str(level) for level in (*own.levels, *own.pooled)}
        else:
            codes, levels = pd.factorize(cohort.table.frame[column.name].iloc[splits.rows])
            common = set(compress(levels, patient_counts(codes, splits.patients) >= FEWEST_PATIENTS))
        levels, order = (tuple(filter(common.__contains__, each)) for each in (column.levels, column.order))
        return replace(column, levels=levels, order=order)

    decisions = cohort.decisions.leaving_out(model.carried_)
    return replace(decisions, columns=tuple(map(pruned, decisions)))


def _card(cohort: Cohort, evaluation: Evaluation, model: Learner) -> Card:
    outcome, schema, options = evaluation.trial.outcome, model.model_.inputs.schema, cohort.options
    values = encode(cohort.predictors.iloc[evaluation.trial.rows], schema, warn=False)
    return Card(
        kind=outcome.kind,
        threshold=evaluation.scored.threshold,
        decisions=_shareable(cohort, model, evaluation),
        rows=len(outcome),
        figures=as_saved(evaluation.figures),
        span=(options.since, options.time) if options.since and options.time else (),
        by_horizon=evaluation.scored.saved_figures(),
        cohort=summarise(values, schema, outcome, evaluation.trial.patients),
        landmark=_landmark(cohort, model),
        weights=options.weights,
    )


def _landmark(cohort: Cohort, model: Learner) -> Landmark | None:
    """The cohort's landmark, without the trends that the model did not choose."""
    if cohort.landmarked is None:
        return None
    landmark, reasons = cohort.landmarked.landmark, model.carried_
    trends = {name: trend for name, trend in landmark.trends.items() if reasons.get(trend) != UNUSED}
    return replace(landmark, trends=trends)


def _write(result: FitResult, cohort: Cohort, folder: Path, inputs: list[Any]) -> None:
    with writing_report(development_report(result), folder, inputs) as stage:
        write_archive(result.model.model_, stage(folder / MODEL))
        write_frame(_held_out_risks(result, cohort), stage(folder / PREDICTIONS))
        stage(folder / RESULTS).write_text(results_json(result), encoding="utf-8")


def _held_out_risks(result: FitResult, cohort: Cohort) -> pd.DataFrame:
    """Each input row's outcome, fold and held-out risk, for each repeat; blank where it was not tested."""
    splits, each = result.evaluation.trial, result.evaluation.scored.each_horizon
    outcomes = [*map(cohort.outcome.at, cohort.outcome.kind.horizons[: len(each) - 1]), cohort.outcome]
    columns = {name: cells for one in outcomes for name, cells in one.kind.observed_columns(one).items()}
    for repeat, folds in enumerate(each[0].folds):
        prefix = f"repeat{repeat + 1}_" if repeat else ""
        tested = {f"{prefix}fold": pd.array(folds + 1, dtype="Int64")} | risk_columns(each, repeat, prefix)
        columns |= placed(tested, splits.rows[splits.tested], cohort.table)
    return (with_identifiers if cohort.landmarked else numbered)(cohort.table, columns)
