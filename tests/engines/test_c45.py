import numpy as np
import pytest

from suture.engines.c45.branches import Branches


def test_branches_that_loop_are_refused():
    with pytest.raises(ValueError, match="tree"):
        Branches(np.zeros(2, dtype=np.int64), np.zeros(2), np.array([0, 1]), np.ones(2))
