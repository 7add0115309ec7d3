"""A points score as it goes on paper: each item's bands, and the risk for each total."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from suture.base.labels import NO_LABELS, Labels
from suture.base.words import percent
from suture.engines.losses import probabilities
from suture.estimators.chain import Filling, final_risks, two_classes
from suture.estimators.model import PredictionModel
from suture.methods.default.points.model import CoxScore, Item, PointsScore
from suture.tables.column_inference.decisions import ColumnDecision
from suture.tables.formula.expressions import has_text, is_yes_or_no
from suture.tables.matrix.encoding import encode
from suture.tables.matrix.schema import Column, Schema
from suture.tables.reading.interpreting import read_table

NOT_MEASURED = "not measured"


@dataclass(frozen=True, repr=False)
class ScoreCard:
    """A model's points, which rise with the risk of its event. Printing it gives the whole card."""

    model: PredictionModel
    score: PointsScore

    @classmethod
    def of(cls, model: PredictionModel) -> "ScoreCard | None":
        if not isinstance(score := model.chain.predictor, PointsScore):
            return None
        return cls(model, score if model.kind.headline[0] else score.reversed())

    @property
    def columns(self) -> list[str]:
        return [item.column.name for item in self.score.items]

    @property
    def labels(self) -> Labels:
        return self.model.card.labels if self.model.card else NO_LABELS

    @property
    def fills_gaps(self) -> bool:
        """Whether an imputer comes first, so that the card alone cannot score a patient with gaps."""
        return any(isinstance(step, Filling) for step in self.model.chain.steps)

    @property
    def points(self) -> pd.DataFrame:
        """A row for each band: its ``item``, the ``band`` in words, and its ``points``."""
        rows = [(item.column.name, *band) for item in self.score.items for band in self._bands(item)]
        return pd.DataFrame(rows, columns=["item", "band", "points"])

    @property
    def labelled_points(self) -> pd.DataFrame:
        return self.points.assign(item=self.points["item"].map(self.labels))

    @property
    def risks(self) -> pd.DataFrame:
        """The event's risk for each total that can be reached, with a column for each horizon."""
        score, kind, totals = self.score, self.model.kind, self.score.totals
        if isinstance(score, CoxScore):
            log_ratios = (score.linear(totals) * score.calibration_slopes)[..., None]
            risks = two_classes(score.baseline.incidences(log_ratios, np.array(kind.horizons))[:, 0])[..., 1]
        else:
            classes = final_risks(probabilities(score.linear(totals)), self.model.chain.calibration)
            risks = classes[:, list(kind.headline)]
        names = [f"risk by {time:g}" for time in kind.horizons] or ["risk"]
        return pd.DataFrame(risks, pd.Index(totals, name="total"), names)

    @property
    def instruction(self) -> str:
        if not self.score.items:
            return f"No column earned any points, so {self.model.kind.describe()} is the same for all."
        gaps = " An imputer fills the gaps first, so the card has no rule for them." * self.fills_gaps
        gaps += " Given earlier visits, the model fills gaps from those first." * bool(self.model.carrying)
        return f"Add up the points of each item's band. The total gives {self.model.kind.describe()}.{gaps}"

    def __repr__(self) -> str:
        points = self.labelled_points.set_index(["item", "band"]).to_string() if self.score.items else ""
        risks = self.risks.map(lambda risk: percent(risk, 1)).reset_index().to_string(index=False)
        return "\n\n".join(filter(None, [self.instruction, points, risks]))

    @cached_property
    def blanks(self) -> dict[str, float]:
        """The encoded answer that an empty cell stands for, in each item where one was declared."""
        declared = tuple(item.column for item in self.score.items if self._decision(item).blank)
        if not (declared and self.model.card):
            return {}
        schema = Schema(declared)
        empty = read_table(pd.DataFrame(None, [0], schema.names), decisions=self.model.card.decisions).frame
        answers = zip(schema.names, encode(empty, schema, warn=False)[0].tolist(), strict=True)
        return {name: answer for name, answer in answers if not np.isnan(answer)}

    def gap_band(self, name: str) -> str:
        """What the card calls a gap, which a blank is not if it stands for an answer."""
        return "recorded as unknown" if name in self.blanks else NOT_MEASURED

    def _decision(self, item: Item) -> ColumnDecision:
        name = item.column.name
        return self.model.card.decisions[name] if self.model.card else ColumnDecision(name, "number")

    def _bands(self, item: Item) -> Iterator[tuple[str, int]]:
        column, decision = item.column, self._decision(item)
        bands = _date_bands(item.cuts) if decision.kind == "date" and item.cuts else item.bands
        blank = item.locate(np.array([self.blanks.get(column.name, np.nan)]))[0]
        for at, (band, points) in enumerate(zip(bands, item.points, strict=True)):
            yield band + ", or blank" * int(at == blank), points
        may_be_new = has_text(column) and not (self.fills_gaps or is_yes_or_no(column))
        if may_be_new or sum(map(len, item.codes)) < len(column.levels):
            yield "any other level", item.gap_points
        if not self.fills_gaps:
            yield self.gap_band(column.name), item.gap_points
            if slips := " or ".join(_slips(column, decision)):
                yield f"taken for a slip: {slips}", item.gap_points


def _date_bands(cuts: tuple[float, ...]) -> list[str]:
    days = [str(np.datetime64(math.ceil(cut), "D")) for cut in cuts]
    inner = (f"{first} to before {last}" for first, last in pairwise(days))
    return [f"before {days[0]}", *inner, f"{days[-1]} or later"]


def _slips(column: Column, decision: ColumnDecision) -> Iterator[str]:
    """The numbers that count as gaps: those like training's strays, and those outside a declared range."""
    if decision.kind == "date":
        return
    least, most = decision.limits or (-np.inf, np.inf)
    yield from (f"{side} {end:.15g}" for side, end in (("under", least), ("over", most)) if np.isfinite(end))
    for low, high in column.strays:
        if np.isfinite([low, high]).all():
            yield f"over 0, up to {high:.15g}" if 0 < low < 1e-100 else f"{low:.15g} to {high:.15g}"
        else:
            yield f"{low:.15g} or more" if np.isfinite(low) else f"{high:.15g} or less"
