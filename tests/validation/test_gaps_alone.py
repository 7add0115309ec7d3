import numpy as np
import pandas as pd

from suture.validation.leaks.gaps_alone import gaps_alone


def test_a_patients_own_pattern_of_gaps_does_not_pass_for_a_leak():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(60), 5)
    frame = pd.DataFrame(np.where(rng.random((60, 80)) < 0.3, np.nan, 1.0)[patients]).add_prefix("x")
    labels = patients % 2
    assert gaps_alone(frame, labels, np.arange(300)).columns
    assert gaps_alone(frame, labels, patients).auc.value < 0.7
