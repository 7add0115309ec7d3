"""A table's profile for programs to read. It quotes no patient's cell."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Indices
from suture.base.notices import shareable
from suture.reporting.results_json import as_json
from suture.tasks.profile.distribution import Levels, five_numbers
from suture.tasks.profile.table_profile import Profile
from suture.tasks.profile.words import CLOSE
from suture.validation.leaks import Leaks

_MOST_LISTED = 100


def profile_json(profile: Profile) -> str:
    patterns, copies, little = profile.patterns, profile.duplicates, profile.randomness
    content = {
        "table": profile.table.name,
        "rows": len(profile.table.frame),
        "complete_rows": patterns.complete_rows,
        "sampled_rows": profile.sampled,
        "group": profile.decisions.group,
        "columns": {name: _column(profile, name) for name in profile.decisions.names},
        "pattern_count": len(patterns.counts),
        "patterns": [{"blank": names, "rows": rows} for names, rows in patterns.commonest(_MOST_LISTED)],
        "little": little and little.test._asdict() | {"rows": little.rows, "columns": little.columns},
        "implausible": [
            {"column": found.column, "reason": found.reason, "count": len(found.rows)}
            | {"rows": (found.rows[:_MOST_LISTED] + 1).tolist()}
            for found in profile.implausible
        ],
        "duplicates": {
            "count": len(copies.rows),
            "rows": (copies.rows[:_MOST_LISTED] + 1).tolist(),
            "originals": (copies.originals[:_MOST_LISTED] + 1).tolist(),
            "columns": copies.columns,
        },
        "relations": profile.relations,
        "related": profile.kinship.pairs(CLOSE)[:_MOST_LISTED] if profile.kinship else [],
        "leaks": profile.leaks and _leaks(profile.leaks),
        "notices": [
            {"column": n.column, "text": n.text, "doubtful": n.doubtful} for n in shareable(profile.notices)
        ],
    }
    return as_json(content)


def _column(profile: Profile, name: str) -> dict[str, Any]:
    read, decided = profile.table.decisions[name], profile.decisions[name]
    cells = profile.table.frame[name]
    return {
        "kind": read.kind,
        "role": decided.role,
        "reason": decided.reason or None,
        "gaps": int(cells.isna().sum()),
        "distinct": int(cells.nunique()),
        "missing_codes": read.missing,
        **(_values(cells, profile.groups) if read.role == "predictor" else {}),
        "gap_predictors": [asdict(clue) for clue in profile.clues.get(name, ())],
        "probably_not_applicable": profile.rules.get(name),
    }


def _values(cells: pd.Series, groups: Indices) -> dict[str, Any]:
    """A number that is withheld is null, and a count is then text: ``<5`` or a range."""
    if cells.count() and pd.api.types.is_numeric_dtype(cells):
        return {
            name: None if np.isnan(value) else value for name, value in five_numbers(cells, groups).items()
        }
    levels = Levels.of(cells, groups)
    counts = levels.counts[:_MOST_LISTED]
    found = zip(levels.names, counts.low.tolist(), counts.texts(), counts.is_exact, strict=False)
    return {"levels": {name: rows if is_exact else text for name, rows, text, is_exact in found}}


def _leaks(leaks: Leaks) -> dict[str, Any]:
    gaps = leaks.gaps_alone
    return {
        "left_out": leaks.left_out,
        "kept": leaks.kept,
        "suspects": leaks.suspects,
        "gaps_alone": gaps
        and {"auc": gaps.auc._asdict(), "separates": leaks.gaps_separate, "columns": gaps.columns},
    }
