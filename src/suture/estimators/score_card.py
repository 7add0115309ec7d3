"""A points score as it goes on paper: each item's bands, and the risk for each total."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.labels import NO_LABELS, Labels
from suture.base.words import percent
from suture.engines.losses import probabilities
from suture.estimators.chain import Filling, final_risks, two_classes
from suture.estimators.model import PredictionModel
from suture.methods.default.points.model import CoxScore, Item, PointsScore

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

    def _bands(self, item: Item) -> Iterator[tuple[str, int]]:
        yield from zip(item.bands, item.points, strict=True)
        if sum(map(len, item.codes)) < len(item.column.levels):
            yield "any other level", item.gap_points
        if not self.fills_gaps:
            yield NOT_MEASURED, item.gap_points
