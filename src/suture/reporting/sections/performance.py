"""How well a model did on unseen rows. Internal and external validation show the same tables and plots."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.labels import Labels
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.words import percent
from suture.engines.design_effect import effective_rows
from suture.outcomes import OutcomeKind
from suture.outcomes.continuous import EXPECTED
from suture.reporting.document import Block, Section, Table
from suture.reporting.metric_words import metric_text
from suture.reporting.sections.calls import class_blocks, threshold_blocks
from suture.reporting.sections.curves import risk_plots
from suture.reporting.sections.grades import grade_plots, step_blocks
from suture.reporting.sections.numbers import interval_blocks, number_plots
from suture.reporting.sections.over_time import at_last_horizon
from suture.reporting.sections.strata import strata_blocks
from suture.validation.diagnostics.disclosure import are_dominated, count_patients
from suture.validation.diagnostics.strata import by_stratum, gap_bands
from suture.validation.held_out import HeldOut

_UNEVEN, _ENOUGH_TO_OUTNUMBER = 0.25, 100
_PLOTS = {"continuous": number_plots, "ordinal": grade_plots}
_AT_A_THRESHOLD = ["accuracy", "sensitivity", "specificity", "precision", "f_measure", "kappa", "net_benefit"]


def leading_rows(figures: pd.DataFrame, kind: OutcomeKind, has_threshold: bool) -> pd.DataFrame:
    """Without the figures at a threshold, unless the user chose one."""
    is_kept = has_threshold or kind.rule().event is None
    return figures if is_kept else figures.drop(_AT_A_THRESHOLD, errors="ignore")


def describe_calls(held_out: HeldOut, has_threshold: bool) -> str:
    """The note under a table of the `leading_rows`."""
    if has_threshold or held_out.rule.event is None:
        return held_out.outcome.kind.describe_calls(held_out.rule)
    return f"For sensitivity and the like, give the risk to act on: {Setting('threshold', 'RISK')}."


def intervals_table(
    kind: OutcomeKind, columns: Mapping[str, pd.DataFrame], name: str = "", data: pd.DataFrame | None = None
) -> Table:
    """Tables of metrics side by side under their headers, with a row for each metric of the first."""
    metrics, tables = kind.metrics(), list(columns.values())
    rows = [
        [metrics[key].label, *(metric_text(metrics[key], one.loc[key]) for one in tables)]
        for key in tables[0].index
    ]
    return Table(["", *columns], rows, name=name, data=data)


def detail_sections(
    held_out: HeldOut, values: Matrix, subgroups: Mapping[str, pd.DataFrame], labels: Labels
) -> list[Section]:
    """The detail that suits the outcome, and the subgroups. ``values`` are the rows' predictors."""
    kind, by_gaps = held_out.outcome.kind, by_stratum(held_out, gap_bands(np.isnan(values).sum(axis=1)))
    own = {
        "continuous": ("Prediction intervals", interval_blocks(held_out, by_gaps)),
        "ordinal": ("Each step", step_blocks(held_out)),
    }
    usual = (
        ("Thresholds", threshold_blocks(held_out))
        if held_out.threshold
        else ("Each class", class_blocks(held_out))
    )
    title, blocks = own.get(kind.name, usual)
    return [
        Section(title, at_last_horizon(kind, blocks)),
        Section("Subgroups", at_last_horizon(kind, strata_blocks(by_gaps, subgroups, kind, labels))),
    ]


def curve_blocks(held_out: HeldOut, comparators: Mapping[str, HeldOut]) -> Iterator[Block]:
    """The plots that suit the outcome. Only those of an event's risk show the ``comparators``."""
    own = _PLOTS.get(held_out.outcome.kind.name)
    return own(held_out) if own else risk_plots(held_out, comparators)


def dominance_checks(held_out: HeldOut) -> Iterator[str]:
    """Say where a few patients make the figures, so that their intervals cannot be trusted."""
    weights, numbers, few = held_out.case_weights, held_out.outcome.numbers, FEWEST_PATIENTS - 1
    if (worth := effective_rows(weights)) < _UNEVEN * len(weights):
        yield (
            f"The weights are so uneven that {len(weights):,} tested rows are worth {worth:,.0f}, "
            "and the intervals may be too narrow. Make sure that the largest weights are right."
        )
    if numbers is not None and count_patients(held_out.patients) >= _ENOUGH_TO_OUTNUMBER:
        errors = weights * ((held_out.risks[:, :, EXPECTED] - numbers) ** 2).mean(axis=0)
        if are_dominated(errors, held_out.patients, share=0.5):
            yield f"R² and RMSE are unsteady: {few} patients make most of the squared error. Go by the MAE."


def threshold_checks(held_out: HeldOut, metrics: pd.DataFrame, has_threshold: bool) -> Iterator[str]:
    if has_threshold and held_out.threshold and (sensitivity := metrics.loc["sensitivity", "value"]) < 0.5:
        found = f"only {percent(sensitivity)}" if sensitivity else "none"
        yield (
            f"At the threshold of {100 * held_out.threshold:g}%, {found} of the cases are found. "
            "See Thresholds for others."
        )
