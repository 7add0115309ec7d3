"""What a fit found, and what to do next. The terminal and the report open with it."""

from collections.abc import Iterator

import pandas as pd

from suture.base.errors import listed
from suture.base.settings import Setting
from suture.estimators.stages import NONE, as_list
from suture.methods.default.equation import Equation
from suture.outcomes import margins
from suture.reporting import verdicts
from suture.reporting.sections.over_time import last_horizon
from suture.reporting.sections.performance import leading_rows
from suture.reporting.sections.sites import sites_verdict
from suture.tasks.fit.harder_tests import harder_tests
from suture.tasks.fit.words import distinct_comparators
from suture.validation.diagnostics.points import FULL_MODEL
from suture.validation.evaluation import DEFAULT_MODEL
from suture.validation.fit_result import FitResult


def verdict(result: FitResult) -> list[str]:
    """Any caution; how well the model does; how it compares; where it fails; and the next steps."""
    held_out, figures, kind = result.evaluation.scored, result.evaluation.figures, result.card.kind
    lines = [*caution(result), *verdicts.too_few(held_out), *kind.judge(figures)]
    if margins.off_ideal(figures, "calibration_intercept"):
        lines += verdicts.mean_risks(held_out)
    lines += verdicts.far_classes(held_out)
    rivals = {
        name: verdicts.weigh(kind, differences(result, name), theirs)
        for name, theirs in distinct_comparators(result.evaluation).items()
    }
    lines += [_describe_rival(result, name, *found) for name, found in rivals.items()]
    lines += [*verdicts.classes_never_found(held_out), *sites_verdict(result.sites, kind)]
    lines += [*verdicts.far_strata(strata_tables(result)), *last_horizon(kind, "All this is")]
    lines += verdicts.far_horizons(held_out)
    against_baseline = rivals.get(result.evaluation.baseline_name, ("better",))[0]
    return lines if result.suspects else [*lines, "Next: " + " ".join(_next_steps(result, against_baseline))]


def differences(result: FitResult, rival: str) -> pd.DataFrame:
    """Those that the report shows, and that the verdict goes by."""
    return leading_rows(result.evaluation.differences[rival], result.card.kind, result.is_threshold_chosen)


def strata_tables(result: FitResult) -> dict[str, pd.DataFrame]:
    sites = {} if result.site is None or result.sites is None else {result.site: result.sites}
    return result.subgroups | sites


def caution(result: FitResult) -> Iterator[str]:
    """What must be said before any metric, while a predictor may give the outcome away."""
    if result.suspects:
        yield (
            f"Do not trust these figures yet: {listed(result.suspects, 3)} may give the outcome away. "
            f"Settle each suspect with {Setting('drop')} or {Setting('keep')}, and fit again."
        )


def _describe_rival(result: FitResult, name: str, standing: margins.Standing, changes: str) -> str:
    evaluation = result.evaluation
    rows = len(evaluation.rivals[name][0].outcome)
    where = "" if rows == len(evaluation.scored.outcome) else f" on the {rows:,} rows that have it"
    rival = name if name in (evaluation.baseline_name, DEFAULT_MODEL, FULL_MODEL) else repr(name)
    if name == evaluation.baseline_name:
        rival = _baseline(result)
    note = evaluation.notes.get(name, "")
    return f"It is {verdicts.STANDINGS[standing]} {rival}{where}: {changes}. {note}".rstrip()


def _baseline(result: FitResult) -> str:
    """Its name, set apart from a model of the same family."""
    baseline, estimator = result.card.kind.baseline, result.model.estimator
    is_alike = isinstance(estimator, Equation) or as_list(estimator) == [baseline.method]
    return "plain " * is_alike + baseline.name + " on all columns" * ("selector" in _added_stages(result))


def _added_stages(result: FitResult) -> list[str]:
    """Those that the user named, and that the baseline goes without."""
    named = {stage: getattr(result.model, stage, None) for stage in ("selector", "cleaner", "imputer")}
    return [stage for stage, method in named.items() if as_list(method) not in ([], [None], [NONE])]


def _next_steps(result: FitResult, against_baseline: str) -> Iterator[str]:
    evaluation, kind = result.evaluation, result.card.kind
    is_holdout, signal = evaluation.trial.is_holdout, kind.signal(evaluation.figures)
    is_useless = not kind.beats_chance(evaluation.figures)
    methods = as_list(result.model.estimator)
    without = " or ".join(str(Setting(stage)) for stage in _added_stages(result))
    settings = str(Setting("model", kind.baseline.method)) + f", without {without}" * bool(without)
    plain = f"{_baseline(result)} ({settings})"
    if is_holdout and signal < 0:  # In folds, a model without any signal runs backwards too.
        yield "check whether the held-out rows code the outcome the other way round. Do not use this model."
    elif against_baseline == "worse" and all(isinstance(method, str) for method in methods):
        yield f"fit {plain} instead, unless you need this method."
    elif is_useless:
        yield "do not use this model. It needs more patients or better predictors" + (
            ", or the held-out rows are too unlike the others." if is_holdout else "."
        )
    elif verdicts.too_few(evaluation.scored):
        yield "add patients before using this model."
    else:
        yield "test it on another cohort (suture validate) before using it."
        if is_holdout and kind.calibration_faults(evaluation.figures):
            yield f"Expect to update it there ({Setting('recalibrate', True)})."
        if against_baseline in ("level", "unclear") and methods == ["default"]:
            yield f"The simpler {plain} may serve as well."
    yield from harder_tests(result)
