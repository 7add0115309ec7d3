"""A table's profile for programs to read. It holds no cell of an identifier, a date or free text."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from suture.analysis.leaks import Leaks
from suture.analysis.profile.table_profile import Profile
from suture.reporting.profile import CLOSE
from suture.reporting.results_json import as_json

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
            | {
                "rows": (found.rows[:_MOST_LISTED] + 1).tolist(),
                "values": found.values[:_MOST_LISTED].tolist(),
            }
            for found in profile.implausible
        ],
        "duplicates": {
            "count": len(copies.rows),
            "rows": (copies.rows[:_MOST_LISTED] + 1).tolist(),
            "originals": (copies.originals[:_MOST_LISTED] + 1).tolist(),
            "columns": copies.columns,
        },
        "related": profile.kinship.pairs(CLOSE)[:_MOST_LISTED] if profile.kinship else [],
        "leaks": profile.leaks and _leaks(profile.leaks),
        "notices": [{"column": n.column, "text": n.text, "doubtful": n.doubtful} for n in profile.notices],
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
        **(_values(cells.dropna()) if read.role == "predictor" else {}),
        "gap_predictors": [asdict(clue) for clue in profile.clues.get(name, ())],
        "probably_not_applicable": profile.rules.get(name),
    }


def _values(seen: pd.Series) -> dict[str, Any]:
    if len(seen) and pd.api.types.is_numeric_dtype(seen):
        quartiles = seen.astype(float).quantile([0, 0.25, 0.5, 0.75, 1])
        return dict(zip(("min", "q1", "median", "q3", "max"), quartiles, strict=True))
    return {
        "levels": {str(level): int(rows) for level, rows in seen.value_counts().head(_MOST_LISTED).items()}
    }


def _leaks(leaks: Leaks) -> dict[str, Any]:
    gaps = leaks.gaps_alone
    return {
        "left_out": leaks.left_out,
        "kept": leaks.kept,
        "suspects": leaks.suspects,
        "gaps_alone": gaps
        and {"auc": gaps.auc._asdict(), "separates": leaks.gaps_separate, "columns": gaps.columns},
    }
