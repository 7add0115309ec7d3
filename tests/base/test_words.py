"""Numbers keep the digits in which they differ, and no two columns look alike."""

import math

import pytest

from suture.base.labels import Labels
from suture.base.measurements import interval_decimals
from suture.base.words import quantities, quantity


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ((1.015, 1.01, 1.015), "1.015 1.010 1.015"),
        ((1.015, 1.015, 1.015), "1.015 1.015 1.015"),
        ((7.4012, 7.3561, 7.4449), "7.401 7.356 7.445"),
        ((61.0, 52.0, 70.0), "61 52 70"),
        ((10.9, 9.47, 12.0), "10.9 9.5 12.0"),
        ((2017, 2015, 2019), "2017 2015 2019"),
        ((2017.0, 350.2, 9000), "2,017 350 9,000"),
        ((0.01234, 450.6, math.nan), "0.0123 451 n/a"),
        ((1.00004, 1), "1.00004 1.00000"),
        ((-0.0, 2.5e12, math.inf), "0 2.5e+12 inf"),
    ],
)
def test_numbers_that_are_read_together_keep_the_digits_in_which_they_differ(values, texts):
    assert quantities(*values) == texts.split()


def test_one_number_has_three_digits_and_a_year_no_comma():
    assert [quantity(value) for value in (2017, 35532.2, 1.23456, 0.5)] == ["2017", "35,532", "1.23", "0.5"]


def test_an_estimate_is_never_left_with_one_digit():
    assert interval_decimals(-1.2, -6.1, 4.0, is_ratio=False) == 1
    assert interval_decimals(1.0004, 1.0001, 1.0007, is_ratio=True) == 5
    assert interval_decimals(412, 300, 520, is_ratio=False) == 0


@pytest.mark.parametrize(
    "columns",
    [
        {"a": ("Pain", ""), "b": ("pain ", "")},
        {"a": ("b", ""), "b": ("", "")},
        {"a": ("Weight", "kg"), "b": ("Weight (kg)", "")},
        {"a": ("X", ""), "b": ("X", ""), "c": ("X [a]", "")},
        {"a": ("Q" * 80 + "left" + "Q" * 80, ""), "b": ("Q" * 80 + "right" + "Q" * 80, "")},
    ],
)
def test_no_two_columns_look_alike(columns):
    labels = Labels(columns)
    for shown in (labels, labels.bare):
        assert len({shown(name).casefold().strip() for name in columns}) == len(columns)


def test_a_label_is_one_printable_line_and_states_its_unit_once():
    labels = Labels({"a": ("Heart\nrate\x1b\u202e", "bpm"), "weight_kg": ("", "kg")})
    assert (labels("a"), labels("weight_kg")) == ("Heart rate (bpm)", "weight_kg")


def test_a_term_keeps_levels_that_are_named_like_columns():
    labels = Labels({"arm": ("Treatment", ""), "diet": ("Diet score", ""), "heart rate": ("Pulse", "")})
    assert labels.in_term("arm[diet]:`heart rate`") == "Treatment[diet]:Pulse"
    assert labels.in_term("[arm = diet] * diet") == "[Treatment = diet] * Diet score"
    assert labels.in_term("arm, diet against none, where diet = 3") == (
        "Treatment, diet against none, where Diet score = 3"
    )
