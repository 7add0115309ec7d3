"""A table's profile as sections of sentences and tables. The terminal and the page share them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.errors import counted, listed
from suture.base.privacy import FEWEST_PATIENTS
from suture.base.settings import Setting
from suture.base.words import percent, quantities
from suture.reporting.document import Paragraph, Section, Table
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tasks.profile.distribution import Levels, five_numbers
from suture.tasks.profile.gap_causes import Clue
from suture.tasks.profile.table_profile import Profile
from suture.validation.diagnostics.cohort import OTHER
from suture.validation.diagnostics.not_applicable import not_applicable_advice
from suture.validation.diagnostics.suppression import FEW

CLOSE = 0.9
_MOST_PATTERNS, _MOST_PAIRS, _MOST_EXAMPLES, _LONGEST_LEVEL = 8, 10, 3, 24
_DISCLOSURE = (
    f"A range leaves out the {FEWEST_PATIENTS - 1} patients at each end. Levels and patterns that fewer than "
    f"{FEWEST_PATIENTS} patients have are not named."
)


def sections(
    profile: Profile, most_clues: int | None = None, *, quote_cells: bool = False
) -> dict[str, Section]:
    """The sections that are not empty. ``most_clues`` bounds the columns whose gaps are explained.

    Only the terminal may ``quote_cells``, so that the table's owner can correct them.
    """
    found = {
        "columns": _columns(profile),
        "patterns": _patterns(profile),
        "clues": _clues(profile, most_clues),
        "implausible": _implausible(profile, quote_cells),
        "duplicates": _duplicates(profile),
        "relations": _relations(profile),
        "related": _related_columns(profile),
    }
    return {key: section for key, section in found.items() if section.blocks}


def _section(title: str, lines: Sequence[str], table: Table | None = None) -> Section:
    return Section(title, [*map(Paragraph, lines), *([table] if table and table.rows else [])])


def _columns(profile: Profile) -> Section:
    rows, labels = [], profile.table.decisions.shown
    for column in profile.decisions:
        cells = profile.table.frame[column.name]
        gaps = int(cells.isna().sum())
        values = _values(cells, profile.table.decisions[column.name], profile.groups)
        kind, role = profile.table.decisions[column.name].kind, column.reason or column.role
        name = labels(column.name) + f"\n{column.name}" * bool(labels.renamed([column.name]))
        rows.append([name, kind, role, values, _count(gaps, len(cells)) if gaps else ""])
    return _section("Columns", [_DISCLOSURE], Table(("Column", "Kind", "Role", "Values", "Gaps"), rows, 4))


def _values(cells: pd.Series, column: ColumnDecision, groups: Indices) -> str:
    """No cell of an identifier, a date or free text is shown."""
    if not (distinct := cells.nunique()):
        return ""
    if column.role == "predictor":
        is_quantity = pd.api.types.is_numeric_dtype(cells) and distinct > 2
        if described := (_range if is_quantity else _commonest)(cells, groups):
            return described
    return f"{distinct:,} different"


def _range(cells: pd.Series, groups: Indices) -> str:
    low, _, median, _, high = five_numbers(cells, groups).values()
    first, middle, last = quantities(low, median, high)
    return "" if np.isnan(low) else f"{first} to {last}" + f", median {middle}" * (not np.isnan(median))


def _commonest(cells: pd.Series, groups: Indices) -> str:
    levels = Levels.of(cells, groups)
    if levels.names == [OTHER]:
        return ""
    counts = levels.counts[:_MOST_EXAMPLES]
    shares = [
        FEW if few else "≈" * (not is_exact) + percent(rows / cells.count())
        for rows, few, is_exact in zip(counts.middle, counts.few, counts.is_exact, strict=True)
    ]
    common = [f"{name[:_LONGEST_LEVEL]} ({share})" for name, share in zip(levels.names, shares, strict=False)]
    more = f" and {cells.nunique() - _MOST_EXAMPLES:,} more" * (len(levels.names) > _MOST_EXAMPLES)
    return ", ".join(common) + more


def _count(rows: int, total: int) -> str:
    return f"{rows:,} ({percent(rows / total)})"


def _patterns(profile: Profile) -> Section:
    patterns = profile.patterns
    if not patterns.columns:
        return Section("Patterns of gaps", [])
    rows = [
        [listed(names) or "none", _count(count, len(profile.table.frame))]
        for names, count in patterns.commonest(_MOST_PATTERNS)
    ]
    lines = [f"The rows fall into {counted(len(patterns.counts), 'pattern')}.", _little(profile)]
    if profile.leaks and profile.leaks.gaps_alone:
        then = " `suture fit` stops at that." if profile.leaks.gaps_separate else ""
        auc = profile.leaks.gaps_alone.auc.value
        lines.append(f"The gaps alone predict the outcome with an AUC of {auc:.2f}.{then}")
    return _section("Patterns of gaps", lines, Table(("Blank columns", "Rows"), rows))


def _little(profile: Profile) -> str:
    if profile.randomness is None:
        return "Little's test needs gaps in numbers or two-level columns, and more rows than columns."
    test, scope = profile.randomness.test, profile.randomness
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    if test.p_value < 0.05:
        finding = "The gaps are not completely at random, so the complete rows are not a fair sample."
    elif any(clue.when not in ("blank", "filled") for clues in profile.clues.values() for clue in clues):
        finding = (
            "The test finds nothing, yet values predict some gaps, so those are not completely at random."
        )
    else:
        finding = "That gives no evidence against gaps completely at random, and no proof of them."
    return (
        f"Little's test, on {counted(len(scope.columns), 'column')} and {counted(scope.rows, 'row')}: "
        f"chi-squared {test.statistic:,.1f} on {test.df:,} df, {p_value}. {finding}"
    )


def _clues(profile: Profile, most: int | None) -> Section:
    lines = [not_applicable_advice(name, rule) for name, rule in profile.rules.items()]
    explained = [name for name, clues in profile.clues.items() if clues]
    emptiest = set(profile.table.frame[explained].count().sort_values(kind="stable").index[:most])
    label = profile.table.decisions.shown.bare
    rows = [
        [label(name), "; ".join(f"{label(clue.column)} {_clue(clue)}" for clue in profile.clues[name])]
        for name in explained
        if name in emptiest
    ]
    if len(rows) < len(explained):
        page = Setting("output", "FILE.html")
        lines.append(f"Below are the {len(rows)} emptiest of {len(explained):,} columns; {page} has all.")
    if unexplained := [
        name for name, clues in profile.clues.items() if not clues and name not in profile.rules
    ]:
        lines.append(f"No one column clearly predicts the gaps of {listed(unexplained)}.")
    if profile.clues and profile.sampled < len(profile.table.frame):
        lines.append(f"This rests on {profile.sampled:,} rows drawn at random.")
    return _section(
        "What predicts each gap", lines, Table(("Column", "Blank more often where (AUC)"), rows, 2)
    )


def _clue(clue: Clue) -> str:
    state = f"{clue.when} {clue.level}" if clue.when in ("is", "is not") else f"is {clue.when}"
    return f"{state} ({clue.auc:.2f})"


def _implausible(profile: Profile, quote_cells: bool) -> Section:
    rows = []
    for found in profile.implausible:
        examples = [profile.table.locate(row) for row in found.rows[:_MOST_EXAMPLES].tolist()]
        if quote_cells:
            examples = [f"{value:g} ({place})" for value, place in zip(found.values, examples, strict=False)]
        rows.append(
            [
                profile.table.decisions.shown(found.column),
                found.reason,
                ", ".join(examples),
                f"{len(found.rows):,}",
            ]
        )
    as_gap = Setting("missing", "VALUE", "COL")
    advice = f"These are used as they are. Correct the file, or make one a gap with {as_gap}."
    headers = ("Column", "Why", "Such as", "Cells")
    return _section("Implausible values", [advice if rows else "None found."], Table(headers, rows, 3))


def _duplicates(profile: Profile) -> Section:
    found, locate = profile.duplicates, profile.table.locate
    lines = [f"'{copy}' is a copy of '{original}'." for copy, original in found.columns.items()]
    if len(found.rows):
        first = zip(found.rows[:_MOST_EXAMPLES].tolist(), found.originals.tolist(), strict=False)
        examples = ", ".join(f"{locate(row)} repeats {locate(original)}" for row, original in first)
        lines.append(
            f"Copies of an earlier record, apart from identifiers, dates and free text: "
            f"{counted(len(found.rows), 'row')} ({examples}). Validation keeps copies in one fold."
        )
    return _section("Duplicates", lines or ["None found."])


def _relations(profile: Profile) -> Section:
    lead = "These hold to within rounding, apart from a few slips. `impute` and `pool` keep them."
    table = Table(("Relation",), [[relation] for relation in profile.relations], 1)
    return _section("Exact relations", [lead] if profile.relations else [], table)


def _related_columns(profile: Profile) -> Section:
    if profile.kinship is None:
        return Section("Related columns", [])
    pairs, label = profile.kinship.pairs(CLOSE), profile.table.decisions.shown.bare
    rows = [[label(first), label(second), f"{size:.2f}"] for first, second, size in pairs[:_MOST_PAIRS]]
    line = f"Pairs with a rank correlation of {CLOSE} or more, in either direction: {len(pairs):,}."
    return _section("Related columns", [line], Table(("Column", "Column", "Correlation"), rows, 2))
