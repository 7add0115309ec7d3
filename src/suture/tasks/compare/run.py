"""`suture compare`: rank imputers on hidden cells or, given an outcome, whole pipelines on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import SutureError
from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs
from suture.base.parallel import using_jobs
from suture.base.questions import stop_for
from suture.base.run_folders import check_run, writing_run
from suture.base.settings import Setting
from suture.estimators.choice import Plan
from suture.estimators.stages import candidates, optional_candidates
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import Training
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.outcomes import BLANK, Outcome
from suture.sampling.folds import sample_rows
from suture.sampling.groups import link_rows
from suture.tables.checks.screening import notices_for, patients_of, value_notices
from suture.tables.matrix.encoding import encode, infer_schema
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import columns_named, split_names
from suture.tables.writing import write_frame
from suture.tasks.compare.amputations import amputations_for
from suture.tasks.compare.checkpoints import clear_checkpoints
from suture.tasks.compare.imputers import ImputerComparison, compare_imputers
from suture.tasks.compare.page import comparison_page
from suture.tasks.compare.pipelines import PipelineComparison, compare_pipelines
from suture.validation.cohort import CohortOptions, read_cohort
from suture.validation.splits import FOLDS, Splits

CHECKPOINTS = ".unfinished-compare"
TIME_LIMIT = 600.0

_DEFAULT_IMPUTERS = "mean,knn,em"
_DEFAULT_SELECTORS = "none,t-test"
_DEFAULT_MODELS = "default,logistic,j48,naive-bayes"
_FEWEST_ROWS = 10
_ROWS_WORTH_REPEATING = 1_000
_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS = 5_000, 200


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
    drop: Sequence[str] = (),
    use: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    horizon: float | None = None,
    competing: Any = (),
    censored: Any = (),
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
    target : str, optional
        The outcome column. Without it, only imputers are compared.
    output : path, optional
        A folder for the page and the CSV tables. A run that was stopped resumes if given the same folder.
    imputer, selector, cleaner, model : str, estimator or list of these, optional
        The candidates for each stage: names such as ``"mean,knn:k=5"`` or ``"all"``, or scikit-learn
        estimators. Without a target, the default is all imputers. With one, it is ``"mean,knn,em"``,
        ``"none,t-test"``, no cleaner, and ``"default,logistic,j48,naive-bayes"``.
    rates : float, str or list of these, default ()
        Without a target, the shares of the known cells to hide, such as 0.2 or ``"20%"``. Given neither rates
        nor a mechanism, the table's own gap patterns are hidden if it has any; else the default is 10%, 30%
        and 50%.
    mechanism : {"mcar", "mar", "mnar"} or list of these, default ()
        How cells are hidden at a rate; by default ``"mcar"``.
    folds : int, default 5
        Folds of the cross-validation.
    repeats : int, optional
        Repeats of it: by default 1 for pipelines, and up to 5 for imputers on a small table.
    rows : int, optional
        With a target, the most rows to draw from a long table: by default 5,000, or more if a class is rare.
    time_limit : float, default 600
        Seconds for one fit, after which its method is given up.
    event : level or list of levels, default ()
        The levels of the target that count as the event, as in `fit`.
    drop, use : list of str, default ()
        Columns to leave out, or the only columns to use.
    group : str, optional
        A column, such as a patient's key, whose rows stay in one fold.
    time : str, optional
        The column of follow-up times.
    horizon : float, optional
        The time by which the event is predicted.
    competing, censored : level or list of levels, default ()
        The levels of the target that are competing events, and those that mean censoring.
    accept_gaps : bool, default False
        Go on even if the gaps alone give the outcome away.
    reading : ReadOptions, optional
        How to read the table.
    seed : int, default 0
        Seeds the folds, the hidden cells and the methods.
    jobs : int, optional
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
    if folds < 2 or (repeats is not None and repeats < 1) or not time_limit > 0:
        raise SutureError("A comparison needs at least 2 folds, 1 repeat and a time limit above 0.")
    if rows is not None and rows < _FEWEST_ROWS:
        raise SutureError(f"A comparison needs {_FEWEST_ROWS} rows. Give a higher {Setting('rows')}.")
    options = CohortOptions(
        target or "",
        event=event,
        drop=drop,
        use=use,
        group=group,
        time=time,
        horizon=horizon,
        competing=competing,
        censored=censored,
        accept_gaps=accept_gaps,
    )
    rates, reading = split_names(rates), reading or ReadOptions()
    folder = None if output is None else Path(output)
    inputs = [table, reading.columns]
    if folder is not None:
        check_run(folder, output_names(bool(target)), inputs)
        check_outputs([folder / CHECKPOINTS / "checkpoint"], inputs)
    design = _Design(
        table, options, reading, folds, repeats, time_limit, seed, folder and folder / CHECKPOINTS
    )
    with using_jobs(jobs):
        if target:
            _refuse(f"ranks imputers alone. Leave out {Setting('target')}", rates=rates, mechanism=mechanism)
            result = design.pipelines(_plan(imputer, selector, cleaner, model), rows)
        else:
            why = f"needs an outcome. Name it with {Setting('target', 'COL')}"
            _refuse(why, selector=selector, cleaner=cleaner, model=model, rows=rows)
            _refuse(why, event=event, time=time, horizon=horizon, competing=competing, censored=censored)
            result = design.imputers(imputer, [_share(rate) for rate in rates], split_names(mechanism))
    if folder is not None:
        _write(result, folder, inputs)
        clear_checkpoints(folder / CHECKPOINTS)
    return result


def output_names(has_target: bool) -> list[str]:
    """The page, and then the tables."""
    if has_target:
        return ["pipelines.html", "pipelines.csv", "pipelines_by_class.csv", "pipelines_nested.csv"]
    return ["imputers.html", "imputers.csv", "imputers_by_rate.csv", "imputers_by_column.csv"]


@dataclass(frozen=True)
class _Design:
    """The settings that both kinds of comparison share."""

    source: Any
    options: CohortOptions
    reading: ReadOptions
    folds: int
    repeats: int | None
    time_limit: float
    seed: int
    checkpoints: Path | None

    def pipelines(self, plan: Plan, most: int | None) -> CompareResult:
        cohort = read_cohort(self.source, self.options, self.reading)
        rows, notices = _drawn_rows(cohort.outcome, most, self.seed)
        frame, outcome = cohort.screened.iloc[rows], cohort.outcome.take(rows)
        groups = cohort.groups.iloc[rows]
        splits = Splits.of(
            frame, outcome, groups, folds=self.folds, repeats=self.repeats or 1, seed=self.seed
        )
        found = compare_pipelines(
            plan, frame, splits, seed=self.seed, time_limit=self.time_limit, checkpoints=self.checkpoints
        )
        return CompareResult(cohort.table.name, cohort.options.target, found, (*notices, *cohort.notices))

    def imputers(self, given: Any, rates: list[float], mechanisms: list[str]) -> CompareResult:
        methods = candidates(_given(given, "all"), IMPUTERS, outcome=False)
        name, table, notices = self._measurements()
        amputations = amputations_for(table.values, rates, mechanisms)
        repeats = self.repeats or int(np.clip(_ROWS_WORTH_REPEATING // len(table), 1, 5))
        found = compare_imputers(
            methods,
            table,
            amputations,
            folds=self.folds,
            repeats=repeats,
            time_limit=self.time_limit,
            checkpoints=self.checkpoints,
        )
        return CompareResult(name, None, found, notices)

    def _measurements(self) -> tuple[str, Training, tuple[Notice, ...]]:
        """The table's name, its rows that hold any value in the columns to fill, and how those were read."""
        read = read_table(self.source, self.reading)
        frame, grouping = read.frame, patients_of(read, self.options.group)
        dropped = columns_named(self.options.drop, frame.columns)
        unused = [*dropped, grouping.key]
        wanted = columns_named(self.options.use, frame.columns) or read.decisions.predictors
        used = [name for name in frame if name in wanted and name not in unused]
        notices = [*notices_for(read, used, grouping.key), *value_notices(read, used)]
        stop_for(notices)
        schema = infer_schema(frame[used], read.decisions.trusted)[0]
        if not len(schema):
            raise SutureError(
                f"{read.name} has no column of measurements to fill. `suture profile` says why."
            )
        values = encode(frame, schema)
        rows = ~np.isnan(values).all(axis=1)
        if rows.sum() < _FEWEST_ROWS:
            raise SutureError(
                f"A comparison needs {_FEWEST_ROWS} rows with values; {read.name} has {rows.sum()}."
            )
        groups = link_rows(values[rows], grouping.labels[rows])
        said = tuple(notice for notice in notices if notice.column not in dropped)
        return read.name, Training.of(values[rows], schema, self.seed, groups=groups), said


