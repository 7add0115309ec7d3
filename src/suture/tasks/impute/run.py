"""`suture impute`: fill a table's gaps, and say how good the fills are."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from suture.base.errors import SutureError, counted
from suture.base.notices import Notice
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.base.parallel import using_jobs
from suture.base.questions import stop_for, without_notices
from suture.estimators.imputer import Imputer
from suture.tables.checks.screening import key_columns, notices_for, patients_of, value_notices
from suture.tables.column_inference.decisions import Decisions
from suture.tables.column_inference.roles import role_notices
from suture.tables.patients import Patients
from suture.tables.patients.clocks import UNORDERED
from suture.tables.reading.regrouping import by_patient
from suture.tables.reading.streaming import PartNotices, Source
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.names import columns_named
from suture.tables.writing import check_format
from suture.tables.writing.appending import appending
from suture.tasks.impute.chunk_filler import ChunkFiller, FilledPart, Sampled
from suture.validation.diagnostics.not_applicable import bounded_sample, find_rules, not_applicable_advice


@dataclass(frozen=True, repr=False)
class ImputeResult:
    """What `suture.impute` returns.

    Attributes
    ----------
    filled, mask : DataFrame or None
        The filled table, and True for each cell that was filled. None for a large file that was streamed.
    errors : DataFrame
        For each column that was filled, its ``gaps``, the estimated ``error`` and the ``mean_fill_error``.
        They take several more fits, so they are estimated when first asked for.
    unfilled : dict of str to (int, str)
        How many gaps remain in each column, and why.
    imputer : Imputer
        The fitted imputer.
    notices : tuple of Notice
        What was decided or doubted about the table.
    """

    filled: pd.DataFrame | None
    mask: pd.DataFrame | None
    unfilled: dict[str, tuple[int, str]]
    imputer: Imputer
    notices: tuple[Notice, ...]
    _estimate_errors: Callable[[], pd.DataFrame]

    @cached_property
    def errors(self) -> pd.DataFrame:
        return self._estimate_errors()

    def __repr__(self) -> str:
        return self.errors.to_string()


def impute(
    table: Any,
    output: PathLike | None = None,
    *,
    imputer: Any = "default",
    mask: PathLike | None = None,
    drop: Any = (),
    group: str | None = None,
    visit: str | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> ImputeResult:
    """Do what ``suture impute`` does, to a file or a DataFrame.

    Parameters
    ----------
    table : path or DataFrame
        The table with gaps.
    output : path, optional
        Where to write the filled table.
    imputer : str, method or list of them, default="default"
        A method from `list_methods`; several, or "all", to choose among.
    mask : path, optional
        Where to write a table with 1 for each filled cell.
    drop : str or list of str, default=()
        Columns to leave as they are, neither filled nor used.
    group : str, optional
        The patient's column, or "none" to fill each row from itself. By default it is found.
    visit : str, optional
        Where patients have several rows, the column with each visit's date, time or number, if none is plain.
        ``"rows"`` says that each patient's rows stand earliest first, and ``"none"`` that they have no order.
    reading : ReadOptions, optional
        How to read the table.
    seed : int, default=0
        The same seed gives the same result, on any number of cores.
    jobs : int, optional
        How many cores to use; -1 for all.

    Returns
    -------
    ImputeResult
        The ``filled`` table, and the estimated ``errors`` of its fills.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> int(impute(simulate_clinic(100).table).filled.isna().sum().sum())
    0
    """
    paths = {name: path for name, path in (("filled", output), ("mask", mask)) if path is not None}
    inputs = [table, reading.columns if reading else None]
    check_outputs(paths.values(), inputs)
    forms = {name: check_format(path) for name, path in paths.items()}
    source = Source.open(
        table, reading, list(paths.values()) if output is not None else [], whole_patients=True
    )
    sample, frame = source.sample, source.sample.frame
    dropped = columns_named(drop, frame.columns)
    decisions = sample.decisions.leaving_out(dict.fromkeys(dropped, "dropped"))
    if not decisions.predictors:
        raise SutureError(f"{sample.name} has no column of measurements to fill. `suture profile` says why.")
    # A cell that could not be read is kept as typed, so it matters only in a column with real gaps.
    gappy = [
        name for name in decisions.predictors if frame[name].isna().sum() > np.sum(sample.unread.get(name, 0))
    ]
    of_values = list(value_notices(sample, decisions.predictors))
    patients = patients_of(sample, group)
    stop_for([*notices_for(sample, gappy, patients.key), *patients.notices, *of_values])
    trusted = sorted({*decisions.trusted} & {*decisions.predictors})
    fitted = Imputer(imputer, visit=visit, trust=trusted, n_jobs=jobs, random_state=seed)
    with without_notices():
        groups = _fit(fitted, sample, patients, group, decisions.predictors, dropped)
    model = fitted.model_
    filler = ChunkFiller(model, forms, Sampled.of(sample, model) if source.is_streamed else None)
    with using_jobs(jobs):
        whole = _fill(source, filler, paths, inputs)

    counts, reasons = whole.counts, decisions.carried | fitted.carried_
    missed = counts.loc[counts["missed"] > 0, "missed"].to_dict()
    reasons |= dict.fromkeys(missed, "the sample holds too little of it")
    unfilled = {
        name: (int(gaps), reasons.get(name, "not applicable"))
        for name, gaps in counts["left"].items()
        if gaps
    }
    filled = counts.index[counts["filled"] > 0]
    read = _with_missed(whole.notices, missed, sample.decisions)
    notices = (
        *(replace(one, is_open=False) for one in read if not (group and one.code == "patient-key")),
        *of_values,
        *(model.filling.relations.notices(model.inputs.schema, filled) if model.filling else ()),
        *(model.visits.notices(filled) if model.visits else ()),
        *_not_applicable_notices(sample, filled, seed),
    )
    errors = partial(_errors, copy(fitted), frame, groups, counts["filled"])
    return ImputeResult(whole.frame, whole.marks, unfilled, fitted, notices, errors)


def _fit(
    imputer: Imputer,
    sample: Table,
    patients: Patients,
    group: str | None,
    predictors: list[str],
    dropped: list[str],
) -> Any:
    """Fit it, with the columns that put any visits in series, and return the groups that it was given."""
    frame, used = sample.frame.drop(columns=dropped), predictors
    groups: Any = patients.labels
    if patients.key in frame and patients.repeats and (imputer.visit or patients.have_visits(frame)):
        visits = patients.visits(sample.frame if imputer.visit else frame, imputer.visit)
        imputer.set_params(later_visits=True, visit=UNORDERED if visits.questions else imputer.visit)
        needed = {*predictors, *key_columns(sample, group), *(visits.clock.columns if visits.clock else ())}
        used, groups = [name for name in sample.frame if name in needed], group or patients.key
    imputer.fit(sample.frame[used], groups=groups)
    return groups


def _fill(source: Source, filler: ChunkFiller, paths: dict[str, PathLike], inputs: list[Any]) -> FilledPart:
    """Fill and write every part, and add up what they say."""
    notices, parts = PartNotices(), list[FilledPart]()
    with staged_outputs(inputs) as stage, ExitStack() as files:
        staged = {name: stage(path) for name, path in paths.items()}
        writers = {name: files.enter_context(appending(path)) for name, path in staged.items()}
        if source.is_streamed and filler.forms.get("filled") == "parquet":
            writers["filled"].take_types_from(filler.sheet(source.sample, source.sample.frame))

        def take(part: FilledPart) -> None:
            for name, writer in writers.items():
                writer.add(part.sheets[name], part.marks if name == "filled" else None)
            notices.add(part.notices)
            counts = part.counts + parts.pop().counts if parts else part.counts
            parts.append(replace(part, sheets={}, counts=counts))

        ready = []
        if source.is_streamed and filler.model.visits:
            key, folder = filler.model.visits.keys[0], staged["filled"].parent
            regrouped = by_patient(source, key, filler.model.inputs.names, filler.fill, folder)
            ready.append(files.enter_context(regrouped))
        source.run(filler, take, "Filling", *ready)
    return replace(parts[0], notices=source.notices(notices, source.sample.notices))


def _errors(imputer: Imputer, frame: pd.DataFrame, groups: Any, filled: pd.Series) -> pd.DataFrame:
    """A row for each column that was filled. One without a gap in the sample has no estimate."""
    kinds = {column.name: column.kind for column in imputer.model_.inputs.schema if filled[column.name]}
    with without_notices():
        errors = imputer.estimate_errors(frame, groups).reindex(list(kinds))
    tested = errors["cells_tested"].fillna(0).astype(int)
    return errors.assign(kind=list(kinds.values()), gaps=filled[errors.index], cells_tested=tested)


def _with_missed(notices: tuple[Notice, ...], missed: dict[str, int], decisions: Decisions) -> list[Notice]:
    """Correct what was said of the columns that are empty or constant only in the sample."""
    untrue = {notice for name in missed for notice in role_notices(decisions[name])}
    topic = "Too rarely recorded or varied for the sample, so neither used nor filled"
    corrected = [notice for notice in notices if notice not in untrue]
    for name, count in missed.items():
        text = (
            f"'{name}' has {counted(count, 'value')} unlike any in the sample, where it does not vary. "
            "It is kept as typed, and neither used nor filled."
        )
        corrected.append(Notice(name, text, True, topic))
    return corrected


def _not_applicable_notices(table: Table, filled: pd.Index, seed: int) -> Iterator[Notice]:
    """Name the filled gaps that another column determines."""
    sample = bounded_sample(table.frame[table.decisions.predictors], seed)
    for name, rule in find_rules(sample).items() if len(filled) else ():
        if name in filled and not table.decisions[name].not_applicable:
            text = f"{not_applicable_advice(name, rule)} Here they were filled."
            topic = "Filled, though their gaps probably do not apply (`suture profile` gives the settings)"
            yield Notice(name, text, True, topic)
