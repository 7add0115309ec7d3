"""A user's own scikit-learn estimator as a method. It fits and evaluates, but no model file can hold it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from suture.base.arrays import Level, Mask, Matrix, Vector
from suture.base.errors import SutureError, unknown_name
from suture.engines.coding import Coding, fit_coding
from suture.engines.losses import probabilities
from suture.methods.contracts import (
    EVERY_KIND,
    ClassifierMethod,
    CleanerMethod,
    ImputerMethod,
    SelectorMethod,
    Training,
)
from suture.methods.literature.cleaners.keep_every_class import keeping_every_class
from suture.methods.samples import as_evidence, resampled
from suture.tables.matrix.schema import Schema


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with ``seed`` wherever the user left a ``random_state`` unset."""
    copy = clone(estimator)
    settings = copy.get_params().items()
    return copy.set_params(
        **{name: seed % 2**32 for name, value in settings if name.endswith("random_state") and value is None}
    )


@dataclass(frozen=True, eq=False, repr=False)
class _Own:
    """Holds an estimator, which sees standardised numbers and one indicator a level."""

    estimator: Any

    def __repr__(self) -> str:
        return type(self.estimator).__name__


@dataclass(frozen=True, eq=False, repr=False)
class _Fitted(_Own):
    coding: Coding
    schema: Schema
    classes: int

    def transform(self, values: Matrix) -> Matrix:
        return np.asarray(self.estimator.transform(self.coding.expand(values)), dtype=float)

    def fill(self, values: Matrix) -> Matrix:
        return self.coding.collapse(self.transform(values))

    def predict(self, values: Matrix) -> Matrix:
        if not self.classes:
            return np.reshape(self.estimator.predict(self.coding.expand(values)), (-1, 1))
        features, risks = self.coding.expand(values), np.zeros((len(values), self.classes))
        if hasattr(self.estimator, "predict_proba"):
            risks[:, self.estimator.classes_] = self.estimator.predict_proba(features)
        else:
            scores = self.estimator.decision_function(features).reshape(len(values), -1)
            risks[:, self.estimator.classes_] = probabilities(scores)
        return risks


def _coded(training: Training) -> tuple[Coding, Matrix]:
    coding = fit_coding(training.values, training.schema)
    return coding, _features(coding, training)


def _features(coding: Coding, training: Training) -> Matrix:
    features = coding.expand(training.values)
    features[:, np.isnan(features).all(axis=0)] = 0.0  # scikit-learn would drop an empty column.
    return features


def _weights_for(estimator: Any, training: Training) -> dict[str, Vector]:
    is_weighted = training.is_weighted and has_fit_parameter(estimator, "sample_weight")
    return {"sample_weight": as_evidence(training).weights} if is_weighted else {}


class OwnImputer(_Own, ImputerMethod):
    needs = ("transform",)

    def fit(self, training: Training) -> _Fitted:
        coding, features = _coded(training)
        fitted = _Fitted(
            seeded_clone(self.estimator, training.seed).fit(features), coding, training.schema, 0
        )
        if fitted.transform(training.values[:1]).shape[1] != coding.width:
            raise SutureError(f"The imputer {self} adds or drops columns. Give one that only fills them.")
        return fitted


class OwnSelector(_Own, SelectorMethod):
    needs = ("transform",)
    kinds = EVERY_KIND
    uses_outcome = True

    def fit(self, training: Training) -> _Fitted:
        estimator = _in_class_numbers(seeded_clone(self.estimator, training.seed), training.class_names)
        coding = _fitted_model(estimator, training, 0).coding
        features = _features(coding, training)
        selected = np.asarray(estimator.transform(features), dtype=float)
        names = [f"{self}{position}" for position in range(selected.shape[1])]
        return _Fitted(estimator, coding, Schema.of_numbers(names, selected), 0)


class OwnCleaner(_Own, CleanerMethod):
    """An outlier detector: the rows that it labels -1 are dropped, unless that would empty their class."""

    needs = ("fit_predict",)

    def keep(self, training: Training) -> Mask:
        detector = seeded_clone(self.estimator, training.seed)
        kept = detector.fit_predict(_coded(training)[1], **_weights_for(detector, training)) != -1
        return keeping_every_class(kept, training.labels)


class OwnClassifier(_Own, ClassifierMethod):
    needs = ("predict_proba", "decision_function")
    takes_weights = True

    def fit(self, training: Training) -> _Fitted:
        estimator = _in_class_numbers(seeded_clone(self.estimator, training.seed), training.class_names)
        return _fitted_model(estimator, training, training.classes)


class OwnRegressor(_Own, ClassifierMethod):
    needs = ("predict",)
    kinds = ("continuous",)
    takes_weights = True

    def fit(self, training: Training) -> _Fitted:
        return _fitted_model(seeded_clone(self.estimator, training.seed), training, 0)


def _fitted_model(estimator: Any, training: Training, classes: int) -> _Fitted:
    training = training if has_fit_parameter(estimator, "sample_weight") else resampled(training)
    coding, features = _coded(training)
    estimator.fit(features, training.target, **_weights_for(estimator, training))
    return _Fitted(estimator, coding, training.schema, classes)


def _in_class_numbers(estimator: Any, classes: tuple[Level, ...]) -> Any:
    """An estimator sees classes numbered from 0, so weights that name the user's classes are renumbered."""
    for name, weights in estimator.get_params().items() if classes else ():
        if name.endswith("class_weight") and isinstance(weights, dict):
            if strange := [level for level in weights if level not in classes]:
                raise unknown_name(f"class, for {name}, called", strange[0], classes)
            estimator.set_params(
                **{name: {classes.index(level): weight for level, weight in weights.items()}}
            )
    return estimator
