from dataclasses import replace

import numpy as np
from pytest import approx

from suture.estimators.hidden_cells import HiddenCells
from suture.methods.contracts import Training
from suture.tables.matrix.schema import Column, Schema


def all_known_cells(values, schema=None):
    table = Training.of(values, schema or Schema.of_numbers("ab"[: values.shape[1]], values))
    rows, columns = np.nonzero(~np.isnan(values))
    return HiddenCells(table, rows, columns, np.zeros(len(rows)), np.ones(len(rows)))


def test_the_error_is_that_of_the_cells_which_resemble_the_gaps():
    guesses = np.arange(100.0)
    cells = all_known_cells(np.append(guesses, [np.nan] * 90)[:, None])
    fills = guesses + np.where(guesses < 20, 1, 11)
    like_low_gaps = cells.like_gaps(guesses, np.zeros(90), np.full(90, 5.0))
    # The lowest fifth stands for the 90 real gaps, and for its share of the ten imagined ones.
    assert like_low_gaps.errors(fills) == approx([np.sqrt((92 * 1 + 8 * 121) / 100)])
    assert cells.errors(fills) == approx([np.sqrt((20 * 1 + 80 * 121) / 100)])


def test_a_column_weighs_as_much_as_its_gaps():
    values = np.random.default_rng(0).normal(size=(100, 2))
    values[:40, 0] = values[:10, 1] = np.nan
    cells = all_known_cells(values)
    weighted = cells.like_gaps(cells.truth, np.repeat([0, 1], [40, 10]), np.zeros(50))
    assert np.bincount(weighted.columns, weighted.weights) == approx([40, 10])


def test_a_code_that_several_levels_share_is_never_right():
    codes, ward = np.array([0.0, 0, 0, 1]), Column("ward", "category", 0, 1, ("A", "B"))
    for column, wrong in [(ward, 0), (replace(ward, pooled=("C",)), 0.25)]:
        assert all_known_cells(codes[:, None], Schema((column,))).errors(codes) == [wrong]