def _drawn_rows(outcome: Outcome, most: int | None, seed: int) -> tuple[Indices, list[Notice]]:
    """The rows to compare pipelines on, and a notice if they are a sample. A rare class enlarges it."""
    rarest = min(filter(None, outcome.counts.values()), default=1)
    labelled = np.flatnonzero(outcome.labels != BLANK)
    most = most or max(_ENOUGH_ROWS, _ENOUGH_OF_A_CLASS * len(labelled) // rarest)
    if len(labelled) <= most:
        return np.arange(len(outcome)), []
    text = (
        f"The pipelines were compared on {most:,} rows drawn at random from {len(labelled):,}; "
        f"{Setting('rows')} sets how many. On all the rows the figures may be better, most of all a flexible "
        "model's."
    )
    return labelled[sample_rows(len(labelled), most, np.random.default_rng(seed))], [Notice("", text, True)]


def _plan(imputer: Any, selector: Any, cleaner: Any, model: Any) -> Plan:
    """Nothing is saved, so "all" includes the methods that keep rows."""
    return Plan(
        optional_candidates(_given(imputer, _DEFAULT_IMPUTERS), IMPUTERS),
        optional_candidates(_given(selector, _DEFAULT_SELECTORS), SELECTORS),
        optional_candidates(cleaner, CLEANERS),
        candidates(_given(model, _DEFAULT_MODELS), CLASSIFIERS),
        "hidden-cells",
    )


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
