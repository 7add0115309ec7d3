"""An equation's ratios and tests, as tables and in words."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from suture.base.arrays import Matrix
from suture.base.errors import listed
from suture.base.labels import Labels
from suture.base.words import UNDEFINED
from suture.methods.default.effects import Effects
from suture.methods.default.links import Cumulative, Hazards
from suture.mice.pooling.proportionality import ALL_TERMS
from suture.mice.pooling.words import interval_text, p_value_text
from suture.tables.formula.design import Design
from suture.tables.formula.steps import PER_DOUBLING, Step

DIFFERENCE = "Mean difference"

_SIGNIFICANT = 0.05
# What is proportional, along what it may drift, what a ratio then averages, and where to look.
_ASSUMPTIONS = {
    Hazards.ratio: ("hazards", "with time", "follow-up", "horizon"),
    Cumulative.ratio: ("odds", "along the scale", "its steps", "step"),
}


def column_name(effect: str) -> str:
    return effect.removeprefix("Common ").lower().replace(" ", "_")


def stepped(term: str, steps: Sequence[Step], labels: Labels) -> str:
    """``Age, per 10 years``. A doubling is of the column, so its logarithm goes unsaid."""
    if steps and all(step.words == PER_DOUBLING for step in steps):
        term = re.sub(r"\blog(?:2|10)?\((`[^`]*`|[^()]*)\)", r"\1", term)
    return labels.in_term(term) + f", {' and '.join(step.text(labels) for step in steps)}" * bool(steps)


def ratio_cells(ratios: pd.DataFrame) -> list[list[str]]:
    """One of `FittedEquation.ratios` as text, headers first."""
    rows = [
        [
            str(term),
            interval_text(interval, is_ratio=ratios.columns[0] != column_name(DIFFERENCE)),
            _figures(used),
        ]
        for term, *interval, used in ratios.itertuples()
    ]
    return [["Term", "Unshrunk (95% CI)", "In the equation"], *rows]


def proportionality_table(design: Design, tests: Matrix) -> pd.DataFrame:
    terms = pd.Index([*(term.label for term in design.terms), ALL_TERMS], name="term")
    return pd.DataFrame(tests, terms, ["chi_square", "df", "p_value"])


def assumption(effect: str) -> str:
    return f"proportional {_ASSUMPTIONS[effect][0]}"


def proportionality_cells(effect: str, tests: pd.DataFrame, labels: Labels) -> list[list[str]]:
    """A `proportionality_table` as text, headers first."""
    rows = [
        [labels.in_term(term), f"{size:.2f}", f"{df:.0f}", p_value_text(p)]
        for term, size, df, p in tests.dropna().itertuples()
    ]
    return [[assumption(effect).capitalize(), "Chi-square", "df", "p"], *rows]


def ratios_title(effect: str, cause: str) -> str:
    titles = {"event": "the event", "competing": "the competing event"}
    return f"Cause-specific hazard ratios of {titles[cause]}" if cause in titles else f"{effect}s"


def describe_ratios(effect: str, effects: Effects, imputations: int) -> str:
    word, interacts = f"{effect.split()[-1].lower()}s", any(":" in label for label in effects.labels)
    competes, has_blanks = len(effects.estimates) > 1, bool(np.isnan(effects.estimates[..., 0]).any())
    return " ".join(
        [
            f"Unshrunk {word} are from the rows that the model was developed on, and are the ones to quote.",
            "Those in the equation are for prediction.",
            "A number's is for the step beside it, or for two values: its quartiles, where those differ.",
            *["A term with a colon says how one column changes the other's effect."] * interacts,
            *["A common odds ratio above 1 favours the higher grades."] * (effect == Cumulative.ratio),
            *[f"The {word} are pooled over {imputations} imputations by Rubin's rules."] * bool(imputations),
            *["Rows are weighted, so errors are design-based."] * effects.is_weighted,
            *["Rows repeat within patients or groups, so errors are cluster-robust."] * effects.is_clustered,
            *["A cause-specific ratio compares rates in those with neither event, not risks."] * competes,
            *["n/a marks what these rows cannot estimate, as for a rare level or one without events."]
            * has_blanks,
        ]
    )


def not_proportional(tests: pd.DataFrame) -> str:
    """What fails the test. Unless all terms together do, one must fail after Bonferroni's correction."""
    terms, fails = tests["p_value"].iloc[:-1].dropna(), bool(tests["p_value"].iloc[-1] < _SIGNIFICANT)
    failing = terms.index[terms * (1 if fails else len(terms)) < _SIGNIFICANT]
    return listed(failing) if len(failing) else "the terms together" * fails


def judge_proportionality(effect: str, tests: pd.DataFrame) -> str:
    what, along, whole, part = _ASSUMPTIONS[effect]
    if tests["p_value"].isna().all():
        return f"Proportional {what} cannot be tested in these rows."
    if not (failing := not_proportional(tests)):
        return f"There is no clear sign that the {column_name(effect).replace('_', ' ')}s change {along}."
    return (
        f"{what.capitalize()} are not proportional for {failing}: the effect changes {along}, so its ratio "
        f"is an average over {whole}. Check the calibration at each {part}."
    )


def ratios_text(
    effect: str, ratios: Mapping[str, pd.DataFrame], tests: Sequence[pd.DataFrame], labels: Labels
) -> str:
    """Each score's ratios under their title, and any test of proportionality."""
    parts = []
    for at, (title, table) in enumerate(ratios.items()):
        parts.append(f"{title}\n{_aligned(ratio_cells(table))}")
        parts += [
            f"{_aligned(proportionality_cells(effect, own, labels))}\n{judge_proportionality(effect, own)}"
            for own in tests[at : at + 1]
        ]
    return "\n\n".join(parts)


def _figures(value: float) -> str:
    return UNDEFINED if np.isnan(value) else f"{value:z#.5g}".rstrip(".")


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
