"""`suture fit`: validate a predictor, fit it on all rows, and write it with its report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from suture.analysis.evaluation import DEFAULT_MODEL, Evaluation, evaluate
from suture.analysis.findings.cohort import summarise
from suture.analysis.findings.strata import by_stratum, leave_sites_out, levels_of, subgroups_of
from suture.analysis.fit_result import FitResult
from suture.analysis.trial import FOLDS
from suture.base.errors import SutureError
from suture.base.outputs import PathLike, check_outputs
from suture.engines.archive import write_archive
from suture.estimators.adapters import seeded_clone
from suture.estimators.card import Card
from suture.estimators.classifier import Classifier
from suture.methods.classifiers.equation import Equation
from suture.reporting.report import report
from suture.reporting.results_json import results_json
from suture.sampling.parallel import using_jobs
from suture.tables.conditions import columns_in, rows_meeting
from suture.tables.encoding import encode, plain
from suture.tables.formats.names import as_spelled, name_key
from suture.tables.formula.parsing import respelled
from suture.tables.options import ReadOptions
from suture.tables.writing import write_frame
from suture.workflows.cohort import Cohort, CohortOptions, columns_named, read_cohort
from suture.workflows.report_files import writing_report
from suture.workflows.risk_tables import risk_columns, with_identifiers

OUTPUTS = ("model.suture", "report.html", "results.json", "predictions.csv")


def fit(
    table: Any,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    model: Classifier | None = None,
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
    **cohort_options: Any,
) -> FitResult:
    """Do what ``suture fit`` does, to a file or a DataFrame. Files are written only given an ``output``.

    The keywords are the command's flags; ``model`` holds the stages, and ``reading`` the reader's flags.

    >>> from suture import simulate_clinic
    >>> fit(simulate_clinic(200).table, "died", drop="bmi", repeats=1).card.event
    ('yes',)
    """
    model, options = Classifier() if model is None else model, CohortOptions(target or "", **cohort_options)
    if formula is not None:
        model, options = _with_equation(Equation(formula, shrink), model, options)
    elif not target or not shrink:
        raise SutureError(
            "--no-shrink needs a --formula." if target else "Name the outcome column: --target COL."
        )
    model = seeded_clone(model, seed)
    model.plan()
    inputs: list[Any] = [table, reading and reading.columns]
    if output is not None:
        check_outputs([Path(output, name) for name in OUTPUTS], inputs)
    with using_jobs(jobs):
        cohort = read_cohort(table, options, reading, partial(_splitting_columns, holdout, site))
        held = None if holdout is None else rows_meeting(holdout, cohort.table.frame)
        site = site and as_spelled(site, cohort.table.frame.columns)
        sites = _sites(cohort, site)
        if formula is not None:
            model.set_params(estimator=Equation(respelled(formula, cohort.table.frame.columns), shrink))
            _check_terms(model.estimator, cohort)
        subgroups = {name: subgroups_of(cells) for name, cells in _parting(cohort, subgroup).items()}
        evaluation = evaluate(
            model, cohort.predictors, cohort.outcome, cohort.groups,
            threshold=threshold, folds=folds, repeats=repeats, holdout=held,
            against=_rival_columns(cohort, against), random_state=seed,
            rivals={DEFAULT_MODEL: Classifier()} if formula else None,
        )  # fmt: skip
        trial = evaluation.trial
        model.fit(cohort.predictors.iloc[trial.rows], trial.outcome, trial.groups)
        card = _card(cohort, evaluation, model)
        model.model_ = replace(model.model_, card=card)
        result = FitResult(
            cohort.table.name, cohort.table.frame, card, model, evaluation, cohort.notices, holdout, seed,
            suspects={name: sign.value for name, sign in cohort.leaks.suspects.items()},
        )  # fmt: skip
        result = _within_strata(result, cohort, subgroups, site, sites)
        if output is not None:
            _write(result, cohort, Path(output), inputs)
    return result


def _with_equation(
    equation: Equation, model: Classifier, options: CohortOptions
) -> tuple[Classifier, CohortOptions]:
    """A formula names the outcome, the predictors and the model."""
    if options.target and name_key(options.target) != name_key(equation.outcome):
        raise SutureError(
            f"--target and --formula name different outcomes: '{options.target}' and '{equation.outcome}'."
        )
    if options.use or any([model.imputer, model.selector, model.cleaner, model.estimator != "default"]):
        raise SutureError("A formula is the whole model. Leave out --use and the flags that choose methods.")
    return clone(model).set_params(estimator=equation), replace(
        options, target=equation.outcome, use=equation.predictors
    )


def _check_terms(equation: Equation, cohort: Cohort) -> None:
    for name in equation.predictors:
        if name not in cohort.decisions.predictors:
            said = [notice.text for notice in cohort.notices if notice.column == name]
            why = said[0] if said else f"It is left out: {cohort.decisions.carried[name]}."
            raise SutureError(f"The formula uses '{name}', which cannot be a predictor. {why}")


def _splitting_columns(holdout: str | None, site: str | None, columns: pd.Index) -> dict[str, str]:
    """These cannot predict: training never sees the values that they have in the test rows."""
    reasons = dict.fromkeys(() if holdout is None else columns_in(holdout, columns), "sets the holdout")
    return reasons | dict.fromkeys(columns_named(site, columns), "names the site")


def _rival_columns(cohort: Cohort, against: Any) -> pd.DataFrame | None:
    names = columns_named(against, cohort.table.frame.columns)
    if {cohort.options.target, cohort.options.time} & set(names):
        raise SutureError(
            "The outcome and its time cannot be the score to compare with. Name another column."
        )
    return cohort.table.frame[names] if names else None


def _parting(cohort: Cohort, columns: Any) -> pd.DataFrame:
    """The columns that part the rows into subgroups or sites."""
    names = columns_named(columns, cohort.table.frame.columns)
    if {cohort.options.target, cohort.options.time} & set(names):
        raise SutureError("The outcome and its time cannot define a subgroup or a site. Name another column.")
    return cohort.table.frame[names]


def _sites(cohort: Cohort, column: str | None) -> pd.Categorical | None:
    """Each row's site."""
    if column is None:
        return None
    if list(_parting(cohort, column)) != [column] or cohort.table.frame[column].nunique() < 2:
        raise SutureError(f"--site needs one column that names two sites or more, and '{column}' is not one.")
    return levels_of(cohort.table.frame[column])


