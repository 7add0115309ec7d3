"""Whether the table was large enough for the model."""

import numpy as np
import pandas as pd

from suture.methods.default.equation import FittedEquation
from suture.metrics.risks import log_loss
from suture.metrics.sample_size import cox_snell, riley
from suture.validation.diagnostics.curves import class_shares
from suture.validation.fit_result import FitResult
from suture.validation.splits import Splits

GUESSED, VALIDATED = "15% of the largest possible", "as validated"
_GUESSED_SHARE = 0.15


def sample_sizes(result: FitResult) -> pd.DataFrame:
    """Riley's criteria for the event, or for each class against the rest.

    They are given at the validated R², unless that is next to nothing, and at Riley's usual guess.
    """
    held_out, parameters, rows = result.evaluation.scored, count_parameters(result), []
    shares = class_shares(held_out)
    for label in held_out.outcome.kind.headline:
        share, is_case = float(shares[label]), (held_out.labels == label).astype(np.int64)
        losses = [
            log_loss(is_case, np.column_stack([1 - risks[:, label], risks[:, label]]), weights).value
            for risks, weights in zip(held_out.risks, held_out.weights, strict=True)
        ]
        guessed, validated = _GUESSED_SHARE * cox_snell(0, share), cox_snell(float(np.mean(losses)), share)
        guesses = {VALIDATED: validated} if validated > guessed / 10 else {}
        for basis, r_squared in (guesses | {GUESSED: guessed}).items():
            sizes = riley(parameters, r_squared, share)
            about = {"class": str(held_out.outcome.classes[label]), "basis": basis, "parameters": parameters}
            rows.append(about | {"r_squared": r_squared, **sizes._asdict(), "needed": max(sizes)})
    return pd.DataFrame(rows)


def rows_needed(sizes: pd.DataFrame) -> int:
    """The most rows that any class needs, at the validated R² if there is one, else at the guess."""
    return int(sizes.drop_duplicates("class")["needed"].max())


def separate_rows(splits: Splits) -> int:
    """The rows with a known outcome, counting those of one patient or group as one."""
    return len(np.unique(splits.patients[splits.outcome.known]))


def count_parameters(result: FitResult) -> int:
    """A formula's terms, or else one for each number and for each level after a category's first."""
    state = result.model.model_
    if isinstance(state.chain.predictor, FittedEquation):
        return len(state.chain.predictor.slopes)
    return int(np.maximum(state.inputs.schema.level_counts - 1, 1).sum())
