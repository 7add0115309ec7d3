"""From a table of new patients to the rows that a model takes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from suture.base.arrays import Mask, Matrix
from suture.base.errors import SutureError, counted, listed
from suture.base.notices import Notice, merged
from suture.base.questions import question, questions_about
from suture.base.settings import Setting
from suture.base.words import quantities, quantity, with_interval
from suture.estimators.earlier_visits import earlier_values
from suture.estimators.learning import limit_of
from suture.estimators.model import PredictionModel
from suture.estimators.novelty import far_values, shifted_columns
from suture.methods.default.points.model import PointsScore
from suture.tables.checks.stray_cells import StrayCells
from suture.tables.column_inference.decisions import ColumnDecision, Decisions
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column
from suture.tables.reading.interpreting import Table, not_applicable, read_table
from suture.tables.settings.options import ReadOptions
from suture.validation.history import unfilled
from suture.validation.landmarking.tables import Landmarked
from suture.validation.typed_cells import beside_cuts

_ROWS_FOR_A_CODING = 5
_FAR = "Some values lie far outside the training range (the column 'unusual' marks their rows)"


@dataclass(frozen=True)
class NewPatients:
    """A table, its encoded ``values``, and the cells among them that need care.

    An ``unseen`` cell says something that the model cannot use, such as a new level, and is a gap in
    ``values``. A ``far`` one lies far outside the training range, or is a step beyond a scale of two.
    Where a model's landmark made the rows from visits, ``landmarked`` says how.
    """

    table: Table
    model: PredictionModel
    values: Matrix
    inapplicable: Mask
    unseen: Mask
    far: Mask
    landmarked: Landmarked | None = None

    @classmethod
    def read(cls, source: Any, model: PredictionModel, reading: ReadOptions | None = None) -> "NewPatients":
        """Read a file or a DataFrame as the training table was read."""
        return cls.of(read_table(source, reading or ReadOptions(), decisions_of(model)), model)

    @classmethod
    def of(cls, table: Table, model: PredictionModel) -> "NewPatients":
        """Each row of a table or, if the model has a landmark, each patient."""
        if not (model.landmark and model.landmark.are_visits(table.frame)):
            return cls.by_row(table, model)
        landmarked = Landmarked.to_predict(table, model.landmark)
        return replace(cls.by_row(landmarked.table, model), landmarked=landmarked)

    @classmethod
    def by_row(cls, table: Table, model: PredictionModel) -> "NewPatients":
        table = beside_cuts(table, _cuts(model))
        schema, frame = model.inputs.schema, table.frame
        if absent := [name for name in schema.names if name not in frame]:
            raise SutureError(
                f"Cannot use {table.name}. It lacks columns that the model uses: {listed(absent, 20)}. "
                "Add them; a column may be left blank."
            )
        values = encode(frame, schema, warn=False)
        inapplicable = not_applicable(frame, table.decisions).reindex(columns=schema.names, fill_value=False)
        unseen = np.isnan(values) & frame[schema.names].notna().to_numpy()
        far = far_values(values, schema, model.normal.coding)
        for at, column in enumerate(schema):
            unseen[:, at] |= table.unread.get(column.name, np.False_)
            if column.is_category and frame[column.name].dtype.kind in "iuf" and len(column.levels) == 2:
                numbers = frame[column.name].to_numpy(dtype=float, na_value=np.nan)
                far[:, at] = ~np.isnan(values[:, at]) & ~np.isin(
                    numbers, np.array(column.levels, dtype=object)
                )
        return cls(table, model, values, inapplicable.to_numpy(dtype=bool), unseen, far)

    def questions(self, others: Collection[str | None] = ()) -> list[Notice]:
        """What leaves the file without a safe reading, in the model's columns or in some ``others``."""
        found = questions_about(self.table.notices, [*self.model.inputs.schema.names, *others])
        found += [one.notice(self.table.sheet, stops=True) for one in self.strays if one.between is not None]
        asked, banded = {notice.column for notice in found}, _cuts(self.model)
        for column, is_new, unseen in zip(self.model.inputs.schema, self.far.T, self.unseen.T, strict=True):
            cells = self.table.frame[column.name]
            if column.name in banded and not self.table.decisions[column.name].trusted:
                unseen = unseen | (cells.abs() > limit_of(column)).to_numpy(dtype=bool, na_value=False)
            wild = (unseen & cells.notna()).sum() * (not column.is_category and column.name not in asked)
            if wild >= max(_ROWS_FOR_A_CODING, cells.count() / 5):
                found.append(_unit_question(column, wild))
            if column.is_category and is_new.sum() >= _ROWS_FOR_A_CODING and cells.nunique() == 2:
                found += (
                    [] if self.table.decisions[column.name].trusted else [_coding_question(column, cells)]
                )
        return found

    @cached_property
    def strays(self) -> list[StrayCells]:
        """The values that stand apart both in this table and from the training table's."""
        schema = self.model.inputs.schema
        odd = dict(zip(schema.names, (self.far | self.unseen).T, strict=True))
        suspects = self.table.frame[[name for name, rows in odd.items() if rows.any()]]
        found = StrayCells.find(suspects, self.table.decisions.trusted)
        return [one for one in found if one.between is not None or odd[one.name][one.rows].all()]

    def earlier(self, values: Matrix) -> Matrix | None:
        """These rows' ``values`` as last known at an earlier visit, if there is any that the model uses."""
        if (visits := self.model.visits_in(self.table.frame)) is None:
            return None
        exempt = unfilled(self.table, self.model.inputs.schema.names)
        return np.where(exempt, np.nan, earlier_values(values, visits))

    def history_notices(self) -> list[Notice]:
        """Whether gaps are filled from earlier visits, as the model's figures assume."""
        card = self.model.card
        if not (card and (order := card.visit_order) and np.isnan(self.values).any()):
            return []
        if absent := [name for name in order.columns if name not in self.table.frame]:
            text = f"Without {listed(absent)}, no gap is filled from an earlier visit"
            name = card.kind.leading[0]
            label = card.kind.metrics()[name].label
            found = f"so expect the {label} to be {with_interval(card.alone[name])}" if card.alone else ""
            return [Notice("", text, bool(card.alone), consequence=found)]
        by = listed(order.clock.columns) or "the order of the rows"
        text = (
            f"Gaps are filled from the patient's earlier visits, by {by}, where the model learnt that it can"
        )
        return [Notice("", text)] if order.visits(self.table.frame) else []

    @property
    def blank(self) -> Mask:
        """The rows without any predictor."""
        return np.isnan(self.values).sum(axis=1) == self.values.shape[1]

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.notices_with(())

    def notices_with(self, others: Collection[str | None]) -> tuple[Notice, ...]:
        """What the reader says of the file, of the model's columns and of some ``others``."""
        used = {"", *self.model.inputs.schema.names, *others}
        return (*(notice for notice in self.table.notices if notice.column in used), *self.history_notices())

    def cautions(self) -> list[Notice]:
        """Notices of the values that are unlike the training table's; many of one kind become one."""
        shifts = self.shift_notices()
        return merged(
            [*shifts, *self.cell_notices({notice.column for notice in shifts}), *self.row_notices()]
        )

    def shift_notices(self) -> list[Notice]:
        """Notices of the columns that, as a whole, are unlike the training table's."""
        notices = []
        for at in np.flatnonzero(shifted_columns(self.values, self.model)).tolist():
            column, median = self.model.inputs.schema[at], quantity(float(np.nanmedian(self.values[:, at])))
            text = (
                f"'{column.name}' has a median of {median}, far from the middle of the training range of "
                f"{training_range(column)}. Another unit?"
            )
            notices.append(Notice(column.name, text, True))
        return notices

    def cell_notices(self, shifted: Collection[str]) -> list[Notice]:
        """Notices of unseen levels, and of far values outside the ``shifted`` columns."""
        far = (notice for notice in self._far_notices() if notice.column not in shifted)
        return [*self._unseen_notices(), *far]

    def row_notices(self) -> Iterator[Notice]:
        blank = self.blank
        if self.landmarked:
            blank = blank & (self.landmarked.visits > 0)
            yield from self.landmarked.cautions()
        elif blank.any():
            blank = blank & np.isnan(self.model.carried(self.values, self.earlier(self.values))).all(axis=1)
        if blank.any():
            yield Notice(
                "",
                f"No predictor is known in {counted(int(blank.sum()), 'row')}",
                True,
                code="no-predictor",
                rows=self.table.sheet.locate_all(blank),
                consequence=f"so such a {self.model.kind.output_word} says nothing of the patient",
            )

    def _unseen_notices(self) -> Iterator[Notice]:
        for column, rows in zip(self.model.inputs.schema, self.unseen.T, strict=True):
            name = column.name
            if (rows := rows & self.table.frame[name].notna().to_numpy()).any():
                why = "not seen in training" if column.is_category else "far outside the training range"
                yield self._notice(name, rows, f"'{name}' holds values {why}", "which are treated as gaps")

    def _far_notices(self) -> Iterator[Notice]:
        for at, column in enumerate(self.model.inputs.schema):
            name, rows = column.name, self.far[:, at]
            if rows.any() and column.is_category:
                finding = f"'{name}' holds values not seen in training"
                yield self._notice(name, rows, finding, "which are taken as the nearest")
            elif rows.any():
                yield Notice(
                    name,
                    f"'{name}' has {counted(int(rows.sum()), 'value')} far outside the training range of "
                    f"{training_range(column)}",
                    True,
                    _FAR,
                    cells=(quantity(self.values[rows, at][0]),),
                    rows=self.table.sheet.locate_all(rows),
                    consequence="perhaps in another unit",
                )

    def _notice(self, name: str, rows: Mask, finding: str, consequence: str) -> Notice:
        cells, places = map(str, self.table.frame[name][rows].unique()), self.table.sheet.locate_all(rows)
        return Notice(name, finding, True, cells=tuple(cells), rows=places, consequence=consequence)


