"""How a model will do on new patients: everything is fitted again inside each fold."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from suture.base.errors import SutureError, unknown_name
from suture.base.parallel import using_jobs
from suture.estimators.earlier_visits import marked, split_earlier
from suture.estimators.learner import Learner
from suture.estimators.learning import find_patients
from suture.estimators.loading import learner_for
from suture.estimators.records import without_weightless
from suture.outcomes import Levels, Outcome
from suture.outcomes.case_weights import case_weights_of
from suture.sampling.seeds import seed_of
from suture.tables.checks.stray_cells import StrayCells, stray_notices, without_strays
from suture.tables.matrix.containers import as_frame
from suture.validation.cross_validation import FoldResult, cross_validate
from suture.validation.held_out import HeldOut, checked_threshold, of_both_classes
from suture.validation.scores import as_risks, possible_risks
from suture.validation.side_by_side import SideBySide
from suture.validation.splits import FOLDS, Splits

DEFAULT_MODEL = "the default model on the same columns"


@dataclass(frozen=True)
class Comparator:
    """Another model to validate on the same folds, on its own ``columns`` if it has any.

    It is compared on the rows where some of those columns are known, so a score is not blamed for its gaps.
    Without a ``model`` its one column holds the event's risks. ``note`` says how a score is used.
    """

    model: Any
    columns: pd.DataFrame | None = None
    note: str = ""


@dataclass(frozen=True, repr=False)
class Evaluation(SideBySide):
    """Validated figures. ``figures`` is the main table, and ``differences`` holds it against each rival.

    ``scored`` has the held-out risks, ``models`` the first repeat's fitted models, and ``chosen`` counts how
    often each method won its stage. Each of ``rivals`` is a pair: this model and the rival, on the same rows.
    ``final`` is the model fitted on all rows, if ``refit`` asked for it. Where gaps were filled from earlier
    visits, ``alone`` has the risks of the same rows without those. ``notes`` says, of a rival that is a
    score, whether it was used as it is or recalibrated.
    """

    trial: Splits
    scored: HeldOut
    rivals: Mapping[str, tuple[HeldOut, HeldOut]]
    models: tuple[Any, ...]
    chosen: Mapping[str, Mapping[str, int]]
    final: Any = None
    alone: HeldOut | None = None
    notes: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def figures(self) -> pd.DataFrame:
        """A row a figure: ``value``, and the ``low`` and ``high`` ends of its 95 % interval."""
        return self.scored.figures()

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The same figures for the penalised regression that suits the outcome."""
        return self.rivals[self.baseline_name][1].figures()

    @property
    def baseline_name(self) -> str:
        return self.scored.outcome.kind.baseline.name

    @cached_property
    def by_horizon(self) -> pd.DataFrame:
        """Under follow-up, the figures at each horizon."""
        return self.scored.by_horizon()

    @cached_property
    def differences(self) -> dict[str, pd.DataFrame]:
        """For each rival, this model's figures less the rival's, with paired intervals."""
        return {name: ours.differences(theirs) for name, (ours, theirs) in self.rivals.items()}

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class against the rest."""
        names = ["auc", "sensitivity", "specificity", "precision", "f_measure"]
        if not (kind := self.scored.outcome.kind).has_classes:
            raise SutureError(f"The model predicts {kind.describe()}, which has no classes.")
        classes = kind.classes
        return pd.concat(
            {name: self.scored.figures(names, at) for at, name in enumerate(classes)}, names=["class"]
        )

    def _shown(self) -> dict[str, pd.DataFrame]:
        return {"model": self.figures} | (
            {name: self.baseline} if (name := self.baseline_name) in self.rivals else {}
        )


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    event: Levels = None,
    sample_weight: Any = None,
    threshold: float | None = None,
    folds: int = FOLDS,
    repeats: int | None = None,
    holdout: Any = None,
    against: Any = None,
    rivals: Mapping[str, Any] | None = None,
    baseline: bool = True,
    refit: bool = False,
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Evaluation:
    """Cross-validate ``model``, beside a penalised regression on the same folds.

    Parameters
    ----------
    model : str, Classifier, Regressor or scikit-learn estimator
        A method's name, any regressor, or any classifier or pipeline with ``predict_proba``.
    X : array or DataFrame of shape (n_rows, n_columns)
    y : array-like of shape (n_rows,), or Outcome
        Rows without an outcome are counted and left out.
    groups : array-like of shape (n_rows,) or str, default=None
        Rows with the same label, such as one patient's visits, stay in one fold. So do copied records. By
        default a patient's rows are told by a key in ``X``, or by the values that they share.
    event : level or list of levels, default=None
        The level, or levels, whose risk is reported.
    sample_weight : array-like of shape (n_rows,), default=None
        How much of the population each row stands for. It weighs the fits, and every figure and interval.
    threshold : float, default=None
        The risk from which the event is called; by default 0.5.
    folds : int, default=5
    repeats : int, default=None
        By default up to five, on small tables.
    holdout : array-like of bool, default=None
        True for the rows to test on, in place of folds.
    against : str, list of str or DataFrame, default=None
        Columns of ``X``, or a table of them: an existing score or a smaller model to compare with. One
        column within 0 to 1 that is named as a risk is used as it is. Any other is recalibrated.
    rivals : mapping of str to model, default=None
        More models to validate on the same columns and folds.
    baseline : bool, default=True
        Validate a penalised regression too: logistic, proportional odds, ridge or Cox, as suits the outcome.
    refit : bool, default=False
        Also fit the model on all rows, beside the folds, and keep it as ``final``.
    n_jobs : int, default=None
        How many cores to use; by default all.
    random_state : int, default=0

    Returns
    -------
    Evaluation
        ``figures`` and ``baseline`` with 95 % intervals, paired ``differences``, and ``by_class``.

    Examples
    --------
    >>> from suture import Classifier, simulate_clinic
    >>> table = simulate_clinic(300).table
    >>> result = evaluate(Classifier(), table.drop(columns="died"), table["died"], repeats=1)
    >>> bool(result.figures.loc["auc", "low"] > 0.5)
    True
    """
    wants_number = hasattr(model, "__sklearn_tags__") and is_regressor(model) and not isinstance(y, Outcome)
    frame, outcome = (
        as_frame(X),
        Outcome.of(y, event=event, continuous=wants_number or None, weights=sample_weight),
    )
    model = model if isinstance(model, Learner) else learner_for(outcome.kind, model)
    outcome = model.learnable(outcome) if isinstance(model, Learner) else outcome
    threshold, plain = checked_threshold(threshold, outcome), outcome.kind.baseline
    seed, is_own = seed_of(random_state), isinstance(model, Learner)
    own = split_earlier(frame)[0]
    trusted, vital = (
        (model.trusted(own, outcome), model.vital_columns(frame)) if is_own else ([*own, outcome.name], [])
    )
    weighed = without_weightless(own, outcome, groups)
    strays = [*StrayCells.find(weighed[0], trusted), *outcome.strays(trusted)]
    grouping = find_patients(*weighed, stray_notices(strays, [*vital, outcome.name]))
    patients = np.full(len(own), None, dtype=object)
    patients[case_weights_of(outcome) > 0] = grouping.labels
    usable = frame.drop(columns=[grouping.key]) if grouping.key else frame
    splits = Splits.of(
        split_earlier(usable)[0],
        outcome,
        patients,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        seed=seed,
    )
    others = {plain.name: plain.method} if baseline else {}
    comparators = {
        name: Comparator(learner_for(outcome.kind, other))
        for name, other in {**others, **(rivals or {})}.items()
    }
    if against is not None:
        comparators |= score_comparator(frame, against, outcome)
    with using_jobs(n_jobs or getattr(model, "n_jobs", None)):
        return evaluate_on_splits(
            model, usable if is_own else frame, splits, comparators, threshold, seed, refit=refit
        )


def score_comparator(frame: pd.DataFrame, against: Any, outcome: Outcome) -> dict[str, Comparator]:
    """A column of risks as it is, or else a regression on some columns. In doubt, both."""
    against = [against] if isinstance(against, str) else against
    if isinstance(against, list | tuple):
        if absent := [name for name in against if name not in frame.columns]:
            raise unknown_name("column", absent[0], frame.columns)
        against = frame[list(against)]
    columns = as_frame(against.to_frame() if isinstance(against, pd.Series) else against)
    if len(columns) != len(frame):
        raise SutureError(f"The columns to compare with have {len(columns):,} rows, not {len(frame):,}.")
    name, kind, (risks, note) = " + ".join(columns.columns), outcome.kind, as_risks(columns, outcome)
    if risks is not None:
        return {name: Comparator(None, pd.DataFrame({name: risks}), note)}
    fitted = Comparator(learner_for(kind, kind.baseline.method), columns, note)
    if (risks := possible_risks(columns, outcome)) is None:
        return {name: fitted}
    note = f"'{name}' may or may not be a risk, so it is compared both as it is and recalibrated."
    return {
        name: Comparator(None, pd.DataFrame({name: risks}), note),
        f"{name}, recalibrated": replace(fitted, note=""),
    }


def evaluate_on_splits(
    model: Any,
    frame: pd.DataFrame,
    splits: Splits,
    rivals: Mapping[str, Comparator],
    threshold: float | None,
    seed: int,
    *,
    refit: bool = False,
) -> Evaluation:
    """Fit the model and each comparator on every fold of ``splits``, and score them on its test rows."""
    comparators = [Comparator(model), *rivals.values()]
    tables = [(frame if one.columns is None else one.columns).iloc[splits.rows] for one in comparators]
    # No fold learns from a stray value, so none may be judged on one either.
    trusted = model.trusted(frame, splits.outcome) if isinstance(model, Learner) else []
    trusted = [*trusted, *marked(frame)]  # Earlier values were screened as today's.
    screened = [
        without_strays(table, StrayCells.find(table, trusted)) if isinstance(one.model, Learner) else table
        for one, table in zip(comparators, tables, strict=True)
    ]
    if isinstance(model, Learner):
        model.plan()
    elif splits.outcome.kind.has_classes and not hasattr(model, "predict_proba"):
        raise SutureError(f"{model!r} gives no risks. Wrap it: suture.Classifier(estimator=...).")

    fitted = [at for at, one in enumerate(comparators) if one.model is not None]
    results, final = cross_validate(
        [comparators[at].model for at in fitted],
        [screened[at] for at in fitted],
        splits,
        seed,
        tables[0] if refit else None,
    )
    folds_of = dict(zip(fitted, results, strict=True))
    ours, *theirs = (
        _scored(splits, folds_of.get(at) or _as_given(table, splits), threshold)
        for at, table in enumerate(tables)
    )
    known = [table.notna().any(axis="columns").to_numpy()[splits.tested] for table in tables[1:]]
    pairs = {
        name: (ours, comparator) if rows.all() else (ours.take(rows), comparator.take(rows))
        for name, comparator, rows in zip(rivals, theirs, known, strict=True)
    }
    choices = [fold.chosen for fold in results[0]]
    counts = {stage: dict(Counter(one[stage] for one in choices).most_common()) for stage in choices[0]}
    models = tuple(fold.model for fold in results[0] if fold.model is not None)
    lone = [fold.alone for fold in results[0] if fold.alone]
    alone = _scored(splits, lone, threshold) if lone else None
    differs = alone is not None and not np.array_equal(alone.risks, ours.risks)
    notes = {name: one.note for name, one in rivals.items() if one.note}
    return Evaluation(splits, ours, pairs, models, counts, final, alone if differs else None, notes)


def _as_given(column: pd.DataFrame, splits: Splits) -> list[FoldResult]:
    risks = of_both_classes(column.to_numpy()[:, 0], splits.outcome)
    return [FoldResult(risks[fold.test]) for fold in splits.folds]


def _scored(splits: Splits, folds: list[FoldResult], threshold: float | None) -> HeldOut:
    curves = [fold.curves for fold in folds if fold.curves is not None]
    return splits.score(
        [fold.risks for fold in folds], threshold, curves if len(curves) == len(folds) else None
    )
