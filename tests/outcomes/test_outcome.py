import numpy as np
import pytest

from suture import Outcome, SutureError
from suture.outcomes import BLANK, CENSORED


@pytest.mark.parametrize(
    ("common", "rare", "event"),
    [
        ("died", "survived", "died"),
        (1, 0, 1),
        (True, False, True),
        ("ckd", "notckd", "ckd"),
        ("Cad", "Normal", "Cad"),
        ("YES", "NO", "YES"),
        ("ja", "nein", "ja"),
        ("oui", "non", "oui"),
        (1, 2, 2),
        (2, 1, 1),
        ("F", "M", "M"),
        ("left", "right", "right"),
    ],
)
def test_the_event_is_the_obvious_level_or_else_the_rarer(common, rare, event):
    outcome = Outcome.of([common] * 5 + [rare] * 2)
    assert outcome.classes[outcome.event] == event


def test_several_levels_count_as_one_event():
    outcome = Outcome.of([0, 1, 2, None, 3], event=["2", "3.0"])
    assert outcome.classes == ("0 or 1", "2 or 3")
    assert outcome.labels.tolist() == [0, 0, 1, BLANK, 1]
    assert outcome.event == 1


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (np.linspace(0, 1, 50), {"continuous": False}, "continuous: 50 different values in 50 rows"),
        (["a"] * 9, {}, "one class, 'a', in 9 rows"),
        ([None] * 3, {}, "it is blank"),
        (["died", "lived"], {"event": "dide"}, "Did you mean 'died'"),
        (["a", "b"], {"event": ["a", "b"]}, "Every level"),
        ([0, 1], {"horizon": 3}, "needs a time column"),
        ([0, 1], {"time": [1, 2], "horizon": 3}, "not within the follow-up, which runs from 0 to 2"),
        ([0, 1], {"time": [-1, 5], "horizon": 3}, "negative"),
        ([0, 1], {"time": ["soon", "late"], "horizon": 3}, "must be a number"),
        ([0, 1, 2], {"time": [1, 2, 4], "horizon": 3}, "which is the event"),
    ],
)
def test_refusals_say_what_was_found(y, settings, message):
    with pytest.raises(SutureError, match=message):
        Outcome.of(y, **settings)


def test_follow_up_gives_labels_and_weights_worked_by_hand():
    status = ["death", "left", "death", "transplant", "left", "left", "death", None]
    outcome = Outcome.of(
        status, event="death", competing="transplant", time=[1, 2, 2, 3, 4, 5, 9, 1], horizon=5
    )
    assert outcome.labels.tolist() == [1, CENSORED, 1, 0, CENSORED, 0, 0, BLANK]
    # One of five is lost at time 2, after that day's death, and one of three at time 4.
    assert outcome.weights() == pytest.approx([1, 0, 1, 5 / 4, 0, 15 / 8, 15 / 8, 0])
