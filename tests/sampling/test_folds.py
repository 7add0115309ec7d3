import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from suture.sampling.folds import assign_folds, splits
from suture.sampling.groups import first_copies, link_rows


@given(st.lists(st.integers(1, 30), min_size=2, max_size=5), st.integers(0, 99))
def test_each_class_and_each_fold_is_even_to_one_row(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    folds = assign_folds(labels, np.arange(len(labels)), 5, np.random.default_rng(seed))
    counts = np.array(
        [np.bincount(folds[labels == label], minlength=folds.max() + 1) for label in range(len(sizes))]
    )
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 2)), min_size=1, max_size=80))
def test_no_group_is_parted_and_no_fold_is_empty(rows):
    groups, labels = np.array(rows).T
    folds = assign_folds(labels, groups, 5, np.random.default_rng(0))
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(min(5, len(set(groups)))))


def test_groups_with_the_rare_class_are_spread_over_the_folds():
    groups = np.repeat(np.arange(50), 3)
    for seed in range(5):
        folds = assign_folds(groups < 5, groups, 5, np.random.default_rng(seed))
        assert len(set(folds[groups < 5])) == 5


def test_a_split_trains_on_the_other_folds_and_on_the_rows_that_only_train():
    found = [(train.tolist(), test.tolist()) for train, test in splits(np.array([1, 0, -1, 1]))]
    assert found == [([0, 2, 3], [1]), ([1, 2], [0, 3])]


def test_detailed_copies_are_linked_but_coincidences_are_not():
    rng = np.random.default_rng(0)
    detailed = rng.normal(size=(100, 5)).round(1)
    detailed[:, 0] = np.nan
    detailed[70] = detailed[3]
    assert np.flatnonzero(first_copies(detailed) != np.arange(100)).tolist() == [70]
    assert first_copies(rng.integers(0, 2, (100, 4)).astype(float)).tolist() == list(range(100))


def test_nearly_empty_rows_are_not_copies():
    values = np.random.default_rng(0).normal(size=(100, 12))
    values[:, 0] = np.arange(100) % 2
    values[:6, 1:] = np.nan
    assert first_copies(values).tolist() == list(range(100))


def test_a_copy_joins_two_patients_and_blank_groups_stand_alone():
    values = np.random.default_rng(0).normal(size=(40, 6))
    values[2] = values[1]
    linked = link_rows(values, ["a", "a", "b", "b", *[None] * 36])
    assert len(set(linked[:4])) == 1
    assert len(set(linked)) == 37
