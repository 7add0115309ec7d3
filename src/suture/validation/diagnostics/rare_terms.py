"""Disclosure control of a formula's equation: the coefficients and ratios that rest on too few patients."""

import re
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product

import numpy as np

from suture.base.arrays import Indices, Mask, Matrix
from suture.methods.default.additive import Additive
from suture.methods.default.effects import is_comparison, shown_value
from suture.methods.default.fitted_equation import FittedEquation
from suture.tables.formula.bases import Basis, Levels
from suture.tables.formula.expressions import cells_of, column_named
from suture.tables.formula.steps import varying
from suture.validation.diagnostics.cohort import is_nameable, level_patients
from suture.validation.diagnostics.disclosure import are_few, count_patients


@dataclass(frozen=True)
class RareTerms:
    """The rare ``levels`` of an equation, by column and code, and its ``withheld`` coefficients.

    The intercept describes the reference levels, so it is withheld if any of the ``references`` is rare.
    Where it ``has_rare_cells``, common levels meet in few patients, or few differ in some other factor.
    """

    equation: FittedEquation
    levels: frozenset[tuple[str, int]]
    withheld: Mask
    references: tuple[str, ...]
    has_rare_cells: bool

    @classmethod
    def find(cls, equation: FittedEquation, values: Matrix, patients: Indices) -> "RareTerms":
        schema, terms, cells = equation.schema, equation.design.terms, cells_of(values, equation.schema)
        counts = {one: level_patients(cells[one.name], one, patients) for one in schema if one.is_category}
        levels = frozenset(
            (column.name, code)
            for column, own in counts.items()
            for code in range(len(own))
            if not is_nameable(column, own, code)
        )

        def is_few(rows: Mask) -> bool:
            return bool(are_few(count_patients(patients[rows])))

        def parts(basis: Basis) -> tuple[list[tuple[Mask, bool]], bool]:
            """Each column's rows and whether it is a rare level's; and whether the reference is rare."""
            names = basis.expression.columns
            known: Mask = ~np.isnan(sum(cells[name] for name in names))
            columns = np.full((len(known), len(basis.names())), np.nan)
            with np.errstate(all="ignore"):
                columns[known] = basis.expand({name: cells[name][known] for name in names}, schema)
            if not (is_comparison(basis) or all(column_named(schema, name).is_category for name in names)):
                return [(varying(columns[:, 0]), False)] * len(basis.names()), False
            is_set: Mask = np.nan_to_num(columns) != 0
            codes = basis.codes if isinstance(basis, Levels) else [-1] * is_set.shape[1]
            own = [(rows, (names[0], code) in levels) for rows, code in zip(is_set.T, codes, strict=True)]
            return own, is_few(known & (is_set.sum(axis=1) == 0))

        found = {basis: parts(basis) for term in terms for basis in term.bases}
        references = {name for basis, own in found.items() if own[1] for name in basis.expression.columns}
        at_reference = {name for term in terms if term.columns & references for name in term.columns}
        by_level, by_cell = [], []
        for term in terms:
            for cell in product(*(found[basis][0] for basis in term.bases)):
                by_level.append(any(is_rare for _, is_rare in cell) or bool(term.columns & at_reference))
                by_cell.append(not by_level[-1] and is_few(reduce(np.logical_and, (one for one, _ in cell))))
        has_rare_cells = any(by_cell) or not references <= {name for name, _ in levels}
        return cls(equation, levels, np.logical_or(by_level, by_cell), (*sorted(references),), has_rare_cells)

    @property
    def names(self) -> list[str]:
        return [name for name, own in zip(self.equation.design.names, self.withheld, strict=True) if own]

    def shown_form(self, form: Additive) -> Additive:
        design, terms = self.equation.design, []
        blocks = [pair for pair in zip(design.terms, design.blocks, strict=True) if pair[0].width]
        for (term, block), summand in zip(blocks, form.terms, strict=True):
            marks = zip(summand.pieces, term.by_hand(self.withheld[block].astype(float)), strict=True)
            if pieces := tuple(piece for piece, (is_withheld, _) in marks if not is_withheld):
                terms.append(replace(summand, pieces=pieces))
        return replace(form, terms=tuple(terms))

    def shown_ratios(self) -> FittedEquation:
        """The equation, with only the ratios and curves that may be shown."""
        if (effects := self.equation.effects) is None:
            return self.equation
        kept = ~effects.contrasts[:, self.withheld].any(axis=1)
        kept &= np.array([not self._names_level(label) for label in effects.labels], bool)
        effects = replace(
            effects,
            labels=tuple(label for label, own in zip(effects.labels, kept, strict=True) if own),
            contrasts=effects.contrasts[kept],
            estimates=effects.estimates[:, kept],
            curves=tuple(curve for curve in effects.curves if not self._names_level(curve.where)),
        )
        return replace(self.equation, effects=effects)

    def _names_level(self, label: str) -> bool:
        for name, code in self.levels:
            level = re.escape(shown_value(column_named(self.equation.schema, name), code))
            if re.search(rf"{re.escape(name)}( = |, |, .* against ){level}( against |, | and |$)", label):
                return True
        return False
