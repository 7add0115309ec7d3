"""Which columns a model kept, and how often the folds' models did."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from suture.estimators.chain import Filling
from suture.estimators.model import PredictionModel
from suture.methods.default.fitted_equation import FittedEquation
from suture.methods.default.points.model import PointsScore
from suture.methods.literature.selectors.kept import KeptColumns
from suture.validation.fit_result import FitResult


def choice_counts(saved: Sequence[str], by_fold: Sequence[Sequence[str]], flag: str) -> pd.DataFrame:
    """In how many folds each column was chosen. The ``saved`` ones come first, marked under ``flag``."""
    counts = Counter(name for own in by_fold for name in own)
    names = dict.fromkeys([*saved, *(name for name, _ in counts.most_common())])
    rows = [(name, name in saved, counts[name], len(by_fold)) for name in names]
    return pd.DataFrame(rows, columns=["column", flag, "chosen", "folds"])


def selected_columns(result: FitResult) -> pd.DataFrame | None:
    """The `choice_counts` of a selector in the first repeat. None without one, or if it mixes columns."""
    if result.model.plan().selectors[result.model.chosen_["selector"]] is None:
        return None
    if (saved := _kept(result.model.model_)) is None:
        return None
    by_fold = [_kept(fitted.model_) or () for fitted in result.evaluation.models]
    table = choice_counts(saved, by_fold, "kept")
    return table.sort_values(["kept", "chosen"], ascending=False, kind="stable", ignore_index=True)


def _kept(model: PredictionModel) -> Sequence[str] | None:
    """A selection that came first is no step any more: the model takes just those columns."""
    if isinstance(model.chain.predictor, FittedEquation | PointsScore):  # These choose again, and show what.
        return None
    names = model.inputs.schema.names
    for step in model.chain.steps:
        if not isinstance(step, KeptColumns | Filling):
            return None
        names = step.schema.names
    return names
