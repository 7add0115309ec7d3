"""Little's test that gaps are completely at random, on as many rows and columns as it can fit."""

from dataclasses import dataclass

import numpy as np

from suture.base.arrays import Matrix
from suture.metrics.little import LittleTest, little_test
from suture.tables.matrix.schema import Schema

_MOST_ROWS, _MOST_COLUMNS, _ROWS_A_COLUMN, _MOST_ROUNDS = 5_000, 40, 3, 300


@dataclass(frozen=True)
class Randomness:
    test: LittleTest
    rows: int
    columns: tuple[str, ...]


def little_on_sample(values: Matrix, schema: Schema) -> Randomness | None:
    """Test the numbers and two-level columns of shuffled rows. None where no test is possible.

    A column needs several values for each column tested, or the normal model fits it exactly. In a wide
    table, half of the places go to the fullest columns, and the rest to the emptiest that qualify.
    """
    values = values[:_MOST_ROWS]
    seen = (~np.isnan(values)).sum(axis=0)
    order = np.array(
        [at for at in np.argsort(-seen, kind="stable") if schema.level_counts[at] <= 2], dtype=int
    )
    width = min(_MOST_COLUMNS, len(order), len(values) // (2 * _ROWS_A_COLUMN))
    order = order[seen[order] >= _ROWS_A_COLUMN * width]
    if len(order) > width:
        order = np.concatenate([order[: width // 2], order[len(order) - (width + 1) // 2 :]])
    used = np.sort(order)
    if not np.isnan(values[:, used]).any():
        return None
    test = little_test(values[:, used], _MOST_ROUNDS)
    return Randomness(test, len(values), tuple(schema.take(used).names)) if test.df else None
