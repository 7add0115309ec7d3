"""The methods paragraph and the answers to TRIPOD+AI, written from a run of `fit`."""

import inspect
from itertools import takewhile

from suture.base.errors import counted, listed
from suture.base.words import percent
from suture.estimators.chain import Chain
from suture.methods.contracts import Method, SelectorMethod
from suture.methods.default.ensemble import Ensemble
from suture.methods.default.logistic import Logistic
from suture.reporting.sections.methods import describe_measures, describe_software, describe_weighting
from suture.reporting.sections.patients import describe_landmark
from suture.reporting.sections.sites import POOLING
from suture.reporting.sections.tripod import common_answers, headline
from suture.tasks.fit.equation_section import describe_equation
from suture.tasks.fit.points_section import describe_score
from suture.tasks.fit.verdict import caution
from suture.tasks.fit.words import (
    candidates_by_stage,
    describe_history,
    describe_outcome,
    distinct_comparators,
)
from suture.validation.diagnostics.curves import output_noun
from suture.validation.diagnostics.equation import ShownEquation
from suture.validation.diagnostics.points import FULL_MODEL
from suture.validation.diagnostics.sites import pooled_sites
from suture.validation.evaluation import DEFAULT_MODEL
from suture.validation.fit_result import FitResult

_COMPARATORS = {
    "logistic regression": "ridge logistic regression",
    "Cox regression": "ridge Cox regression",
    "proportional odds regression": "ridge proportional odds regression",
    "ridge regression": "ridge regression",
    DEFAULT_MODEL: DEFAULT_MODEL,
    FULL_MODEL: FULL_MODEL,
}
_BALANCE = {
    "classes": "suture does not rebalance the classes, since that spoils calibration.",
    "ordinal": "suture does not rebalance the grades, since that spoils calibration.",
    "continuous": "It does not apply: the outcome is a number.",
}
_BY_KIND: dict[tuple[type[Method], str], str] = {
    (Ensemble, "survival"): (
        "An ensemble on each cause's hazard: penalised Cox regression with smooth terms, interactions and "
        "effects that may change over time, a forest and, given 300 events, boosted trees. Each sees a "
        "normal model's fills and indicators of the gaps, and they are stacked on inner folds."
    ),
    (Ensemble, "continuous"): (
        "Penalised linear regression with smooth terms and interactions, a randomised forest and boosted "
        "trees. Each sees a normal model's fills and indicators of the gaps, and is averaged over the inner "
        "folds, on whose held-out predictions they are stacked."
    ),
    (Ensemble, "ordinal"): (
        "A mixture of two ensembles, each of a penalised regression with smooth terms, a randomised forest "
        "and boosted trees on a normal model's fills and indicators of the gaps. One predicts the grade's "
        "normal score, which a proportional odds model turns into chances; the other takes the grades as "
        "unordered. That model and the mixture's shares are fitted to held-out predictions from inner folds."
    ),
    (Logistic, "ordinal"): (
        "Proportional odds regression on standardised columns, with a ridge penalty chosen on inner folds."
    ),
}
"""What a method is for a kind of outcome that its docstring does not describe."""


def methods_paragraph(result: FitResult) -> str:
    held_out = result.evaluation.scored
    parts = [
        describe_landmark(result.card, result.flow),
        describe_data(result),
        describe_weighting(result.evaluation.trial.outcome, result.card.weights),
        "The model was fitted with the same weights." * bool(result.card.weights),
        *describe_history(result),
        describe_model(result),
        describe_splits(result),
        result.card.kind.describe_weights(held_out.outcome),
        describe_measures(held_out),
        _describe_comparators(result),
        describe_software(result.seed),
    ]
    return " ".join(filter(None, parts))


def development_answers(result: FitResult, equation: ShownEquation, sample_size: str) -> dict[str, str]:
    evaluation, splits, schema = result.evaluation, result.evaluation.trial, result.candidates
    kind, cleaner = result.card.kind, result.model.chosen_["cleaner"]
    predicted = kind.describe()
    answers = common_answers(evaluation.scored, evaluation.figures, [*result.subgroups], result.seed)
    pooled = [column.name for column in schema if column.pooled]
    pooling = f" The rare levels of {listed(pooled)} were pooled." if pooled else ""
    found = " ".join([headline(evaluation.figures, result.card.kind), *caution(result)])
    answers |= {
        "1": f"Development and internal validation of a model for {predicted} in [population].",
        "2": f"We modelled {predicted} in {len(splits.rows):,} rows. {found}",
        "9a": f"{listed(schema.names, 12)}. Say why these were candidates.",
        "10": sample_size,
        "11": "Rows without an outcome or any predictor were left out. For the rest, see Gaps and Methods.",
        "12a": describe_splits(result),
        "12b": f"Numbers were not categorised beforehand.{pooling} See Patients.",
        "12c": describe_model(result),
        "13": _BALANCE.get(kind.name, _BALANCE["classes"]),
        "16": "Development and evaluation used the same rows, through cross-validation.",
        "21": f"{describe_outcome(result)} See Rows.",
        "22": "model.suture holds the full model." + " See Equation." * equation.is_saved,
        "26": "The model has not been tested on another cohort. See What to check, at the top.",
    }
    if equation.formula is not None:
        answers["12b"] = "See the formula under Equation."
    if describe_score(result):
        answers["12b"] = "Numbers were cut into bands within the training rows. See The score."
        answers["22"] = "model.suture holds the full model. See The score."
    if cleaner != "none":
        answers["13"] = (
            f"The cleaner '{cleaner}' chose the training rows, and {output_noun(kind)}s were then calibrated."
        )
    if splits.is_holdout:
        answers["16"] = (
            f"The model was tested where {result.holdout}. Say how those rows differ from the rest."
        )
    if result.flow:
        answers["9a"] += f" {result.card.landmark_note}"
        answers["21"] = f"{result.flow.describe()} {answers['21']}"
    if result.site:
        answers |= {"12d": f"Each '{result.site}' was left out in turn.", "23b": "See Sites."}
    return answers