def _cuts(model: PredictionModel) -> dict[str, tuple[float, ...]]:
    """The cut-offs of each number that a score has in bands."""
    items = score.items if isinstance(score := model.chain.predictor, PointsScore) else ()
    return {item.column.name: item.cuts for item in items if item.cuts}


def _coding_question(column: Column, cells: pd.Series) -> Notice:
    """Codes of 0 and 1 for 1 and 2 would otherwise be read as steps of one scale."""
    name, here = column.name, listed(sorted(cells.dropna().unique()))
    return question(
        name,
        f"'{name}' held {listed(sorted(column.levels))} in training, but {here} here.",
        code="other-coding",
        settings=(
            Setting("recode", "VALUE", name, "undoes another coding"),
            Setting("trust", column=name, effect="says that it is coded as in training"),
        ),
    )


def _unit_question(column: Column, count: int) -> Notice:
    name = column.name
    return question(
        name,
        f"'{name}' has {counted(count, 'value')} many times the training range of {training_range(column)}.",
        code="other-unit",
        settings=(Setting("convert", "> 0: /FACTOR", name, "converts it from another unit"),),
    )


def training_range(column: Column) -> str:
    return " to ".join(quantities(column.low, column.high))


def decisions_of(model: PredictionModel) -> Decisions:
    """How to read the model's columns. One fitted in Python has no card, and knows no missing codes."""
    return model.card.decisions if model.card else Decisions(tuple(map(_as_trained, model.inputs.schema)))


def _as_trained(column: Column) -> ColumnDecision:
    levels = (*column.levels, *column.pooled)
    if any(isinstance(level, str | bool) for level in levels):
        return ColumnDecision(column.name, "category", levels=tuple(map(str, levels)))
    return ColumnDecision(column.name, "number" if column.kind == "number" else "whole")
