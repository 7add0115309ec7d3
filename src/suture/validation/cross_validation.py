"""Cross-validating estimators on a table: a fresh copy is fitted on each fold, and predicts its test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from suture.base.arrays import Indices, Matrix
from suture.base.errors import SutureError
from suture.estimators.adapters import seeded_clone
from suture.estimators.earlier_visits import encode_earlier, split_earlier
from suture.estimators.learner import Learner
from suture.methods.default.equation import Equation
from suture.outcomes import OutcomeKind
from suture.sampling.fold_runner import run_folds
from suture.tables.matrix.encoding import encode
from suture.validation.splits import Fold, Splits


class FoldResult(NamedTuple):
    """The test rows' risks and each stage's choice. Only the first model's first repeat keeps ``model``.

    ``alone`` is the first model's result without the rows' earlier visits, if the table has those.
    """

    risks: Matrix
    curves: Matrix | None = None
    chosen: Mapping[str, str] = {}
    model: Any = None
    alone: "FoldResult | None" = None


def cross_validate(
    models: Sequence[Any],
    tables: Sequence[pd.DataFrame],
    splits: Splits,
    seed: int,
    refit_on: pd.DataFrame | None = None,
) -> tuple[list[list[FoldResult]], Any]:
    """Each model's result on each fold of its own table, and the first model fitted on ``refit_on``, if any.

    Every table holds the rows ``splits.rows``, and ``tables`` are already screened for stray values.
    """

    def run(fold: Fold | None, at: int) -> FoldResult:
        model, table = seeded_clone(models[at], seed), tables[at]
        if fold is None:
            return FoldResult(np.empty(0), model=_fit(model, refit_on, splits, np.arange(len(splits.rows))))
        if isinstance(model, Learner):
            model.set_params(trust=True)
            if isinstance(model.estimator, Equation):  # Only the final model's ratios are shown.
                model.set_params(estimator=replace(model.estimator, ratios=False))
        fitted = _fit(model, table, splits, fold.train)
        test, alone = table.iloc[fold.test], None
        risks, curves = _predict(fitted, test, splits.outcome.kind)
        if at == 0 and (own := split_earlier(test)[0]) is not test:
            alone = FoldResult(*_predict(fitted, own, splits.outcome.kind))
        return FoldResult(
            risks, curves, getattr(fitted, "chosen_", {}), fitted if at == fold.repeat == 0 else None, alone
        )

    # The refit is the longest job. It starts first, so that no core waits for it at the end.
    jobs: list[tuple[Fold | None, list[int]]] = [] if refit_on is None else [(None, [0])]
    jobs += [(fold, [at]) for at in range(len(models)) for fold in splits.folds]
    results = run_folds(jobs, lambda fold: partial(run, fold), "Validating", remote=True)
    final = None if refit_on is None else results[0].pop(0).model
    return list(results.values()), final


def _fit(model: Any, table: pd.DataFrame, splits: Splits, rows: Indices) -> Any:
    outcome = splits.outcome.take(rows)
    if isinstance(model, Learner):
        if outcome.kind.horizons and model.plan(outcome.kind).knowing_only_classes:
            outcome = outcome.with_horizons(outcome.kind.horizons[-1])
        return model.fit(table.iloc[rows], outcome, splits.groups[rows])
    if outcome.kind.is_censored:
        raise SutureError(
            "Censored follow-up needs weights. Wrap the model: suture.Classifier(estimator=...)."
        )
    if outcome.case_weights is not None and not has_fit_parameter(model, "sample_weight"):
        raise SutureError(
            f"{model!r} takes no weights. Give it as the estimator of a suture.Classifier or Regressor."
        )
    y = pd.Series(outcome.classes).to_numpy()[outcome.labels] if outcome.kind.has_classes else outcome.target
    weights = {} if outcome.case_weights is None else {"sample_weight": outcome.case_weights}
    return model.fit(table.iloc[rows], y, **weights)


def _predict(model: Any, table: pd.DataFrame, kind: OutcomeKind) -> tuple[Matrix, Matrix | None]:
    if isinstance(model, Learner):  # A level that one fold never saw is nothing to warn of.
        state, earlier = model.model_, split_earlier(table)[1]
        before = None if earlier is None else encode_earlier(earlier, state.inputs.schema)
        return state.predict_curves(state.carried(encode(table, state.inputs.schema, warn=False), before))
    if not kind.has_classes:  # It gives no interval.
        return np.pad(
            np.reshape(model.predict(table), (-1, 1)).astype(float), [(0, 0), (0, 2)], constant_values=np.nan
        ), None
    risks = np.zeros((len(table), kind.outputs))
    risks[:, [kind.classes.index(level) for level in model.classes_]] = model.predict_proba(table)
    return risks, None
