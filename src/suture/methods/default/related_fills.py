"""The default imputer's fills, made to obey the exact relations between a table's columns."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.methods.contracts import Training
from suture.methods.default.blend import Blend, BlendModel
from suture.relations.keeping import Relations
from suture.relations.one_hot import OneHot
from suture.relations.search import find_relations


@state("related-fills")
class RelatedFills:
    """Calculates what a row determines, lets the ``model`` guess the rest, and reconciles those guesses."""

    relations: Relations
    model: BlendModel

    @property
    def exact_columns(self) -> list[int]:
        """The columns whose fills are valid already. A calculated one may lie beyond the range seen."""
        return [column for linked in self.relations.sets for column in linked.columns]

    def fill(self, values: Matrix) -> Matrix:
        return in_chunks(lambda chunk: self.fill_columns(chunk, range(values.shape[1])), values)

    def fill_columns(self, values: Matrix, columns: Iterable[int]) -> Matrix:
        known, wanted = self.relations.deduce(values), set(columns)
        concerned = Relations(tuple(one for one in self.relations.sets if wanted & set(one.columns)))
        wanted.update(*(linked.columns for linked in concerned.sets))
        guesses = self.model.fill_columns(known, sorted(wanted))
        return concerned.reconcile(known, self._with_chances(known, guesses, concerned))

    def _with_chances(self, known: Matrix, guesses: Matrix, relations: Relations) -> Matrix:
        """One-hot columns compete by the normal model's chances, held to the side of the model's guess."""
        flags = [at for one in relations if isinstance(one, OneHot) for at in one.columns]
        rows = np.flatnonzero(np.isnan(known[:, flags]).any(axis=1))
        if len(rows):
            coding, cells = self.model.normal.coding, np.ix_(rows, np.array(flags))
            chances = coding.unscale(self.model.normal.features(known[rows]))[:, coding.starts[flags]]
            guesses[cells] = np.where(guesses[cells] == 1, chances.clip(0.51), chances.clip(max=0.49))
        return guesses


@dataclass(frozen=True)
class RelatedBlend(Blend):
    """A normal model's guess, blended with randomised trees that start from it.

    It keeps the exact relations between columns, and learns from at most 20,000 rows.
    """

    def fit(self, training: Training) -> BlendModel | RelatedFills:  # type: ignore[override]
        relations = find_relations(training.values, training.schema, training.patients)
        model = super().fit(training)
        return RelatedFills(relations, model) if relations else model
