"""What a pooled analysis found, what to check, and its methods paragraph."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from suture.base.errors import counted
from suture.base.labels import Labels
from suture.base.settings import Setting
from suture.methods.default.effects import tied_columns
from suture.mice.pooling import proportionality
from suture.mice.pooling.estimates import Estimates
from suture.mice.pooling.fitting import family_of
from suture.mice.pooling.words import interval_text, on_the_scale
from suture.reporting.imputation_diagnostics import remarks
from suture.reporting.sections.methods import describe_software
from suture.tasks.pool.effects import Effect
from suture.tasks.pool.tipping import conclusions
from suture.tasks.pool.words import assumption, effect_name
from suture.validation.diagnostics.disclosure import are_few

_LEVEL, _MOST_NAMED, _MOST_QUOTED, _MUCH_MISSING = 0.05, 6, 3, 0.5


def finding(estimates: Estimates, effects: Sequence[Effect], labels: Labels) -> list[str]:
    """Which terms matter and by how much, and whether that depends on the gaps."""
    outcome = labels.in_term(estimates.model.formula.outcome.label)
    clear = [effect for effect in effects if effect.p_value < _LEVEL]
    unclear = [effect.title for effect in effects if effect.p_value >= _LEVEL]
    adjusted = ", given the other terms" * (len(effects) > 1)
    if clear:
        lines = [
            f"The outcome, {outcome}, is associated with {_joined(one.title for one in clear)}{adjusted}."
        ]
    elif unclear:
        lines = [f"The outcome, {outcome}, is not clearly associated with {_joined(unclear)}{adjusted}."]
    else:
        lines = [f"Too few patients or clusters to say what {outcome} is associated with."]
    lines.append(f"Next: {_next_step(estimates, effects)}")
    lines += _sizes(estimates, [*effects[:1], *sorted(clear, key=lambda effect: effect.p_value)])
    if unclear:
        lines.append(
            f"An association with {_joined(unclear)} is neither shown (p ≥ {_LEVEL}) nor ruled out: see how "
            "much the intervals allow."
        )
    return [*lines, *_on_complete_cases(estimates, effects)]


def _next_step(estimates: Estimates, effects: Sequence[Effect]) -> str:
    if all(np.isnan(effect.p_value) for effect in effects):
        return "merge rare levels, use fewer terms, or gather more patients."
    if not estimates.imputations:
        return "report each estimate with its interval, whatever its p."
    both = " and the complete cases'" * bool(_apart(effects))
    step = f"report the pooled estimates{both} with their intervals"
    if estimates.tipping or estimates.shifts:
        return f"{step}, as a sensitivity analysis beside the one without a delta."
    advice = f" To see how far they depend on the gaps, try a range of {Setting('delta')}."
    return f"{step}.{advice * bool(estimates.draws)}"


def _apart(effects: Sequence[Effect]) -> list[str]:
    """Those for which the complete cases give an estimate outside the pooled interval."""
    return [
        effect.title
        for effect in effects
        if any(one.complete[0] < one.pooled[1] or one.complete[0] > one.pooled[2] for one in effect.contrasts)
    ]


def robustness(estimates: Estimates) -> list[str]:
    """Whether the odds are proportional, and where a delta changes a conclusion."""
    return _on_proportional_odds(estimates) + (conclusions(estimates) if estimates.tipping else [])


def _joined(titles: Iterable[str]) -> str:
    *first, last = titles
    if len(first) > _MOST_NAMED:
        first, last = first[:_MOST_NAMED], f"{len(first) + 1 - _MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def _sizes(estimates: Estimates, effects: Sequence[Effect]) -> Iterator[str]:
    """Those of the first few effects that one number describes."""
    single = {one.title: one for one in effects if len(one.contrasts) == 1 and not one.where}
    for effect in list(single.values())[:_MOST_QUOTED]:
        [contrast], against = effect.contrasts, f" against {effect.reference}" * bool(effect.reference)
        size = interval_text(contrast.pooled, is_ratio=bool(estimates.model.analysis.family.ratio))
        size = size.replace("(", "(95% CI ") if " to " in size else size
        yield f"{effect.title}, {contrast.label}{against}: {effect_name(estimates).lower()} {size}."


def _on_complete_cases(estimates: Estimates, effects: Sequence[Effect]) -> Iterator[str]:
    if not (estimates.imputations and estimates.complete_cases and any(one.contrasts for one in effects)):
        return
    if apart := _apart(effects):
        yield (
            f"The complete cases alone give an estimate outside the pooled interval for {_joined(apart)}. "
            "Ask how the patients with gaps differ."
        )
    else:
        yield "The complete cases alone give estimates within the pooled intervals."


def _on_proportional_odds(estimates: Estimates) -> list[str]:
    return [] if estimates.proportionality is None else [proportionality.verdict(estimates.proportionality)]


def checks(estimates: Estimates, effects: Sequence[Effect]) -> Iterator[str]:
    if fragile := [
        effect.title
        for effect in effects
        if estimates.imputations and any(one.missing_information > _MUCH_MISSING for one in effect.contrasts)
    ]:
        yield f"Over half the information on {_joined(fragile)} is missing, so much rests on the imputations."
    if estimates.imputations and not estimates.tipping:
        advice = f" The table cannot show that they are: try a range of {Setting('delta')}."
        yield assumption(estimates) + advice * bool(estimates.draws and not estimates.shifts)


def describe_rows(estimates: Estimates) -> str:
    """A count is left out if it, or the rest, is of few rows."""

    def may_show(count: int) -> bool:
        return not are_few(np.array([count, estimates.rows - count])).any()

    model, parts = estimates.model, []
    if estimates.events is not None:
        outcome = model.formula.outcome
        event = outcome.label + f" = {model.event}" * (outcome.expression.name is not None)
        count = f", which {estimates.events:,} had" * may_show(estimates.events)
        parts.append(f"The event was {event}{count}.")
    complete = f", of which {estimates.complete_rows:,} were complete" * may_show(estimates.complete_rows)
    rows = f"We analysed {counted(estimates.rows, 'row')}{complete * bool(estimates.imputations)}."
    return " ".join([rows, *parts, *on_the_scale(model)])


def methods_paragraph(estimates: Estimates, seed: int) -> str:
    model, title = estimates.model, family_of(estimates.model).title
    title = title if title in ("Cox", "Poisson") else title[0].lower() + title[1:]
    sentences = [f"We fitted a {title} regression model, {model.formula.text}.", describe_rows(estimates)]
    sentences += [
        f"{name} was a restricted cubic spline with knots at {', '.join(f'{knot:g}' for knot in knots)}."
        for name, knots in estimates.knots.items()
    ]
    sentences += [note for note in estimates.notes if note not in _on_proportional_odds(estimates)]
    sentences += _on_imputing(estimates)
    if tied_columns(model.design) or any(one.width > 1 or one.bases[1:] for one in model.design.terms):
        pooled = " (D1)" * bool(estimates.imputations)
        sentences.append(f"Several coefficients were tested together by the Wald test{pooled}.")
    return " ".join([*sentences, "Intervals are 95%, and p-values two-sided.", describe_software(seed)])


def _on_imputing(estimates: Estimates) -> Iterator[str]:
    if not estimates.imputations:
        yield "No value that the model uses was missing in these rows, so nothing was imputed."
        return
    if (draws := estimates.draws) is None:
        yield f"The table came with {estimates.imputations} imputations, made by [method]."
    else:
        used = {*estimates.model.formula.columns, estimates.model.weights and estimates.model.weights.name}
        count = len({*draws.problem.schema.names} - used)
        others = counted(count, "auxiliary column") if count else "no others"
        yield (
            f"Missing values were imputed {len(draws)} times by chained equations, with "
            f"{len(draws.chains[0].trace)} sweeps each, from the model's columns, the outcome included, and "
            f"{others}."
        )
        yield from remarks(draws)
    yield assumption(estimates)
    yield "The estimates were pooled by Rubin's rules, with Barnard and Rubin's degrees of freedom."
    if estimates.complete_cases:
        yield "The complete cases were analysed for comparison."
