"""The validation of a published risk in words. The terminal and the report share them."""

from collections.abc import Iterator

import pandas as pd

from suture.base.errors import counted
from suture.base.words import number, with_interval
from suture.reporting.document import Table
from suture.reporting.sections.methods import describe_weighting
from suture.reporting.sections.over_time import unfollowed_lines
from suture.reporting.sections.patients import describe_outcome_of
from suture.reporting.sections.performance import intervals_table
from suture.reporting.verdicts import far_strata
from suture.tasks.validate.verdict import does_it_hold
from suture.tasks.validate.words import describe_calibration, size_checks
from suture.validation.interval_columns import interval_columns
from suture.validation.published.result import RiskValidation
from suture.validation.published.updating import FEWEST_CASES

STEPS = {"intercept": "New intercept", "slope": "New intercept and slope", "refit": "New coefficients"}
_TOO_GOOD = 0.99


def describe_cohort(result: RiskValidation) -> str:
    scored, name = result.scored, result.equation.expression.name
    lines = [
        f"{repr(name) if name else 'The equation'} is scored as it is, as {scored.outcome.kind.describe()}.",
        describe_outcome_of(scored.outcome, scored.patients),
        describe_weighting(scored.outcome, result.weights),
    ]
    if scored.is_imputed:
        lines.append(
            f"The gaps of {counted(result.inputs.incomplete, 'row')} were imputed {len(scored.risks)} times, "
            "and the figures pooled."
        )
    if left_out := len(result.frame) - len(result.rows):
        lines.append(
            f"Rows left out, without an outcome{' or a weight' * bool(result.weightless)}: {left_out:,}."
        )
    return " ".join(filter(None, lines))


def metrics_table(result: RiskValidation) -> Table:
    columns, kind = {"This cohort (95% interval)": result.figures}, result.scored.outcome.kind
    table = intervals_table(kind, columns)
    *rows, (label, benefit) = table.rows
    rows.append([f"{label} at {_threshold(result)}", benefit])
    return Table(table.headers, rows, name="performance", data=result.figures.reset_index())


def updates_table(result: RiskValidation) -> Table:
    """A row a step, after one for the risk as it is."""
    errors = [number(result.figures.loc["brier", "value"], 4), number(result.figures.loc["ici", "value"])]
    rows, records = [["None", *errors, "", ""]], []
    for name, step in result.updates.items():
        (brier, ici), gains = step.figures["value"], step.gains
        changes = with_interval(gains.loc["brier"], 4), number(gains.loc["auc", "value"])
        rows.append([STEPS[name], number(brier, 4), number(ici), *changes])
        records.append({"step": name, "brier": brier, "ici": ici})
        for figure, interval in gains.iterrows():
            records[-1] |= interval_columns(f"{figure}_change", interval)
    headers = ["Update, cross-validated", "Brier", "ICI", "Change in Brier", "In AUC"]
    return Table(headers, rows, name="updates", data=pd.DataFrame(records))


def verdict(result: RiskValidation) -> list[str]:
    scored, figures, advised = result.scored, result.figures, result.advised
    kind, update = scored.outcome.kind, None
    if advised:
        update = (
            f"use the updated equation ({STEPS[advised.name].lower()}), and validate it on later patients."
        )
    return [
        *does_it_hold("The risk", scored, figures, None, update, result.subgroups, was_tried=True),
        *(line.replace("The model", "It") for line in kind.judge(figures)),
        *describe_calibration(scored, figures),
        *[_judge_benefit(result)] * result.is_threshold_chosen,
        _judge_updates(result),
        *far_strata(result.subgroups),
    ]


def cohort_checks(result: RiskValidation) -> Iterator[str]:
    scored = result.scored
    yield from unfollowed_lines(scored.imputations[0])
    if result.figures.loc["auc", "value"] > _TOO_GOOD:
        yield "Hardly any risk ranks this well. Check that none of its inputs was recorded after the outcome."
    if result.inputs.incomplete > len(result.rows) / 2:
        yield "Most rows have a gap, so the figures lean on the assumption that they are missing at random."
    yield from size_checks(scored.outcome)


def _threshold(result: RiskValidation) -> str:
    return f"{100 * (result.scored.threshold or 0):g}%"


def _judge_benefit(result: RiskValidation) -> str:
    scored = result.scored
    assert scored.threshold is not None and scored.rule.event is not None
    share, benefit = scored.observed(scored.rule.event).value, result.figures.loc["net_benefit", "value"]
    of_all = share - (1 - share) * scored.threshold / (1 - scored.threshold)
    return (
        f"Acting on a risk of {_threshold(result)} or more has a net "
        f"benefit of {number(benefit)}, against {number(of_all)} for treating all and 0 for treating none."
    )


def _judge_updates(result: RiskValidation) -> str:
    if not result.updates:
        return f"To judge an update needs {FEWEST_CASES} patients with the event and {FEWEST_CASES} without."
    if result.advised is None:
        return "No update is clearly better, by the cross-validated Brier score."
    return f"The update that clearly lowers the Brier score: {STEPS[result.advised.name].lower()}."
