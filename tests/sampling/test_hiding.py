import numpy as np
import pytest

from suture.sampling.amputation import hide_at_rate, hide_like_gaps, hide_own_patterns


@pytest.fixture
def values():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(4000, 3))
    table[:1000, 1:] = np.nan
    return table


def hide(values, mechanism):
    return hide_at_rate(values, 0.3, mechanism, np.random.default_rng(1))


@pytest.mark.parametrize(("mechanism", "counts"), [("mcar", 1200), ("mnar", 1200), ("mar", 0)])
def test_the_rate_counts_known_cells(values, mechanism, counts):
    hidden = hide(values, mechanism)
    assert hidden.sum(axis=0).tolist() == [counts, 900, 900]
    assert not np.isnan(values[hidden]).any()


@pytest.mark.parametrize(
    ("mechanism", "shifted"), [("mcar", [False, False]), ("mar", [True, False]), ("mnar", [False, True])]
)
def test_what_a_hidden_cell_depends_on(values, mechanism, shifted):
    means = values[hide(values, mechanism)[:, 1], :2].mean(axis=0)
    assert means == pytest.approx(0.6 * np.array(shifted), abs=0.15)


def test_own_patterns_hide_panels_together(values):
    hidden = hide_own_patterns(np.isnan(values), np.random.default_rng(0))
    assert not hidden[:1000].any()
    assert (hidden[1000:] == [False, True, True]).all()


def test_a_column_is_hidden_with_its_panel_but_not_with_unrelated_gaps():
    rng = np.random.default_rng(0)
    missing = (rng.random((4000, 2)) < 0.3)[:, [0, 0, 1]]
    hidden = hide_like_gaps(missing, np.flatnonzero(~missing[:, 0]), 0, rng)
    assert hidden.mean(axis=0) == pytest.approx([1, 1, 0], abs=0.03)
