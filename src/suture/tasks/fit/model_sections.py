"""What the model learned, and whether the rows were enough for it."""

from collections.abc import Iterator

import pandas as pd

from suture.base.errors import counted
from suture.base.words import number, quantity
from suture.reporting.document import Block, Note, Paragraph, Plot, Table
from suture.reporting.plots.style import COLOURS
from suture.tasks.fit.plots import effects_plot, interval_plot
from suture.validation.diagnostics.effects import Effects
from suture.validation.diagnostics.sample_size import learnt_rows, rows_needed, separate_rows
from suture.validation.fit_result import FitResult


def effect_blocks(effects: Effects) -> Iterator[Block]:
    table, total = effects.importance, len(effects.ranked)
    if table.empty:
        yield Paragraph("No predictor moves the risks.")
        return
    figure = interval_plot(
        table["column"], table[["rise", "low", "high"]].to_numpy(), "Rise in log loss when shuffled", 0
    )
    which = (
        f"the {len(table)} of {total:,} predictors that move the risks most"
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
            "The shape of each main effect: the mean risk of a sample of held-out patients, all given that "
            "value. It describes the model, and is no evidence of cause."
        )
        if effects.shapes["class"].nunique() > len(COLOURS):
            caption += f" The first {len(COLOURS)} classes are drawn."
        yield Plot("effects", effects_plot(effects.shapes), caption, effects.shapes)


def describe_sample_size(sizes: pd.DataFrame, result: FitResult) -> str:
    needed, known, separate = rows_needed(sizes), int(learnt_rows(result).sum()), separate_rows(result)
    have = "have a known outcome"
    if "events" in sizes:
        have = f"were followed, with {counted(int(sizes['events'].iloc[0]), 'event')} in all"
    linked = f" They come from {separate:,} patients or groups, and the criteria assume independent rows."
    return (
        f"Riley's criteria ask for {needed:,} rows to estimate {sizes['parameters'].iloc[0]:,} parameters, "
        f"{'and' if known >= needed else 'but only'} {known:,} {have}." + linked * (separate < known)
    )


def sample_size_blocks(sizes: pd.DataFrame, result: FitResult) -> Iterator[Block]:
    several = sizes["class"].nunique() > 1
    yield Paragraph(describe_sample_size(sizes, result))
    rows = [
        [row["class"]] * several
        + [f"{number(row['r_squared'])} ({row['basis']})"]
        + [f"{row[name]:,}" for name in ("shrinkage", "optimism", "overall_risk", "needed")]
        for row in (sizes.drop_duplicates("class") if several else sizes).to_dict("records")
    ]
    headers = ["Cox-Snell R²", "Shrinkage ≤ 10%", "Optimism ≤ 0.05", "Overall risk ±0.05", "Needed"]
    yield Table(["Class"] * several + headers, rows, 1 + several, name="sample_size", data=sizes)
    note = (
        "Riley et al., Statistics in Medicine 2019 (doi:10.1002/sim.7992). The criteria are for a "
        "regression, and more flexible models need more rows."
    )
    if "events" in sizes:
        rate, mean = (quantity(sizes[name].iloc[0]) for name in ("rate", "mean_follow_up"))
        note += (
            f" These are the ones for a time to an event, at a mean follow-up of {mean} and {rate} events "
            "per unit of time. They count all of the follow-up. The R² is from the partial likelihood of the "
            "event's hazard in held-out rows, and the overall risk is that by the last horizon at a constant "
            "rate."
        )
    yield Note(note + " Each class is taken against the rest, which is an approximation." * several)
