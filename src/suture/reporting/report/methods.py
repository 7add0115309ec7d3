"""The methods paragraph, written from the run."""

import inspect
import platform
from importlib.metadata import version

from suture.base.errors import counted
from suture.base.words import percent
from suture.estimators.card import Card
from suture.estimators.chain import Chain
from suture.methods.contracts import Method, SelectorMethod
from suture.reporting import summary
from suture.validation.evaluation import BASELINE, DEFAULT_MODEL
from suture.validation.fit_result import FitResult
from suture.validation.held_out import HeldOut

_RIVALS = {BASELINE: "ridge logistic regression", DEFAULT_MODEL: DEFAULT_MODEL}
_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
    "scikit-learn": "scikit-learn",
    "Numba": "numba",
}


def methods_paragraph(result: FitResult) -> str:
    scored = result.evaluation.scored
    parts = [
        describe_data(result),
        describe_censoring(result.card),
        describe_model(result),
        describe_splits(result),
        describe_measures(scored),
        _describe_rivals(result),
        describe_software(result.seed),
    ]
    return " ".join(filter(None, parts))


def describe_data(result: FitResult) -> str:
    trial, predictors = result.evaluation.trial, result.predictors
    return (
        f"We modelled {summary.what_is_predicted(result.card)} from "
        f"{counted(predictors.shape[1], 'candidate predictor')} "
        f"in {len(trial.rows):,} of {len(result.frame):,} rows. {summary.describe_outcome(trial.outcome)} "
        f"Of the predictors' values, {percent(predictors.isna().to_numpy().mean())} were missing; "
        "no outcome was imputed."
    )


def describe_censoring(card: Card) -> str:
    if card.horizon is None:
        return ""
    competing = f" '{' or '.join(map(str, card.competing))}' was a competing event." * bool(card.competing)
    return (
        "Rows were weighted by the inverse of the Kaplan-Meier probability of remaining "
        f"uncensored, which assumes that censoring is unrelated to risk.{competing}"
    )


def describe_model(result: FitResult) -> str:
    """Each stage of the saved model, in the words of its method."""
    stages, chosen = summary.candidates_by_stage(result), result.model.chosen_
    methods = {stage: options[chosen[stage]] for stage, options in stages.items()}
    chain, lines = Chain(methods["model"], methods["imputer"], methods["selector"], methods["cleaner"]), []
    for method in (*chain.preparation, chain.classifier):
        named = (stage for stage, one in methods.items() if one is method)
        stage = next(named, "selector" if isinstance(method, SelectorMethod) else "imputer")
        among = f", chosen among {len(stages[stage])} within the training rows" * (len(stages[stage]) > 1)
        name = chosen[stage] if methods[stage] else "normal"
        lines.append(f"The {stage} was '{name}'{among}: {_in_its_words(method, stage == 'model')}")
    if chain.needs_calibration:
        lines.append("Its risks were calibrated on inner folds.")
    return " ".join(lines)


def describe_splits(result: FitResult) -> str:
    trial, group = result.evaluation.trial, result.card.decisions.group
    repeats = f", repeated {len(trial.fold_of)} times" * (len(trial.fold_of) > 1)
    text = (
        f"The model was fitted on {(~trial.tested).sum():,} rows and tested on the {trial.tested.sum():,} "
        f"where {result.holdout}."
        if trial.is_holdout
        else (
            f"Performance was estimated by stratified {trial.fold_of.max() + 1}-fold "
            f"cross-validation{repeats}."
        )
    )
    text += f" Rows of one '{group}' were never parted." * bool(group)
    text += " Imputation, selection, tuning and calibration used the training rows alone."
    text += f" Each '{result.site}' was also left out in turn." * bool(result.site)
    return f"{text} The final model was fitted on all rows."


def describe_measures(scored: HeldOut) -> str:
    within = ", pairing rows within each fold" * bool(scored.folds.max())
    last = (
        " (the AUC and calibration as means over the classes)"
        if scored.threshold is None
        else ", and net benefit"
    )
    repeats = ", and allow for the variation between repeats" * (len(scored.risks) > 1)
    return (
        f"We report the area under the ROC curve (AUC{within}), the Brier score, the calibration slope and "
        f"intercept{last}. The 95% intervals come from each row's influence on a measure (DeLong's method "
        f"for the AUC), with linked rows counted as one{repeats}."
    )


def describe_software(seed: int) -> str:
    libraries = ", ".join(f"{name} {version(package)}" for name, package in _LIBRARIES.items())
    return (
        f"We used suture {version('suture')} (Python {platform.python_version()}, {libraries}) with "
        f"seed {seed}."
    )


def _describe_rivals(result: FitResult) -> str:
    rivals = summary.true_rivals(result.evaluation)
    names = " and ".join(_RIVALS.get(name, f"'{name}'") for name in rivals)
    return f"The model was compared with {names} on the same splits, by paired differences." * bool(names)


def _in_its_words(method: Method, in_full: bool) -> str:
    """A docstring's first line, and the parameters. The model also gets its paragraphs of plain prose."""
    first, *rest = (inspect.getdoc(method) or "A scikit-learn estimator.").split("\n\n")
    prose = [part for part in rest if in_full and not any(sign in part for sign in ("`", ">>>"))]
    settings = [
        f"{name} = {value}" for name, value in vars(method).items() if isinstance(value, int | float | str)
    ]
    prose += [f"Settings: {', '.join(settings)}."] * bool(settings)
    return " ".join(" ".join([first.replace("``", "'"), *prose]).split())