def describe_data(result: FitResult) -> str:
    splits, predictors = result.evaluation.trial, result.predictors
    return (
        f"We modelled {result.card.kind.describe()} from "
        f"{counted(predictors.shape[1], 'candidate predictor')} "
        f"in {len(splits.rows):,} of {len(result.frame):,} rows. {describe_outcome(result)} "
        f"Of the predictors' values, {percent(predictors.isna().to_numpy().mean())} were missing; "
        "no outcome was imputed."
    )


def describe_model(result: FitResult) -> str:
    """Each stage of the saved model, described by its method's docstring."""
    stages, chosen = candidates_by_stage(result), result.model.chosen_
    methods = {stage: options[chosen[stage]] for stage, options in stages.items()}
    chain, lines = Chain(methods["model"], methods["imputer"], methods["selector"], methods["cleaner"]), []
    has_curves = result.model.model_.chain.curves is not None
    for method in (*chain.preparation, chain.classifier):
        named = (stage for stage, one in methods.items() if one is method)
        stage = next(named, "selector" if isinstance(method, SelectorMethod) else "imputer")
        among = f", chosen among {len(stages[stage])} within the training rows" * (len(stages[stage]) > 1)
        name = chosen[stage] if methods[stage] else "normal"
        text = _BY_KIND.get((type(method), result.card.kind.name)) or _describe_method(
            method, stage == "model"
        )
        lines.append(f"The {stage} was '{name}'{among}: {text}")
    lines.append(_describe_curves(result) if has_curves else describe_equation(result))
    if score := describe_score(result):
        lines.append(score)
    if chain.needs_calibration:
        lines.append(f"Its {output_noun(result.card.kind)}s were calibrated on inner folds.")
    return " ".join(filter(None, lines))


def _describe_curves(result: FitResult) -> str:
    whole = "It was fitted to all of the follow-up, censored rows included, and gives each patient a curve."
    competing = "The competing event had a hazard of its own, and risks are cumulative incidences from both."
    more = describe_equation(result) or competing * bool(result.card.kind.terms()["competing"])
    return f"{whole} {more}".strip()


def describe_splits(result: FitResult) -> str:
    splits, group = result.evaluation.trial, result.card.decisions.group
    repeats = f", repeated {len(splits.fold_of)} times" * (len(splits.fold_of) > 1)
    text = (
        f"The model was fitted on {(~splits.tested).sum():,} rows and tested on the {splits.tested.sum():,} "
        f"where {result.holdout}."
        if splits.is_holdout
        else (
            f"Performance was estimated by stratified {splits.fold_of.max() + 1}-fold "
            f"cross-validation{repeats}."
        )
    )
    text += f" Rows of one '{group}' were never parted." * bool(group and not result.flow)
    text += " Imputation, selection, tuning and calibration used the training rows alone."
    text += f" Each '{result.site}' was also left out in turn." * bool(result.site)
    text += f" {POOLING}" * (result.sites is not None and len(pooled_sites(result.sites)) > 0)
    return f"{text} The final model was fitted on all rows."


def _describe_comparators(result: FitResult) -> str:
    comparators = distinct_comparators(result.evaluation)
    names = " and ".join(_COMPARATORS.get(name, f"'{name}'") for name in comparators)
    compared = f"The model was compared with {names} on the same splits, by paired differences."
    return " ".join([compared, *result.evaluation.notes.values()]) * bool(names)


def _describe_method(method: Method, in_full: bool) -> str:
    """The first line of its docstring, and its parameters. ``in_full`` adds the paragraphs without code."""
    first, *rest = (inspect.getdoc(method) or "A scikit-learn estimator.").split("\n\n")
    body = takewhile(lambda part: "\n---" not in part, rest)  # Up to the first numpydoc heading.
    prose = [part for part in body if in_full and not any(sign in part for sign in ("`", ">>>"))]
    settings = [
        f"{name} = {value}" for name, value in vars(method).items() if isinstance(value, int | float | str)
    ]
    prose += [f"Settings: {', '.join(settings)}."] * bool(settings)
    return " ".join(" ".join([first.replace("``", "'"), *prose]).split())
