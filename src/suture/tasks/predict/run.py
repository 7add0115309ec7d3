"""`suture predict`: each new patient's risk or number, how much the gaps matter, and what to measure next."""

import warnings
from collections import Counter
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import pandas as pd

from suture.base.errors import SutureError, SutureWarning
from suture.base.notices import Notice, merged
from suture.base.outputs import PathLike, check_outputs, staged_outputs
from suture.base.parallel import using_jobs
from suture.base.questions import stop_for
from suture.base.settings import Setting
from suture.estimators.learner import Learner
from suture.estimators.loading import as_learner
from suture.estimators.model import PredictionModel
from suture.outcomes.horizons import Horizons, read_horizons
from suture.tables.reading.streaming import PartNotices, Source
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.sheets.cells import Sheet
from suture.tables.sheets.limits import check_limit
from suture.tables.writing import as_sheet, check_format
from suture.tables.writing.appending import appending
from suture.tasks.predict.advice.adviser import TOLERANCE, Adviser
from suture.tasks.predict.models import adviser_for, horizon_doubts
from suture.tasks.predict.table import NONE_NEEDED, advice_table
from suture.validation.new_patients import NewPatients, decisions_of

MOST_CELLS_OF_VISITS = 50_000_000


@dataclass(frozen=True, repr=False)
class PredictResult:
    """``risks`` is the table that the command writes. ``notices`` say how the input was read, and
    ``cautions`` name its values that are unlike the training table's.

    A large file that is streamed to its output is never in memory, so then ``risks`` is None. ``rows`` counts
    the rows, and ``tests`` those for which each test is advised.
    """

    risks: pd.DataFrame | None
    rows: int
    tests: Counter[str]
    model: Learner
    threshold: float | None
    notices: tuple[Notice, ...]
    cautions: tuple[Notice, ...]

    @property
    def predictions(self) -> pd.DataFrame | None:
        """``risks``, under a name that suits a number too."""
        return self.risks


def predict(
    model: Learner | PathLike,
    table: Any,
    output: PathLike | None = None,
    *,
    horizon: Horizons = None,
    threshold: float | None = None,
    costs: Mapping[str, float] | None = None,
    tolerance: float = TOLERANCE,
    explain: bool = False,
    risk_only: bool = False,
    reading: ReadOptions | None = None,
    jobs: int | None = None,
) -> PredictResult:
    """Do what ``suture predict`` does: one row of predictions for each row of a file or a DataFrame.

    A model with a landmark takes a table of visits, and gives one row for each patient.

    Parameters
    ----------
    model : Classifier, Regressor or path
        A fitted model, or its file.
    table : path or DataFrame
    output : path, default=None
        The table to write.
    horizon : float or list of float, default=None
        Any times within the follow-up; by default the model's own. Advice is for the last.
    threshold : float, default=None
        The risk from which the event is called; by default the model's own.
    costs : mapping of str to float, default=None
        What it costs to measure each column; by default 1.
    tolerance : float, default=0.05
        No test is advised while the gaps have less than this chance of changing the decision or, for a
        number, unless it would narrow the interval by more than this share.
    explain : bool, default=False
        Add each row's main reasons.
    risk_only : bool, default=False
        Leave out all advice, which is much faster.
    reading : ReadOptions, default=None
    jobs : int, default=None
        How many cores to use; by default all.

    Returns
    -------
    PredictResult
        The table as ``risks`` or ``predictions``, with ``notices`` and ``cautions``. Each caution also warns.

    Examples
    --------
    >>> from suture import Classifier, simulate_clinic
    >>> clinic = simulate_clinic(200)
    >>> model = Classifier(random_state=0).fit(clinic.table.drop(columns="died"), clinic.table["died"])
    >>> predict(model, clinic.complete.head(1)).risks.loc[0, "next_test"]
    'none needed'
    """
    if explain and risk_only:
        raise SutureError(
            f"{Setting('risk_only', True)} leaves out the reasons that {Setting('explain', True)} asks for. "
            "Give one of them."
        )
    inputs = [model, table, reading and reading.columns]
    check_outputs([output], inputs)
    form = None if output is None else check_format(output)
    classifier = as_learner(model, horizon)
    adviser = adviser_for(classifier, threshold, costs, tolerance)
    source = _open(table, reading, output, adviser.model)
    sample = NewPatients.of(source.sample, adviser.model)
    stop_for(sample.questions())
    shifts = sample.shift_notices()  # A sorted file's chunks have medians of their own.
    work = _Predictor(adviser, form, risk_only, explain, source.is_streamed, {one.column for one in shifts})
    with using_jobs(jobs):
        whole = _predict(source, work, output, sample, inputs)
    doubts = horizon_doubts(adviser.model) if read_horizons(horizon) else []
    cautions = tuple(merged([*doubts, *shifts, *whole.cautions]))
    for caution in cautions:
        warnings.warn(caution.text, SutureWarning, stacklevel=2)
    rows, threshold = sample.table.rows_in_file, adviser.rule.threshold
    return PredictResult(whole.risks, rows, whole.tests, classifier, threshold, whole.notices, cautions)


