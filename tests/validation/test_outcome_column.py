"""The kind of outcome that a column holds, and a column of weights."""

import numpy as np
import pandas as pd
import pytest

from suture import ReadOptions, SutureError
from suture.validation.cohort import CohortOptions, read_cohort

ROWS = 200


def table(**columns):
    rng = np.random.default_rng(0)
    base = {"age": rng.normal(60, 9, ROWS).round(1), "died": rng.integers(0, 2, ROWS)}
    return pd.DataFrame(base | columns)


def drawn(levels, shares=None):
    return np.random.default_rng(1).choice(levels, ROWS, p=shares)


def cohort(frame, target="y", weights=None, **reading):
    return read_cohort(frame, CohortOptions(target, weights=weights), ReadOptions(**reading))


@pytest.mark.parametrize(
    ("levels", "reading", "kind", "classes"),
    [
        ([1, 2, 10], {"ordered": "y"}, "ordinal", ("1", "2", "10")),
        (["b", "c", "a"], {"ordered": {"y": "c,A,b"}}, "ordinal", ("c", "a", "b")),
        (["mild", "none", "severe"], {"ordered": "y"}, "ordinal", ("none", "mild", "severe")),
        ([1, 2, 3], {"numbers": "y"}, "continuous", ("measured",)),
        ([0.5, 1.5, 2.5], {"categories": "y"}, "multiclass", ("0.5", "1.5", "2.5")),
    ],
)
def test_a_setting_gives_the_kind(levels, reading, kind, classes):
    outcome = cohort(table(y=drawn(levels)), **reading).outcome
    assert (outcome.kind.name, outcome.classes) == (kind, classes)


def test_weights_are_exact_and_never_predict():
    weights = np.r_[[999] * 30, 1e7, drawn([1, 2, 3])[31:]]
    found = cohort(table(w=weights), "died", "W")
    assert found.decisions.predictors == ["age"] and found.options.weights == "w"
    assert found.outcome.case_weights == pytest.approx(weights / weights.mean())
    assert not [notice for notice in found.notices if notice.column == "w"]


@pytest.mark.parametrize(
    ("cell", "fault"), [("", "blank"), ("heavy", "not numbers"), ("<5", "not numbers"), ("-1", "negative")]
)
def test_a_faulty_weight_is_located_in_the_file(tmp_path, cell, fault):
    table(w=["1.5", "2", cell, *["3"] * (ROWS - 3)]).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(SutureError, match=f"t.csv.*'w' are {fault}.*line 4"):
        cohort(path, "died", "w")
