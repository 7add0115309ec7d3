"""How well the decisions did: at each threshold, and for each class."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from suture.base.words import number, percent, share_with_interval, short_name, with_interval
from suture.metrics.estimates import Interval
from suture.reporting.document import Block, Heading, Note, Table
from suture.reporting.sections.curves import common_classes
from suture.validation.diagnostics import curves
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns, interval_in


def threshold_blocks(held_out: HeldOut) -> Iterator[Block]:
    table = curves.threshold_table(held_out)
    shares = ("sensitivity", "specificity", "precision", "negative_predictive_value")
    rows = [
        [
            f"{100 * row['threshold']:g}%" + " (in use)" * bool(row["threshold"] == held_out.threshold),
            percent(row["alarms"]),
            *(share_with_interval(interval_in(row, name)) for name in shares),
            number(row["net_benefit"]),
        ]
        for row in table.to_dict("records")
    ]
    headers = ["Threshold", "Alarms", "Sensitivity", "Specificity", "Precision (PPV)", "NPV", "Net benefit"]
    yield Table(headers, rows, name="thresholds", data=table)
    yield Note(
        "A risk at or above the threshold is an alarm; brackets hold 95% intervals. Choose the threshold "
        "from what a missed case and a false alarm cost: one picked for looking best here will do worse "
        "elsewhere."
    )


def class_blocks(held_out: HeldOut) -> Iterator[Block]:
    names, records = ["auc", "sensitivity", "specificity", "precision"], []
    is_common, undefined = common_classes(held_out), Interval(np.nan, np.nan, np.nan)
    for label, (name, count) in enumerate(held_out.outcome.counts.items()):
        records.append({"class": str(name), "rows": count})
        for metric in names:
            records[-1] |= interval_columns(
                metric, held_out.interval(metric, label) if is_common[label] else undefined
            )
    rows = [
        [str(row["class"]), f"{row['rows']:,}", *(with_interval(interval_in(row, name), 2) for name in names)]
        for row in records
    ]
    headers = ["Class", "Rows", *(held_out.outcome.kind.metrics()[name].label for name in names)]
    yield Table(headers, rows, name="classes", data=pd.DataFrame(records))
    yield from confusion_blocks(held_out)


def confusion_blocks(held_out: HeldOut) -> Iterator[Block]:
    counts, word = curves.confusion(held_out), curves.class_word(held_out.outcome.kind)
    repeats, is_weighted = len(held_out.risks), held_out.outcome.case_weights is not None
    digits = int(repeats > 1 and not is_weighted)
    names = called = list(counts.index)
    if is_numbered := word == "class":
        called = [str(place) for place in range(1, len(names) + 1)]
        names = [f"{place}. {name}" for place, name in zip(called, names, strict=True)]
    rows = [
        [name, *(f"{count:,.{digits}f}" if count else "·" for count in row)]
        for name, row in zip(names, counts.to_numpy(), strict=True)
    ]
    called = [f"{'Called ' * (len(rows) < 9)}{short_name(name, 16)}" for name in called]
    yield Heading("Confusion matrix")
    yield Table(
        [f"True {word}", *called], rows, name="confusion", data=counts.add_prefix("called ").reset_index()
    )
    numbered = ", by its number" * is_numbered
    means = f" Counts are means over the {repeats} repeats." * (repeats > 1)
    weighted = " They are weighted, and rounded." if means else " Counts are weighted, and rounded."
    yield Note(f"Each column is the {word} that was called{numbered}.{means}{weighted * is_weighted}")
