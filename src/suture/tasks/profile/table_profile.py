"""All that is found in one table."""

from dataclasses import dataclass

from suture.base.arrays import Indices
from suture.base.notices import Notice
from suture.relations.search import find_relations
from suture.tables.checks.implausible import Implausible, find_implausible
from suture.tables.column_inference.decisions import Decisions
from suture.tables.matrix.encoding import MOST_MODELLED_COLUMNS, encode, infer_schema
from suture.tables.reading.table import Table
from suture.tasks.profile.duplicates import Duplicates
from suture.tasks.profile.gap_causes import Clue, find_clues
from suture.tasks.profile.randomness import Randomness, little_on_sample
from suture.tasks.profile.ranks import Ranks
from suture.tasks.profile.variable_clustering import VariableClustering
from suture.validation.diagnostics.disclosure import groups_of
from suture.validation.diagnostics.gap_patterns import Patterns
from suture.validation.diagnostics.not_applicable import bounded_sample, find_rules
from suture.validation.leaks import Leaks


@dataclass(frozen=True)
class Profile:
    """What `suture.profile` finds in a table.

    Attributes
    ----------
    table : Table
        The table as it was read.
    decisions : Decisions
        Each column's kind and role.
    notices : tuple of Notice
        What was decided or doubted.
    leaks : Leaks or None
        The columns that give the outcome away. None without a target.
    groups : ndarray of int
        A number for each row's patient.
    patterns : Patterns
        Which columns are blank together, and in how many rows.
    implausible : tuple of Implausible
        Values that are unlikely to be real, by column.
    duplicates : Duplicates
        Rows and columns that are in the table twice.
    sampled : int
        How many random rows the next four attributes rest on.
    clues : dict of str to list of Clue
        The columns that best predict each column's gaps.
    rules : dict of str to str
        The condition under which a column's gaps probably do not apply.
    randomness : Randomness or None
        Little's test that the gaps are completely at random, where it is possible.
    kinship : VariableClustering or None
        The rank correlations between columns. None with fewer than two.
    relations : tuple of str
        The exact relations between columns, in words, such as ``"bmi = weight / height²"``.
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
    kinship: VariableClustering | None
    relations: tuple[str, ...] = ()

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
            randomness=little_on_sample(values, schema),
            kinship=VariableClustering.of(ranks, schema.names) if ranks else None,
            relations=tuple(find_relations(values, schema, sampled).describe(schema)),
        )