def _within_strata(
    result: FitResult, cohort: Cohort, subgroups: dict[str, pd.Categorical], site: str | None, sites: Any
) -> FitResult:
    trial, scored = result.evaluation.trial, result.evaluation.scored
    tables = {name: by_stratum(scored, parts[trial.rows[trial.tested]]) for name, parts in subgroups.items()}
    if sites is not None:
        sites = leave_sites_out(
            result.model, cohort.predictors, trial, sites[trial.rows], scored.threshold, result.seed
        )
    return replace(result, subgroups=tables, site=site, sites=sites)


def _card(cohort: Cohort, evaluation: Evaluation, model: Classifier) -> Card:
    options, outcome, schema = cohort.options, evaluation.trial.outcome, model.model_.inputs.schema
    values = encode(cohort.predictors.iloc[evaluation.trial.rows], schema, warn=False)
    return Card(
        target=options.target,
        event=outcome.event_levels,
        threshold=evaluation.scored.threshold,
        decisions=cohort.decisions,
        rows=len(outcome),
        figures={name: tuple(row) for name, row in evaluation.figures.iterrows()},
        time=options.time,
        horizon=options.horizon,
        competing=outcome.follow_up.competing if outcome.follow_up else (),
        levels=tuple(map(plain, cohort.table.frame[options.target].dropna().unique())),
        cohort=summarise(values, schema, outcome),
    )


def _write(result: FitResult, cohort: Cohort, folder: Path, inputs: list[Any]) -> None:
    with writing_report(report(result), folder, inputs) as stage:
        write_archive(result.model.model_, stage(folder / "model.suture"))
        write_frame(_held_out_risks(result, cohort), stage(folder / "predictions.csv"))
        stage(folder / "results.json").write_text(results_json(result), encoding="utf-8")


def _held_out_risks(result: FitResult, cohort: Cohort) -> pd.DataFrame:
    """Each input row's outcome, fold and held-out risk, for each repeat; blank where it was not tested."""
    trial, scored, rows = result.evaluation.trial, result.evaluation.scored, len(result.frame)
    outcome = cohort.outcome
    classes = pd.Series(outcome.classes, dtype=object).reindex(outcome.labels).to_numpy()
    columns: dict[str, Any] = {"row": np.arange(1, rows + 1), "outcome": classes}
    if outcome.event is not None:
        columns["event"] = pd.Series(outcome.labels == outcome.event, dtype="Int64").mask(~outcome.known)
    for repeat, risks in enumerate(scored.risks):
        prefix = f"repeat{repeat + 1}_" if repeat else ""
        tested = {f"{prefix}fold": pd.array(scored.folds[repeat] + 1, dtype="Int64")}
        tested |= risk_columns(risks, outcome.classes, outcome.event, f"{prefix}risk")
        if outcome.follow_up is not None:
            tested[f"{prefix}weight"] = scored.weights[repeat]
        columns |= dict(pd.DataFrame(tested, index=trial.rows[trial.tested]).reindex(range(rows)).items())
    return with_identifiers(cohort.table, columns)
