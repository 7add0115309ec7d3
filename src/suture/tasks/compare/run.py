"""`suture compare`: rank imputers on hidden cells or, given an outcome, whole pipelines on held-out rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs
from suture.base.parallel import using_jobs
from suture.base.run_folders import check_run, writing_run
from suture.base.settings import Setting
from suture.estimators.choice import Plan
from suture.estimators.stages import candidates, optional_candidates
from suture.methods.catalogue import Catalogue
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.outcomes import OutcomeKind
from suture.outcomes.horizons import Horizons
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import split_names
from suture.tables.writing import write_frame
from suture.tasks.compare.amputations import amputations_for
from suture.tasks.compare.checkpoints import clear_checkpoints
from suture.tasks.compare.compared_rows import drawn_rows, measurements
from suture.tasks.compare.design import FEWEST_ROWS, Design
from suture.tasks.compare.imputers import ImputerComparison, compare_imputers
from suture.tasks.compare.page import comparison_page
from suture.tasks.compare.pipelines import PipelineComparison, compare_pipelines
from suture.validation.cohort import CohortOptions, read_cohort
from suture.validation.splits import FOLDS

CHECKPOINTS = ".unfinished-compare"
TIME_LIMIT = 600.0

_DEFAULT_IMPUTERS = "mean,knn,em"
_DEFAULT_SELECTORS = "none,t-test"
_DEFAULT_MODELS = "default,{},j48,naive-bayes"


@dataclass(frozen=True, repr=False)
class CompareResult:
    """What `compare` found.

    Attributes
    ----------
    name : str
        The table's name.
    target : str or None
        The outcome column, or None if imputers were compared.
    comparison : ImputerComparison or PipelineComparison
        Every table: ``by_rate`` and ``by_column`` for imputers, ``by_class`` and ``nested`` for pipelines.
    notices : tuple of Notice
        What was decided about the table, and what to check.
    ranking : DataFrame
        A row for each imputer or pipeline, from best to worst. One without a result has a ``reason``.
    """

    name: str
    target: str | None
    comparison: ImputerComparison | PipelineComparison
    notices: tuple[Notice, ...]

    @property
    def ranking(self) -> pd.DataFrame:
        return self.comparison.ranking

    def __repr__(self) -> str:
        return repr(self.comparison)


def compare(
    table: Any,
    target: str | None = None,
    output: PathLike | None = None,
    *,
    imputer: Any = None,
    selector: Any = None,
    cleaner: Any = None,
    model: Any = None,
    rates: Any = (),
    mechanism: Any = (),
    folds: int = FOLDS,
    repeats: int | None = None,
    rows: int | None = None,
    time_limit: float = TIME_LIMIT,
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
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> CompareResult:
    """Rank imputers on hidden cells or, given a ``target``, every pipeline of stages on the same folds.

    Parameters
    ----------
    table : path or DataFrame
        The table.
    target : str, default=None
        The outcome column. Without it, only imputers are compared.
    output : path, default=None
        A folder for the page and the CSV tables. A run that was stopped resumes if given the same folder.
    imputer, selector, cleaner, model : str, estimator or list of these, default=None
        The candidates for each stage: names such as ``"mean,knn:k=5"`` or ``"all"``, or scikit-learn
        estimators. Without a target, the default is all imputers. With one, it is ``"mean,knn,em"``,
        ``"none,t-test"``, no cleaner, and ``"default,logistic,j48,naive-bayes"``; for a number, no selector
        and ``"default,ridge"``. ``"all"`` is those that take the outcome.
    rates : float, str or list of these, default=()
        Without a target, the shares of the known cells to hide, such as 0.2 or ``"20%"``. Given neither rates
        nor a mechanism, the table's own gap patterns are hidden if it has any; else the default is 10%, 30%
        and 50%.
    mechanism : {"mcar", "mar", "mnar"} or list of these, default=()
        How cells are hidden at a rate; by default ``"mcar"``.
    folds : int, default=5
        Folds of the cross-validation.
    repeats : int, default=None
        Repeats of it: by default 1 for pipelines, and up to 5 for imputers on a small table.
    rows : int, default=None
        With a target, the most rows to draw from a long table: by default 5,000, or more if a class is rare.
    time_limit : float, default=600
        Seconds for one fit, after which its method is given up.
    event : level or list of levels, default=()
        The levels of the target that count as the event, as in `fit`.
    drop, use : str or list of str, default=()
        Columns to leave out, or the only columns to use.
    group : str, default=None
        The patient's column, whose rows stay in one fold, or "none". By default it is found.
    time : str, default=None
        The column of follow-up times or, with ``since``, of when follow-up ended.
    since : str, default=None
        The column of when it began. Between dates, the time and the horizons are in days.
    horizon : float, default=None
        The time at which the pipelines are scored; by default a round one. Of several, the last.
    competing, censored : level or list of levels, default=()
        The levels of the target that are competing events, and those that mean censoring.
    landmark : float or pair of float, default=None
        Make one row a patient from the visits up to this time, and start follow-up there. It is in the
        visits' unit, or in days for dates. A second number gives it in the unit of ``time``.
    visit : str, default=None
        The column of each visit's date, time or number. By default it is found.
    weights : str, default=None
        With a target, the column of survey weights. They weigh each fit, and every figure with its interval.
    accept_gaps : bool, default=False
        Go on even if the gaps alone give the outcome away.
    reading : ReadOptions, default=None
        How to read the table.
    seed : int, default=0
        Seeds the folds, the hidden cells and the methods.
    jobs : int, default=None
        Threads to use; by default one for each core. The results do not depend on it.

    Returns
    -------
    CompareResult
        Its ``ranking`` is the main table.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> compare(simulate_clinic(200).table, imputer="mean,em").ranking["imputer"].tolist()
    ['em', 'mean']
    """
    folder = None if output is None else Path(output)
    design = Design(folds, repeats, time_limit, seed, folder and folder / CHECKPOINTS)
    if rows is not None and rows < FEWEST_ROWS:
        raise SutureError(f"A comparison needs {FEWEST_ROWS} rows. Give a higher {Setting('rows')}.")
    options = CohortOptions(
        target or "", event, drop, use, group, time, horizon, competing, censored, accept_gaps, since
    )
    options = replace(options, landmark=landmark, visit=visit, weights=weights)
    rates, reading = split_names(rates), reading or ReadOptions()
    inputs = [table, reading.columns]
    if folder is not None:
        check_run(folder, output_names(bool(target)), inputs)
        check_outputs([folder / CHECKPOINTS / "checkpoint"], inputs)
    with using_jobs(jobs):
        if target:
            _refuse(f"ranks imputers alone. Leave out {Setting('target')}", rates=rates, mechanism=mechanism)
            _plan(imputer, selector, cleaner, model)
            cohort = read_cohort(table, options, reading)
            plan = _plan(imputer, selector, cleaner, model, cohort.outcome.kind)
            plan.check_kind(cohort.outcome.kind)
            drawn, sampling = drawn_rows(cohort.outcome, rows, seed)
            pipelines = compare_pipelines(plan, cohort, drawn, design)
            result = CompareResult(
                cohort.table.name,
                cohort.options.target,
                pipelines,
                (*cohort.landmark_notices, *cohort.notices, *sampling),
            )
        else:
            why = f"needs an outcome. Name it with {Setting('target', 'COL')}"
            _refuse(why, selector=selector, cleaner=cleaner, model=model, rows=rows)
            _refuse(why, time=time, since=since, horizon=horizon, landmark=landmark, visit=visit)
            _refuse(why, event=event, competing=competing, censored=censored, weights=weights)
            shares, methods = (
                list(map(_share, rates)),
                candidates(_given(imputer, "all"), IMPUTERS, outcome=False),
            )
            name, measured, notices = measurements(table, options, reading, seed)
            amputations = amputations_for(measured.values, shares, split_names(mechanism))
            result = CompareResult(
                name, None, compare_imputers(methods, measured, amputations, design), notices
            )
    if folder is not None:
        _write(result, folder, inputs)
        clear_checkpoints(folder / CHECKPOINTS)
    return result


def output_names(has_target: bool) -> list[str]:
    """The page, and then the tables."""
    if has_target:
        return ["pipelines.html", "pipelines.csv", "pipelines_by_class.csv", "pipelines_nested.csv"]
    return ["imputers.html", "imputers.csv", "imputers_by_rate.csv", "imputers_by_column.csv"]


def _plan(imputer: Any, selector: Any, cleaner: Any, model: Any, kind: OutcomeKind | None = None) -> Plan:
    """Nothing is saved, so "all" includes the methods that keep rows."""
    models = _DEFAULT_MODELS.format((kind or OutcomeKind).baseline.method)
    return Plan(
        optional_candidates(_given(imputer, _DEFAULT_IMPUTERS), IMPUTERS, kind=kind),
        optional_candidates(
            _given(selector, _taking(kind, _DEFAULT_SELECTORS, SELECTORS)), SELECTORS, kind=kind
        ),
        optional_candidates(cleaner, CLEANERS, kind=kind),
        candidates(_given(model, _taking(kind, models, CLASSIFIERS)), CLASSIFIERS, kind=kind),
        "hidden-cells",
    )


def _taking(kind: OutcomeKind | None, names: str, catalogue: Catalogue[Any]) -> str:
    suited = optional_candidates("all", catalogue, kind=kind)
    return ",".join(name for name in names.split(",") if name in suited)


def _given(choice: Any, default: str) -> Any:
    return default if choice is None else choice


def _refuse(why: str, **settings: Any) -> None:
    """Stop at the first of the settings that was given."""
    for name, value in settings.items():
        if value not in (None, (), []):
            raise SutureError(f"{Setting(name)} {why}.")


def _share(rate: Any) -> float:
    text = str(rate).strip()
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise SutureError(f"A rate is a share such as 0.2 or 20%, not '{text}'.") from None


def _write(result: CompareResult, folder: Path, inputs: list[Any]) -> None:
    found = result.comparison
    if isinstance(found, PipelineComparison):
        tables = [found.ranking, found.by_class, found.nested.reset_index()]
    else:
        tables = [found.ranking, found.by_rate, found.by_column]
    page, *names = output_names(result.target is not None)
    text = comparison_page(found, result.name, result.notices)
    with writing_run(folder / page, text, inputs) as stage:
        for name, table in zip(names, tables, strict=True):
            write_frame(table, stage(folder / name))
