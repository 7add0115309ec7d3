"""The default model, which is an ensemble for each kind of outcome."""

from dataclasses import dataclass

from suture.base.arrays import Matrix
from suture.methods.contracts import EVERY_KIND, ClassifierMethod, Predictor, Training
from suture.methods.default.class_ensemble import fit_class_ensemble
from suture.methods.default.ensemble_inputs import EnsembleInputs
from suture.methods.default.grade_ensemble import fit_grade_ensemble
from suture.methods.default.hazard_ensemble import fit_hazard_ensemble
from suture.methods.default.number_ensemble import fit_number_ensemble


@dataclass(frozen=True)
class Ensemble(ClassifierMethod):
    """A regression with curved terms, a randomised forest and boosted trees, pooled on inner folds.

    Each sees a normal model's fills and indicators of the gaps, and is averaged over the inner folds. The
    stacker's weights are fitted to held-out predictions, which also calibrates them.
    """

    kinds = EVERY_KIND
    takes_gaps = takes_follow_up = takes_weights = pools_rare_grades = calibrated = True

    def fit(self, training: Training) -> Predictor:
        return (
            self.fit_and_hold_out(training)[0]
            if training.follow_up is None
            else fit_hazard_ensemble(training)
        )

    def fit_and_hold_out(self, training: Training) -> tuple[Predictor, Matrix]:
        if training.follow_up is not None:
            return super().fit_and_hold_out(training)
        of_classes = fit_grade_ensemble if training.is_ordered else fit_class_ensemble
        fit = of_classes if training.numbers is None else fit_number_ensemble
        return fit(training, EnsembleInputs.of(training))
