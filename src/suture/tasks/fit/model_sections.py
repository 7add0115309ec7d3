"""What the model learned, and whether the rows were enough for it."""

from collections.abc import Iterator

import pandas as pd

from suture.base.errors import counted
from suture.base.labels import NO_LABELS, Labels
from suture.base.words import number, quantity
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Note, Paragraph, Plot, Table
from suture.reporting.plots.style import COLOURS
from suture.tasks.fit.plots import effects_plot, interval_plot
from suture.validation.diagnostics.curves import output_noun
from suture.validation.diagnostics.effects import Effects
from suture.validation.diagnostics.sample_size import (
    effective_size,
    first_bases,
    learnt_rows,
    rows_needed,
    separate_rows,
)
from suture.validation.fit_result import FitResult

_CRITERIA = {
    "shrinkage": "Shrinkage ≤ 10%",
    "optimism": "Optimism ≤ 0.05",
    "overall_risk": "Overall {} ±0.05",
    "residual_sd": "Residual SD ±10%",
    "overall_mean": "Mean ±10%",
    "needed": "Needed",
}


def effect_blocks(effects: Effects, kind: OutcomeKind, labels: Labels = NO_LABELS) -> Iterator[Block]:
    table, total = effects.importance, len(effects.ranked)
    word = output_noun(kind)
    if table.empty:
        yield Paragraph(f"No predictor moves the {word}s.")
        return
    change = "Rise in log loss" if kind.has_classes else "Fall in R²"
    figure = interval_plot(
        [*map(labels.bare, table["column"])],
        table[["rise", "low", "high"]].to_numpy(),
        f"{change} when shuffled",
        0,
    )
    which = (
        f"the {len(table)} of {total:,} predictors that move the {word}s most"
        if total > len(table)
        else "each predictor"
    )
    caption = (
        f"Importance of {which}, on held-out rows, with 95% intervals. "
        "Columns that say the same thing share their importance."
    )
    yield Plot("importance", figure, caption, table)
    if len(effects.shapes):
        caption = (
            f"The shape of each main effect: the mean {word} of a sample of held-out patients, all "
            "given that value. It describes the model, and is no evidence of cause."
        )
        if effects.shapes.iloc[:, 2].nunique() > len(COLOURS):
            caption += f" The first {len(COLOURS)} {'steps' if kind.is_ordered else 'classes'} are drawn."
        figure = effects_plot(
            effects.shapes.assign(column=effects.shapes["column"].map(labels)), are_shares=kind.has_classes
        )
        yield Plot("effects", figure, caption, effects.shapes)


def describe_sample_size(sizes: pd.DataFrame, result: FitResult) -> str:
    needed, known, separate = rows_needed(sizes), int(learnt_rows(result).sum()), separate_rows(result)
    have = "have a known outcome"
    if "events" in sizes:
        have = f"were followed, with {counted(int(sizes['events'].iloc[0]), 'event')} in all"
    worth = effective_size(result)
    only = "only " * (known >= needed > worth)
    weighted = f" Those rows are worth {only}{worth:,} of equal weight." * bool(result.card.weights)
    patients = "the equal of " * bool(result.card.weights) + f"{separate:,} patients or groups"
    linked = f" They come from {patients}, and the criteria assume independent rows."
    parameters = counted(int(sizes["parameters"].iloc[0]), "parameter")
    found = f"and {known:,}" if known >= needed else f"but only {known:,}"
    return (
        f"Riley's criteria ask for {needed:,} rows to estimate {parameters}, {found} {have}.{weighted}"
        + linked * (separate < worth)
    )


def sample_size_blocks(sizes: pd.DataFrame, result: FitResult) -> Iterator[Block]:
    several, has_classes = "class" in sizes and sizes["class"].nunique() > 1, result.card.kind.has_classes
    yield Paragraph(describe_sample_size(sizes, result))
    criteria = {
        name: header.format(output_noun(result.card.kind))
        for name, header in _CRITERIA.items()
        if name in sizes and sizes[name].notna().any()
    }
    rows = [
        [row.get("class", "")] * several
        + [f"{number(row['r_squared'])} ({row['basis']})"]
        + [f"{row[name]:,}" for name in criteria]
        for row in (first_bases(sizes) if several else sizes).to_dict("records")
    ]
    headers = ["Class"] * several + ["Cox-Snell " * has_classes + "R²", *criteria.values()]
    yield Table(headers, rows, 1 + several, name="sample_size", data=sizes)
    note = (
        f"Riley et al., Statistics in Medicine 2019 (doi:10.1002/sim.{7992 if has_classes else 7993}). The "
        "criteria are for a regression, and more flexible models need more rows."
    )
    if "step" in sizes:
        note += (
            f" They have none for a scale, so these are for its most even step, '{sizes['step'].iloc[0]}'."
        )
    if not has_classes and "overall_mean" not in criteria:
        note += " The outcome has both signs, so a margin of 10% on its mean does not apply."
    if "events" in sizes:
        rate, mean = (quantity(sizes[name].iloc[0]) for name in ("rate", "mean_follow_up"))
        note += (
            f" These are the ones for a time to an event, at a mean follow-up of {mean} and {rate} events "
            "per unit of time. They count all of the follow-up. The R² is from the partial likelihood of the "
            "event's hazard in held-out rows, and the overall risk is that by the last horizon at a constant "
            "rate."
        )
    yield Note(note + " Each class is taken against the rest, which is an approximation." * several)
