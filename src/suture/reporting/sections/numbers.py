"""How well a predicted number and its intervals did on unseen rows."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from suture.base.measurements import decimals_for, measured, measurement
from suture.base.words import share_with_interval
from suture.outcomes.continuous import LEVEL
from suture.reporting.document import Block, Note, Paragraph, Plot, Table
from suture.reporting.plots import residuals as plots
from suture.validation.diagnostics.residuals import by_prediction, residual_histogram
from suture.validation.held_out import HeldOut
from suture.validation.interval_columns import interval_columns, interval_in


def number_plots(held_out: HeldOut) -> Iterator[Block]:
    """Calibration, the residuals and the coverage, each in bands of the prediction.

    No rival is drawn: its bands could differ from these by one patient, whom subtraction would show.
    """
    bands, target = by_prediction(held_out), held_out.outcome.name
    if len(bands) < 2:
        yield Note("The patients are too few, or their predictions too alike, for a calibration plot.")
    else:
        caption = (
            f"Calibration in {len(bands)} bands of the prediction, with 95% intervals. True predictions lie "
            "on the dashed line."
        ) + " A mean that rests on a few far values is left out." * bool(bands["observed"].isna().any())
        data = bands.filter(regex="rows|predicted|observed")
        yield Plot("calibration", plots.calibration_plot(bands, target), caption, data)
        yield from _residuals(bands, target)
    if len(bins := residual_histogram(held_out)):
        caption = (
            "All residuals. The outer bins take in the extremes, and bins of few patients are evened out."
        )
        yield Plot("residual_distribution", plots.histogram_plot(bins), caption, bins)
    if len(bands) > 1 and bands["coverage"].notna().any():
        caption = f"How often the {LEVEL:.0%} interval held the outcome in each band, with 95% intervals."
        yield Plot("coverage", plots.coverage_plot(bands, target), caption)


def _residuals(bands: pd.DataFrame, target: str) -> Iterator[Plot]:
    """Whiskers are drawn only if every band has the patients for them."""
    if bands[["residual_25", "residual_75"]].isna().all(axis=None):
        return
    has_tails = bool(bands[["residual_5", "residual_95"]].notna().all(axis=None))
    tails = ", and the 5th to the 95th centile" * has_tails
    caption = (
        f"Residuals in the same bands: the median and the quartiles{tails}. "
        f"The shade is the mean {LEVEL:.0%} interval."
    )
    figure = plots.residual_plot(bands, target, has_tails=has_tails)
    yield Plot("residuals", figure, caption, bands.filter(regex="predicted|residual"))


def interval_blocks(held_out: HeldOut, by_gaps: pd.DataFrame) -> Iterator[Block]:
    """The coverage and width of the intervals: overall, by number of gaps, and by prediction."""
    overall = {"rows": len(held_out.outcome), "interval_width": held_out.interval("interval_width").value}
    overall |= interval_columns("coverage", held_out.interval("coverage"))
    if pd.isna(overall["coverage"]):
        return
    decimals, parts = decimals_for(held_out.interval("rmse").value), [{"stratum": "All", **overall}]
    parts += by_gaps.to_dict("records") * (len(by_gaps) > 1)
    yield Paragraph(
        f"An interval should hold the outcome {LEVEL:.0%} of the time, whatever the gaps and the prediction."
    )
    rows = [[str(row["stratum"]), *_coverage_cells(row, decimals)] for row in parts]
    headers = ["Rows", "Within the interval", "Mean width"]
    yield Table(
        ["Gaps", *headers], rows, name="coverage", data=pd.DataFrame(parts, columns=["stratum", *overall])
    )
    if len(bands := by_prediction(held_out)) > 1:
        rows = [
            [
                measurement(row["predicted"], decimals),
                measured(interval_in(row, "observed"), decimals),
                " to ".join(measurement(row[end], decimals) for end in ("interval_low", "interval_high")),
                *_coverage_cells(row, decimals),
            ]
            for row in bands.to_dict("records")
        ]
        means = ["Mean prediction", "Mean observed", "Mean interval"]
        yield Table([*means, *headers], rows, 0, name="by_prediction", data=bands)
    repeats = " Rows by prediction are means over the repeats." * (len(held_out.risks) > 1 < len(bands))
    yield Note(f"Brackets hold 95% confidence intervals.{repeats}")


def _coverage_cells(row: Mapping[Any, Any], decimals: int) -> list[str]:
    coverage = share_with_interval(interval_in(row, "coverage"))
    return [f"{row['rows']:,}", coverage, measurement(row["interval_width"], decimals)]