def _open(table: Any, reading: ReadOptions | None, output: PathLike | None, model: PredictionModel) -> Source:
    """A patient's visits may lie anywhere in a file, so one whose visits the model uses is read whole."""
    source = Source.open(table, reading, [] if output is None else [output], decisions_of(model))
    sample, order = source.sample, model.card.visit_order if model.card else None
    are_ordered = order and set(order.columns) <= set(sample.frame)
    if not (
        source.is_streamed and (are_ordered or (model.landmark and model.landmark.are_visits(sample.frame)))
    ):
        return source
    cells, advice = sample.rows_in_file * sample.frame.shape[1], "Split it into files of whole patients."
    check_limit(cells, MOST_CELLS_OF_VISITS, f"{sample.name} is a table of visits with {{}} cells", advice)
    return Source.open(table, reading, [], decisions_of(model))


@dataclass(frozen=True)
class _Part:
    risks: pd.DataFrame | None
    sheet: Sheet | None
    tests: Counter[str]
    notices: tuple[Notice, ...]
    cautions: tuple[Notice, ...]


@dataclass(frozen=True)
class _Predictor:
    """Predicts for one part of a table, and makes its sheet in the output's ``form``."""

    adviser: Adviser
    form: str | None
    risk_only: bool
    explain: bool
    is_streamed: bool
    shifted: set[str]

    def __call__(self, table: Table) -> _Part:
        patients = NewPatients.of(table, self.adviser.model)
        risks = advice_table(self.adviser, patients, risk_only=self.risk_only, explain=self.explain)
        tests = {} if self.risk_only else risks["next_test"].value_counts().drop(NONE_NEEDED, errors="ignore")
        return _Part(
            None if self.is_streamed else risks,
            as_sheet(risks, table) if self.form else None,
            Counter({name: int(count) for name, count in tests.items()}),
            patients.notices,
            (*patients.cell_notices(self.shifted), *patients.row_notices()),
        )


def _predict(
    source: Source, work: _Predictor, output: PathLike | None, sample: NewPatients, inputs: list[Any]
) -> _Part:
    """Predict and write every part, and add up what they say."""
    notices, cautions, tests = PartNotices(), PartNotices(), Counter[str]()
    latest: list[_Part] = []
    with (
        staged_outputs(inputs) as stage,
        nullcontext() if output is None else appending(stage(output)) as writer,
    ):

        def take(part: _Part) -> None:
            if writer and part.sheet:
                writer.add(part.sheet)
            notices.add(part.notices)
            cautions.add(part.cautions)
            tests.update(part.tests)
            latest[:] = [part]

        source.run(work, take, "Predicting")
    return _Part(latest[0].risks, None, tests, source.notices(notices, sample.notices), tuple(cautions))
