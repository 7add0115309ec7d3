"""The fitted state of a `Classifier`, a `Survival` or a `Regressor`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from suture.base.arrays import Level, Matrix
from suture.base.errors import SutureError
from suture.base.parallel import in_chunks
from suture.base.states import state
from suture.engines.normal import NormalModel
from suture.estimators.base import Inputs
from suture.estimators.card import Card
from suture.estimators.carrying import Carrying
from suture.estimators.chain import FittedChain, two_classes
from suture.estimators.landmark import Landmark
from suture.outcomes import OutcomeKind
from suture.outcomes.horizons import Horizons, check_within, read_horizons
from suture.outcomes.rule import Rule
from suture.tables.patients import Visits


@state("classifier")
class PredictionModel:
    """All that a fitted `Learner` knows. ``normal`` says what a row's gaps could hold.

    It ``keeps_rows`` if a method does, or if some of it rests on under five patients. ``carrying`` fills
    gaps from a patient's earlier visits, before any other step.
    """

    inputs: Inputs
    kind: OutcomeKind
    chain: FittedChain
    normal: NormalModel
    keeps_rows: bool
    chosen: dict[str, str]
    settings: dict[str, Any]
    card: Card | None = None
    carrying: Carrying | None = None

    @property
    def classes(self) -> tuple[Level, ...]:
        return self.kind.classes

    @property
    def landmark(self) -> Landmark | None:
        return self.card.landmark if self.card else None

    @property
    def event(self) -> int | None:
        return self.kind.rule().event

    def rule(self, threshold: float | None = None) -> Rule:
        """How it decides: at the ``threshold`` given, or else at the one that it was validated with."""
        return self.kind.rule(self.card.threshold if threshold is None and self.card else threshold)

    def visits_in(self, frame: pd.DataFrame) -> Visits | None:
        """New rows as visits, if the model fills from earlier ones and the frame says whose and when."""
        order = self.card.visit_order if self.card else None
        return order.visits(frame) if order else None

    def carried(self, values: Matrix, earlier: Matrix | None) -> Matrix:
        """Encoded rows as `predict` takes them: with the fills that their ``earlier`` values give."""
        return values if self.carrying is None or earlier is None else self.carrying.fill(values, earlier)

    def predict(self, values: Matrix) -> Matrix:
        """Each encoded row's probability of each class; for a number, its prediction and 90% interval."""
        return self.chain.predict(values) if len(values) else np.empty((0, self.kind.outputs))

    def predict_horizons(self, values: Matrix) -> list[tuple[OutcomeKind, Matrix]]:
        """What `predict` would give at each horizon, with the outcome at that horizon."""
        if len(horizons := self.kind.horizons) < 2 or not len(values):
            return [
                (kind, in_chunks(self.predict, values))
                for kind in [*map(self.kind.at, horizons[:-1]), self.kind]
            ]
        curves = self.chain.incidences(values, np.array(horizons))[:, 0].T
        return [
            (self.kind.at(time), two_classes(risks)) for time, risks in zip(horizons, curves, strict=True)
        ]

    def predict_curves(self, values: Matrix) -> tuple[Matrix, Matrix | None]:
        """What `predict` gives and, from a model of curves, the event's risk at each of the kind's times."""
        if self.chain.curves is None:
            return self.predict(values), None
        curves = self.chain.incidences(values, self.kind.times)[:, 0]
        return two_classes(curves[:, -1]), curves

    def check_times(self, times: Sequence[float]) -> None:
        """Refuse a time for which the model has no risk."""
        if (curves := self.chain.curves) is not None:
            check_within(times, curves.baseline.longest)
        elif not {*times} <= {*self.kind.horizons}:
            raise SutureError(
                f"This model knows only {self.kind.describe()}. "
                "For any other time, fit the default model or 'cox'."
            )

    def at(self, horizons: Horizons) -> Self:
        """The same model, asked for other horizons. Without any it is as it was."""
        if not (times := read_horizons(horizons)):
            return self
        kind, curves = self.kind.with_horizons(times), self.chain.curves
        self.check_times(times)
        chain = replace(self.chain, predictor=replace(curves, horizon=times[-1])) if curves else self.chain
        return replace(self, kind=kind, chain=chain, card=self.card and self.card.with_horizons(times))
