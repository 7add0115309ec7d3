"""The report of `suture fit`."""

from collections.abc import Iterator

import pandas as pd

from suture.analysis.evaluation import Evaluation
from suture.analysis.fit_result import FitResult
from suture.reporting import summary
from suture.reporting.report import performance
from suture.reporting.report.document import Block, Report, Section, Table, Text


def development_report(result: FitResult) -> Report:
    evaluation, scored = result.evaluation, result.evaluation.scored
    rivals = {
        name: theirs
        for name, (_, theirs) in evaluation.rivals.items()
        if len(theirs.outcome) == len(scored.outcome)
    }
    sections = [
        Section("Performance", [*_figures(evaluation), *performance.curve_blocks(scored, rivals)]),
        Section("Thresholds", performance.threshold_blocks(scored)),
        Section("Each class", performance.class_blocks(scored)),
    ]
    return Report(
        f"A predictor from {result.name}",
        " ".join(summary.describe_run(result)),
        summary.verdict(evaluation),
        [],
        sections,
    )


def _figures(evaluation: Evaluation) -> Iterator[Block]:
    data = pd.concat([evaluation.figures, evaluation.baseline.add_prefix("logistic_")], axis="columns")
    headers = ["", "Model (95% interval)", "Logistic regression", ""]
    yield Table("performance", data.reset_index(), headers, summary.figure_rows(evaluation))
    yield Text(summary.describe_calls(evaluation.scored), "note")
