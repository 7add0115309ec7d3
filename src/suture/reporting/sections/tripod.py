"""The TRIPOD+AI checklist (doi:10.1136/bmj-2023-078378), with the items in short."""

from collections.abc import Iterator, Mapping

import pandas as pd

from suture.base.errors import listed
from suture.outcomes import OutcomeKind
from suture.reporting.document import Block, Paragraph, Table
from suture.reporting.metric_words import metric_name, metric_text
from suture.reporting.sections import methods
from suture.reporting.sections.over_time import last_horizon
from suture.validation.held_out import HeldOut

ITEMS = {
    "1": "Title", "2": "Abstract", "3a": "Context", "3b": "Intended use", "3c": "Health inequalities",
    "4": "Aims", "5a": "Sources of data", "5b": "Dates", "6a": "Setting", "6b": "Eligibility",
    "6c": "Treatments", "7": "Cleaning", "8a": "Definition of the outcome", "8b": "Its assessors",
    "8c": "Blinding", "9a": "Candidate predictors", "9b": "Their definitions", "9c": "Their assessors",
    "10": "Sample size", "11": "Missing data", "12a": "Data splits", "12b": "Coding of predictors",
    "12c": "Model, tuning and validation", "12d": "Variation between centres", "12e": "Measures",
    "12f": "Updating", "12g": "How predictions were computed", "13": "Class imbalance", "14": "Fairness",
    "15": "Output and thresholds", "16": "Development and evaluation data", "17": "Ethics", "18a": "Funding",
    "18b": "Conflicts of interest", "18c": "Protocol", "18d": "Registration", "18e": "Access to data",
    "18f": "Access to code", "19": "Patient involvement", "20a": "Flow of rows", "20b": "Characteristics",
    "20c": "Comparison with development data", "21": "Rows and events", "22": "The full model",
    "23a": "Performance", "23b": "Performance across centres", "24": "Results of updating",
    "25": "Interpretation", "26": "Limitations", "27a": "Gaps in use", "27b": "Users' expertise",
    "27c": "Next steps",
}  # fmt: skip
_DRAFTS = ("1", "2", "9a", "14", "16", "18f", "26")
_IF_DONE = ("12d", "12f", "20c", "23b", "24")


def checklist_blocks(answers: Mapping[str, str]) -> Iterator[Block]:
    """``answers`` holds what the run can say, by item. An empty one does not count."""
    rows = [[item, topic, _status(item, answers), answers.get(item, "")] for item, topic in ITEMS.items()]
    yield Paragraph(
        "The items of TRIPOD+AI (doi:10.1136/bmj-2023-078378), filled where this run can fill them. "
        "Drafts need finishing, and the reasons for each choice are yours to give."
    )
    data = pd.DataFrame(rows, columns=["item", "topic", "status", "answer"])
    answered = [row for row in rows if row[3]]
    yield Table(["Item", "Topic", "Status", "From this run"], answered, 4, name="tripod", data=data)
    for status, lead in (("Not done", "Not part of this run"), ("Author", "Left for you")):
        if items := [
            f"{item} {topic[0].lower()}{topic[1:]}" for item, topic, found, _ in rows if found == status
        ]:
            yield Paragraph(f"{lead}: {'; '.join(items)}.")


def _status(item: str, answers: Mapping[str, str]) -> str:
    if answers.get(item):
        return "Draft" if item in _DRAFTS else "Filled"
    return "Not done" if item in _IF_DONE else "Author"


def common_answers(
    held_out: HeldOut, metrics: pd.DataFrame, subgroups: list[str], seed: int
) -> dict[str, str]:
    """The items that development and external validation answer alike."""
    examined = f"See Subgroups for {listed(subgroups)}." if subgroups else "No subgroup was examined."
    over_time = " and Over time" * (held_out.curves is not None)
    output = [held_out.outcome.kind.describe_output(held_out.rule)]
    output += ["The model gives this risk for any other time within follow-up too."] * bool(over_time)
    return {
        "7": "See Automatic decisions.",
        "12e": methods.describe_measures(held_out),
        "12g": "By suture predict. predictions.csv holds those that were scored here.",
        "14": f"{examined} Nothing was done to equalise performance.",
        "15": " ".join(output),
        "18f": methods.describe_software(seed),
        "20a": "See Rows.",
        "20b": "See Patients.",
        "23a": f"{headline(metrics, held_out.outcome.kind)} See Performance{over_time}.",
        "27a": "Any predictor may be blank. The figures hold for gaps like those in these rows; see Gaps.",
    }


def headline(metrics: pd.DataFrame, kind: OutcomeKind) -> str:
    known, (ranking, error) = kind.metrics(), kind.leading
    first, slope, last = (
        (metric_name(known[name]), metric_text(known[name], metrics.loc[name]))
        for name in (ranking, "calibration_slope", error)
    )
    found = f"The {' was '.join(first)}, the {' '.join(slope)} and the {' '.join(last)}."
    return " ".join([found, *last_horizon(kind)])
