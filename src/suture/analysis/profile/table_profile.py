"""All that is found in one table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.analysis.findings.disclosure import groups_of
from suture.analysis.leaks import Leaks
from suture.analysis.profile.duplicates import Duplicates
from suture.analysis.profile.gap_causes import Clue, find_clues, find_rules
from suture.analysis.profile.implausible import Implausible, find_implausible
from suture.analysis.profile.kinship import Kinship
from suture.analysis.profile.patterns import Patterns
from suture.analysis.profile.randomness import Randomness, judge_randomness
from suture.analysis.profile.ranks import Ranks
from suture.base.arrays import Indices
from suture.tables.decisions import Decisions, Notice
from suture.tables.encoding import MOST_MODELLED_COLUMNS, encode, infer_schema
from suture.tables.table import Table

MOST_ROWS = 20_000
_MOST_CELLS = 4_000_000


@dataclass(frozen=True)
class Profile:
    """Counts cover every row. ``clues``, ``rules`` and ``kinship`` rest on ``sampled`` rows drawn at random.

    ``rules`` holds the condition under which a column's gaps probably do not apply. ``leaks`` needs a target.
    ``groups`` numbers each row's patient.
    """

    table: Table
    decisions: Decisions
    notices: tuple[Notice, ...]
    leaks: Leaks | None
    groups: Indices
    patterns: Patterns
    implausible: tuple[Implausible, ...]
    duplicates: Duplicates
    sampled: int
    clues: dict[str, list[Clue]]
    rules: dict[str, str]
    randomness: Randomness | None
    kinship: Kinship | None

    @classmethod
    def of(
        cls, table: Table, decisions: Decisions, notices: tuple[Notice, ...], leaks: Leaks | None, seed: int
    ) -> "Profile":
        """Study the columns that the reader would model, whether or not they may predict this outcome."""
        frame = table.frame[table.decisions.predictors]
        sample, groups = bounded_sample(frame, seed), groups_of(table.frame, decisions.group)
        sampled = groups[sample.index]
        if frame.shape[1] > MOST_MODELLED_COLUMNS:
            text = (
                f"A model takes {MOST_MODELLED_COLUMNS:,} columns. Only the first so many are compared here."
            )
            notices = (Notice("", text, True), *notices)
        schema = infer_schema(sample)[0]
        values = encode(sample, schema)
        ranks = Ranks.of(values, schema, sampled) if len(schema) > 1 else None
        return cls(
            table=table,
            decisions=decisions,
            notices=notices,
            leaks=leaks,
            groups=groups,
            patterns=Patterns.of(frame, groups),
            implausible=tuple(find_implausible(frame)),
            duplicates=Duplicates.of(frame, groups, table.frame[table.decisions.identifiers]),
            sampled=len(sample),
            clues=find_clues(values, schema, ranks, sampled) if ranks else {},
            rules={
                name: rule
                for name, rule in find_rules(sample, sampled).items()
                if decisions[name].role == "predictor" and not decisions[name].not_applicable
            },
            randomness=judge_randomness(values, schema),
            kinship=Kinship.of(ranks, schema.names) if ranks else None,
        )


def bounded_sample(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Random rows, few enough to compare every column with every other."""
    most = min(MOST_ROWS, _MOST_CELLS // int(np.clip(frame.shape[1], 1, MOST_MODELLED_COLUMNS)))
    return frame.iloc[np.random.default_rng(seed).permutation(len(frame))[:most], :MOST_MODELLED_COLUMNS]
