import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from suture.engines.c45.branches import Branches
from suture.engines.c45.random_tree import Ranked, grow_random_tree


def test_branches_that_loop_are_refused():
    with pytest.raises(ValueError, match="tree"):
        Branches(np.zeros(2, dtype=np.int64), np.zeros(2), np.array([0, 1]), np.ones(2))


@pytest.mark.parametrize(("width", "leaf"), [(1, 1), (3, 40)])
def test_a_random_tree_that_tries_every_feature_is_scikit_learns(width, leaf):
    rng = np.random.default_rng(0)
    values = (1 + rng.integers(900, size=(2000, width)) * 2.0**-20).astype(np.float32)
    labels, drawn = 2 * (values[:, 0] + rng.normal(0, 3e-4, 2000) > 1.0004), rng.integers(2000, size=2000)
    ours = grow_random_tree(Ranked.of(values), labels, drawn, rng, classes=3, tried=width, leaf=leaf)
    theirs = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=leaf, random_state=0)
    theirs.fit(values, labels, np.bincount(drawn, minlength=2000))
    rows = values if width == 1 else values[drawn]
    np.testing.assert_allclose(ours.predict(rows)[:, [0, 2]], theirs.predict_proba(rows), atol=1e-6)
