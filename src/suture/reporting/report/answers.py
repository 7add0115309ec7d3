"""What a run can say to each item of TRIPOD+AI."""

import pandas as pd

from suture.analysis.findings.equation import Equation
from suture.analysis.fit_result import FitResult
from suture.analysis.scoring import Scored
from suture.base.errors import listed
from suture.estimators.card import Card
from suture.reporting import summary
from suture.reporting.report import methods
from suture.reporting.words import with_interval


def common_answers(
    card: Card, scored: Scored, figures: pd.DataFrame, subgroups: list[str], seed: int
) -> dict[str, str]:
    """The items that development and external validation answer alike."""
    called = (
        "the likeliest class is called"
        if scored.threshold is None
        else f"{100 * scored.threshold:g}% or more is an alarm"
    )
    return {
        "7": "See Automatic decisions.",
        "12e": methods.describe_measures(scored),
        "12g": (
            "suture predict model.suture TABLE gives each row's risk; predictions.csv has those scored here."
        ),
        "14": f"Performance is given by {listed(subgroups)}. Nothing was done to equalise it."
        if subgroups
        else "No subgroup was examined; --subgroup COL does so.",
        "15": f"The output is {summary.what_is_predicted(card)}; {called}.",
        "18f": methods.describe_software(seed),
        "20a": "See Rows.",
        "20b": "See Patients.",
        "23a": f"{headline(figures)} See Performance.",
        "27a": (
            "Any predictor may be blank. The model handles a gap by what it learned from the training rows."
        ),
    }


def headline(figures: pd.DataFrame) -> str:
    auc, slope, brier = (with_interval(figures.loc[name]) for name in ("auc", "calibration_slope", "brier"))
    return f"The AUC was {auc}, the calibration slope {slope} and the Brier score {brier}."


def development_answers(result: FitResult, equation: Equation, sample_size: str) -> dict[str, str]:
    evaluation, trial, schema = result.evaluation, result.evaluation.trial, result.model.model_.inputs.schema
    categories, predicted = int(schema.is_category.sum()), summary.what_is_predicted(result.card)
    common = common_answers(
        result.card, evaluation.scored, evaluation.figures, [*result.subgroups], result.seed
    )
    answers = common | {
        "1": f"Development and internal validation of a model for {predicted} in [population].",
        "2": f"We modelled {predicted} in {len(trial.rows):,} rows. {headline(evaluation.figures)}",
        "9a": f"{listed(schema.names, 12)}. Say why these were candidates.",
        "10": sample_size,
        "11": (
            "Rows without an outcome or without any predictor were left out. For the rest, see Gaps "
            "and Methods."
        ),
        "12a": methods.describe_splits(result),
        "12b": "See the formula under Equation."
        if equation.formula
        else (
            f"Numbers ({len(schema) - categories:,}) and categories ({categories:,}) were given to the "
            "model as such; rare levels were pooled."
        ),
        "12c": methods.describe_model(result),
        "13": "suture does not rebalance the classes, since that spoils calibration."
        if result.model.chosen_["cleaner"] == "none"
        else (
            f"The cleaner '{result.model.chosen_['cleaner']}' chose the training rows, and risks were "
            "calibrated afterwards."
        ),
        "16": f"The model was tested on the rows where {result.holdout}. Say how they differ from the rest."
        if trial.is_holdout
        else "Development and evaluation used the same rows, through cross-validation.",
        "21": f"{summary.describe_outcome(trial.outcome)} See Rows.",
        "22": "model.suture holds the full model." + " See Equation." * equation.is_saved,
        "26": "The model has not been tested on another cohort. See What to check, at the top.",
    }
    if result.site:
        answers |= {"12d": f"Each '{result.site}' was left out in turn.", "23b": "See Sites."}
    return answers
