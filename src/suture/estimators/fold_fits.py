"""Held-out risks from chains of methods, which share the stages that they have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from suture.base.arrays import Matrix
from suture.estimators.chain import Chain, Memo, final_risks
from suture.methods.contracts import Predictor, Training
from suture.sampling.fold_runner import Name, run_folds
from suture.sampling.folds import Split

Model = Chain | Callable[[Training], Predictor]  # A function fits a model on the rows that it is given.


@dataclass(frozen=True)
class FoldFits:
    """One fold's rows. Each stage is fitted once, and transforms the test rows once, for all chains."""

    training: Training
    test: Matrix
    memo: Memo = field(default_factory=dict)
    _transformed: dict[int, Matrix] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: Training, split: Split) -> "FoldFits":
        train, test = split
        return cls(rows.take(train), rows.values[test])

    def risks(self, model: Model) -> Matrix:
        """The model's uncalibrated risks, or expected numbers, for the test rows."""
        if isinstance(model, Chain):
            raw = self.classifier_risks(model)
            return final_risks(raw, None) if self.training.numbers is None else raw
        return model(self.training).predict(self.test)

    def classifier_risks(self, chain: Chain) -> Matrix:
        """The test rows' risks just as the chain's classifier gives them, even if 0 or 1."""
        fitted, values = chain.fit(self.training, self.memo), self.test
        for step in fitted.steps:
            if id(step) not in self._transformed:  # The memo keeps each step alive, so no id is reused.
                self._transformed[id(step)] = step.transform(values)
            values = self._transformed[id(step)]
        return fitted.predictor.predict(values)


def held_out_risks(
    models: Mapping[Name, Model], rows: Training, splits: Sequence[Split], label: str | None = None
) -> dict[Name, list[Matrix]]:
    """Each model's risks for the test rows of each split, when fitted on its training rows."""

    def on_fold(split: Split) -> Callable[[Name], Matrix]:
        fits = FoldFits.of(rows, split)
        return lambda name: fits.risks(models[name])

    return run_folds([(split, list(models)) for split in splits], on_fold, label)
