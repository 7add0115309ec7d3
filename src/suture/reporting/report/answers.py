"""What a run can say to each item of TRIPOD+AI."""

import pandas as pd

from suture.base.errors import listed
from suture.base.words import with_interval
from suture.estimators.card import Card
from suture.reporting import summary
from suture.reporting.report import methods
from suture.validation.diagnostics.equation import ShownEquation
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut


def common_answers(
    card: Card, scored: HeldOut, figures: pd.DataFrame, subgroups: list[str], seed: int
) -> dict[str, str]:
    """The items that development and external validation answer alike."""
    output = "a risk for each class; the likeliest is called"
    if scored.threshold is not None:
        output = f"{summary.what_is_predicted(card)}; {100 * scored.threshold:g}% or more is an alarm"
    examined = f"See Subgroups for {listed(subgroups)}." if subgroups else "No --subgroup was examined."
    return {
        "7": "See Automatic decisions.",
        "12e": methods.describe_measures(scored),
        "12g": "By suture predict. predictions.csv holds the risks that were scored here.",
        "14": f"{examined} Nothing was done to equalise performance.",
        "15": f"The output is {output}.",
        "18f": methods.describe_software(seed),
        "20a": "See Rows.",
        "20b": "See Patients.",
        "23a": f"{headline(figures)} See Performance.",
        "27a": "Any predictor may be blank. The figures hold for gaps like those in these rows; see Gaps.",
    }


def headline(figures: pd.DataFrame) -> str:
    auc, slope, brier = (with_interval(figures.loc[name]) for name in ("auc", "calibration_slope", "brier"))
    return f"The AUC was {auc}, the calibration slope {slope} and the Brier score {brier}."


def development_answers(result: FitResult, equation: ShownEquation, sample_size: str) -> dict[str, str]:
    evaluation, trial, schema = result.evaluation, result.evaluation.trial, result.model.model_.inputs.schema
    predicted, cleaner = summary.what_is_predicted(result.card), result.model.chosen_["cleaner"]
    answers = common_answers(
        result.card, evaluation.scored, evaluation.figures, [*result.subgroups], result.seed
    )
    pooled = [column.name for column in schema if column.pooled]
    pooling = f" The rare levels of {listed(pooled)} were pooled." if pooled else ""
    found = " ".join([headline(evaluation.figures), *summary.caution(result)])
    answers |= {
        "1": f"Development and internal validation of a model for {predicted} in [population].",
        "2": f"We modelled {predicted} in {len(trial.rows):,} rows. {found}",
        "9a": f"{listed(schema.names, 12)}. Say why these were candidates.",
        "10": sample_size,
        "11": "Rows without an outcome or any predictor were left out. For the rest, see Gaps and Methods.",
        "12a": methods.describe_splits(result),
        "12b": f"Numbers were not categorised beforehand.{pooling} See Patients.",
        "12c": methods.describe_model(result),
        "13": "suture does not rebalance the classes, since that spoils calibration.",
        "16": "Development and evaluation used the same rows, through cross-validation.",
        "21": f"{summary.describe_outcome(trial.outcome)} See Rows.",
        "22": "model.suture holds the full model." + " See Equation." * equation.is_saved,
        "26": "The model has not been tested on another cohort. See What to check, at the top.",
    }
    if equation.formula is not None:
        answers["12b"] = "See the formula under Equation."
    if cleaner != "none":
        answers["13"] = f"The cleaner '{cleaner}' chose the training rows, and risks were then calibrated."
    if trial.is_holdout:
        answers["16"] = (
            f"The model was tested where {result.holdout}. Say how those rows differ from the rest."
        )
    if result.site:
        answers |= {"12d": f"Each '{result.site}' was left out in turn.", "23b": "See Sites."}
    return answers
