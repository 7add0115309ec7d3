"""A ``random_state``, as scikit-learn takes it, to the one number that seeds a fit."""

from typing import Any

import numpy as np


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31))
