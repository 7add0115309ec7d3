"""`MultipleImputer`: several plausible tables, whose differences show what the gaps leave unknown."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from suture.base.errors import SutureError, SutureWarning, listed, unknown_name
from suture.base.notices import Notice
from suture.base.parallel import using_jobs
from suture.base.questions import OpenQuestions, heed
from suture.base.settings import Setting
from suture.mice.adjustments import Definitions, calculated, passive_column, read_passive
from suture.mice.analysis import Model, NamedLevels, read_endings, read_model, require_columns, schema_for
from suture.mice.chained.chain import SWEEPS
from suture.mice.chained.fills import Draws
from suture.mice.chained.problem import Problem
from suture.mice.chained.running import draw_imputations
from suture.mice.deltas import Shifts, with_delta
from suture.mice.imputations import Imputations
from suture.mice.layout import Layout, patients_for
from suture.mice.offsets import offset_questions
from suture.mice.schedule import absence_notices
from suture.outcomes import Levels
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import StrayCells, trusted_columns
from suture.tables.formula.expressions import require_finite
from suture.tables.formula.parsing import Formula, parse_formula
from suture.tables.matrix.containers import as_frame
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Schema
from suture.tables.patients import find_key
from suture.tables.settings.options import several
from suture.tables.sheets.cells import Sheet

FEWEST_DEFAULT_DRAWS, MOST_DRAWS, MOST_SWEEPS = 20, 1_000, 1_000


@dataclass(frozen=True)
class Prepared:
    """A frame with every passive column, and its problem for the chains."""

    frame: pd.DataFrame
    problem: Problem
    model: Model | None
    carried: dict[str, str]


@dataclass
class MultipleImputer:
    """Impute a table several times by chained equations. Include the outcome among its columns.

    The tables are for estimating effects, with `suture.pool`. They are not for validating a predictor,
    because each row's fills have seen its outcome.

    Parameters
    ----------
    draws : int, optional
        How many tables, up to 1,000. By default the percentage of incomplete rows, and at least 20.
    formula : str, optional
        The analysis to come. Give it if it has interactions, curves or a survival outcome.
    model : {"linear", "logistic", "ordinal", "poisson", "cox"}, optional
        The formula's family. By default the outcome decides.
    event : level or list of levels, optional
        The outcome's level of interest, or several that count as one.
    competing, censored : level or list of levels, optional
        With ``Surv()``, the levels that rule the event out, and those that only end follow-up.
    trust : str, list of str or True, optional
        Columns whose outlying values, or two separate clusters of values, are real; True for all.
    passive : str or list of str, optional
        Columns to calculate instead of drawing, such as ``"bmi = weight / height^2"``.
    delta : dict, optional
        Shifts of the imputed values: ``{"sbp": -5}``, or ``{"smoking": {"current": 0.7}}`` in log odds.
    sweeps : int, default=10
        How many times each chain redraws every column.
    n_jobs : int, optional
        How many cores to use; -1 for all.
    random_state : int or RandomState, optional
        The same seed gives the same tables, on any number of cores.

    Examples
    --------
    >>> from suture import simulate_clinic
    >>> tables = MultipleImputer(5, random_state=0).impute(simulate_clinic(200).table)
    >>> len(tables), int(tables[0].isna().sum().sum()), tables.long().shape
    (5, 0, (1200, 19))
    """

    draws: int | None = None
    _: KW_ONLY
    formula: str | None = None
    model: str | None = None
    event: Levels = None
    competing: Levels = None
    censored: Levels = None
    trust: Any = None
    passive: Definitions = None
    delta: Shifts = None
    sweeps: int = SWEEPS
    n_jobs: int | None = None
    random_state: Any = None

    def __post_init__(self) -> None:
        draws = FEWEST_DEFAULT_DRAWS if self.draws is None else self.draws
        for what, count, most in (("draws", draws, MOST_DRAWS), ("sweeps", self.sweeps, MOST_SWEEPS)):
            if not isinstance(count, int | np.integer) or not 1 <= count <= most:
                raise SutureError(f"The {what} must be a whole number from 1 to {most:,}, not {count!r}.")
        if self.formula is None and (
            self.model or several(self.event) + several(self.competing) + several(self.censored)
        ):
            raise SutureError("A model or an event belongs to a formula. Give the formula too.")

    # scikit-learn's protocol, without BaseEstimator, whose import would slow every `suture pool`.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, as `sklearn.base.clone` needs them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Check and change some parameters, and return this imputer."""
        for name in params.keys() - self.get_params():
            raise unknown_name("parameter", name, self.get_params())
        vars(self).update(replace(self, **params).get_params())
        return self

    def impute(
        self,
        X: Any,
        columns: Iterable[str] | None = None,
        not_applicable: Any = None,
        *,
        groups: Any = None,
        visit: str | None = None,
    ) -> Imputations:
        """Fill some columns from each other, and carry the rest through unchanged.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The table with gaps.
        columns : iterable of str, optional
            The columns to use and fill. By default all that can be modelled, except the patient's key.
        not_applicable : DataFrame of bool, optional
            With the rows of ``X``, and true where a gap must stay a gap.
        groups : str or array-like, optional
            The patient's or centre's column, a label for each row, or "none". By default they are sought.
        visit : str, optional
            The column that orders a patient's rows, "rows" if they stand in order, or "none".

        Returns
        -------
        Imputations
            A sequence of filled tables. Its ``long()`` stacks them as R's mice does.
        """
        frame = as_frame(X)
        if columns is None:
            key = find_key(frame)
            columns = [name for name in frame if name != key or frame[name].hasnans]
        heed(self.examine(frame, columns := list(columns)))
        layout = Layout.of(frame, patients_for(frame, self._parsed, groups), visit, self._parsed, columns)
        prepared = self.prepare(frame, columns, not_applicable, layout)
        heed(notices := absence_notices(frame, layout, self._parsed))
        given = X if hasattr(X, "shape") else np.asarray(X, dtype=object)
        return Imputations(given, prepared.frame, self.draw(prepared.problem), prepared.carried, (*notices,))

    @property
    def endings(self) -> NamedLevels:
        return NamedLevels(several(self.event), several(self.competing), several(self.censored))

    @property
    def _parsed(self) -> Formula | None:
        return parse_formula(self.formula) if self.formula else None

    def trusted(self, frame: pd.DataFrame) -> list[str]:
        """The user's trusted columns, the formula's levels, and its time, of which only the ranks count."""
        exempt = [*self._parsed.categorical, *self._parsed.time_columns] if self._parsed else []
        return [*trusted_columns(self.trust, frame), *exempt]

    def examine(
        self,
        frame: pd.DataFrame,
        columns: Iterable[str],
        sheet: Sheet | None = None,
        *,
        are_auxiliary: bool = False,
    ) -> list[Notice]:
        """The notices and questions on outliers in some columns, and on the formula's follow-up.

        A column that seems to mix two units stops the run, unless the ``columns`` ``are_auxiliary``.
        """
        formula = self._parsed
        analysed = formula.columns if formula else []
        used = frame[frame.columns.intersection([*columns, *analysed])]
        times = frame.columns.intersection(formula.time_columns if formula else [])
        of_time = StrayCells.find(frame[times], trusted_columns(self.trust, frame))
        found = [*StrayCells.find(used, self.trusted(frame)), *(one for one in of_time if one.between)]
        notices = [
            one.notice(sheet, stops=one.name in analysed or (one.between is not None and not are_auxiliary))
            for one in found
        ]
        if formula:
            notices += offset_questions(formula, frame, trusted_columns(self.trust, frame), sheet)
        try:
            if formula and formula.time and {*formula.outcome_columns} <= {*frame.columns}:
                read_endings(formula, frame, self.endings)
        except OpenQuestions as stop:
            notices += stop.questions
        return notices

    def prepare(
        self,
        frame: pd.DataFrame,
        columns: Iterable[str] | None = None,
        not_applicable: Any = None,
        layout: Layout | None = None,
    ) -> Prepared:
        """Check the options against a frame, and encode it."""
        if frame.empty:
            raise SutureError("The table has no rows or no columns, so there is nothing to impute.")
        formula, passive = self._parsed, read_passive(self.passive)
        frame = frame.assign(**{name: np.nan for name in passive if name not in frame.columns})
        layout = layout or Layout()
        levels = [name for name in layout.keys if not frame[name].hasnans]
        named = {*(frame.columns if columns is None else columns)} - {*levels} | {
            *passive,
            *(self.delta or ()),
        }
        named |= {name for expression in passive.values() for name in expression.columns}
        named |= set(formula.columns if formula else ())
        require_columns(frame, sorted(named))
        if formula and (counted := passive.keys() & formula.categorical):
            raise SutureError(f"{listed(counted)} is passive, and so a number. Take it out of C().")
        used = [name for name in frame.columns if name in named and name not in passive]
        trusted = self.trusted(frame)
        schema, carried = schema_for(frame[used], formula, trusted)
        if not len(schema):
            raise SutureError("No column holds numbers or levels, so there is nothing to impute from.")
        values = encode(frame, schema)
        skipped = _skipped(not_applicable, schema.names, len(frame))
        for name, expression in passive.items():
            inherited = skipped[:, np.isin(schema.names, expression.columns)].any(axis=1)
            values = np.column_stack([values, calculated(name, expression, frame[name], values, schema)])
            skipped = np.column_stack(
                [skipped, inherited | _skipped(not_applicable, [name], len(frame))[:, 0]]
            )
            schema = Schema((*schema, passive_column(name, expression)))
        problem = with_delta(
            Problem(values, schema, passive=passive, not_applicable=skipped), self.delta, frame
        )
        if formula is None:
            return Prepared(frame, layout.nest(problem), None, carried)
        model = read_model(formula, frame, values, problem.schema, self.model, self.endings)
        return Prepared(frame, layout.nest(replace(problem, analysis=model.analysis)), model, carried)

    def draw(self, problem: Problem) -> Draws:
        """Run the chains, and warn of what the user should know about them."""
        _check_follow_up(problem)
        with using_jobs(self.n_jobs):
            draws = draw_imputations(
                problem, self.draws or default_draws(problem), seed_of(self.random_state), self.sweeps
            )
        for name in problem.passive:
            require_finite(draws.fills(name), f"The passive column '{name}'")
        if draws.unsettled:
            warnings.warn(
                f"The imputations of {listed(draws.unsettled)} were still drifting after {self.sweeps} "
                f"sweeps. Run again with {Setting('sweeps', 4 * self.sweeps)}.",
                SutureWarning,
                stacklevel=3,
            )
        return draws


def default_draws(problem: Problem) -> int:
    """One draw for each percent of incomplete rows (White, Royston and Wood, Stat Med 2011;30:377)."""
    analysis, names = problem.analysis, problem.schema.names
    counted = analysis.predictors | analysis.outcome_columns if analysis else names
    incomplete = problem.gaps[:, [name in counted for name in names]].any(axis=1)
    return max(FEWEST_DEFAULT_DRAWS, math.ceil(100 * incomplete.sum() / len(problem.values)))


def _skipped(not_applicable: Any, names: list[str], rows: int) -> np.ndarray:
    if not_applicable is None:
        return np.zeros((rows, len(names)), dtype=bool)
    return pd.DataFrame(not_applicable).reindex(columns=names, fill_value=False).to_numpy(dtype=bool)


def _check_follow_up(problem: Problem) -> None:
    if problem.analysis is not None and problem.analysis.time is not None:
        for name in sorted(problem.analysis.outcome_columns):
            if np.isnan(problem.values[:, problem.schema.names.index(name)]).any():
                raise SutureError(
                    f"'{name}' has gaps, and follow-up is never imputed.",
                    Setting("where", f"{name} is not missing", effect="leaves those rows out"),
                    column=name,
                )
