"""The default imputer's fills, made to obey the exact relations between a table's columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Protocol

import numpy as np

from suture.base.arrays import Matrix
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.methods.contracts import Training
from suture.relations.keeping import Relations
from suture.relations.one_hot import OneHot
from suture.relations.search import find_relations


class Guesser(Protocol):
    @property
    def normal(self) -> NormalModel: ...

    def fill(self, values: Matrix) -> Matrix: ...

    def fill_columns(self, values: Matrix, columns: Iterable[int]) -> Matrix: ...


@state("related-fills")
class RelatedFills:
    """Calculates what a row determines, lets the ``model`` guess the rest, and reconciles those guesses."""

    relations: Relations
    model: Guesser

    @property
    def normal(self) -> NormalModel:
        return self.model.normal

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
        rows = np.isnan(known[:, flags]).any(axis=1)
        if rows.any():
            coding, cells = self.normal.coding, np.ix_(rows, flags)
            chances = coding.unscale(self.normal.features(known[rows]))[:, coding.starts[flags]]
            guesses[cells] = np.where(guesses[cells] == 1, chances.clip(0.51), chances.clip(max=0.49))
        return guesses


def keeping_relations(fit: Callable[[Training], Guesser], training: Training) -> Guesser:
    """Fit a model on the rows with their determined gaps calculated, and keep the relations in its fills."""
    relations = find_relations(training.values, training.schema, training.patients)
    if not relations:
        return fit(training)
    return RelatedFills(relations, fit(replace(training, values=relations.deduce(training.values))))
