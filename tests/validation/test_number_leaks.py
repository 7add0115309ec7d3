"""Leaks of a number or of a grade."""

import numpy as np
import pandas as pd
import pytest

from suture import Outcome, find_leaks
from suture.validation.leaks import Sign

ROWS = 300
rng = np.random.default_rng(0)
HEIGHT, WEIGHT = rng.normal(170, 9, ROWS).round(), rng.normal(78, 14, ROWS).round(1)
BEFORE = (WEIGHT + rng.normal(0, 2, ROWS)).round(1)
ITEMS = {f"q{at}": rng.integers(0, 5, ROWS) for at in range(5)}
TOTAL = sum(ITEMS.values())


def leaks(y, ordered=None, kept=(), name="y", **columns):
    target, frame = pd.Series(y, name=name), pd.DataFrame({"height": HEIGHT} | columns)
    return find_leaks(frame, target, Outcome.of(target, ordered=ordered, continuous=not ordered), kept=kept)


@pytest.mark.parametrize(
    ("cells", "sign"),
    [
        ((WEIGHT * 2.2046).round(), Sign.COPY),
        (np.r_[9, 0, -np.log(WEIGHT[2:])], Sign.COPY),
        (np.array(["mid", "heavy", "light"])[np.digitize(WEIGHT, [70, 85]) - 1], Sign.BANDS),
        (np.where(abs(WEIGHT - 78) > 10, "odd", "usual"), Sign.BANDS),
        (np.where(WEIGHT > 80, np.nan, HEIGHT), Sign.BLANK),
        ((WEIGHT / (HEIGHT / 100) ** 2).round(1), Sign.COMPUTED),
    ],
)
def test_what_is_made_from_the_outcome_is_left_out(cells, sign):
    assert leaks(WEIGHT, x=cells).left_out == {"x": sign}


def test_a_baseline_value_stays_and_its_change_goes():
    assert leaks(WEIGHT, x=BEFORE).left_out == {}
    assert leaks(WEIGHT, x=BEFORE).suspects == {"x": Sign.CLOSE}
    assert leaks(WEIGHT, baseline=BEFORE).suspects == {}
    assert list(leaks(WEIGHT, a=BEFORE, b=WEIGHT - BEFORE).left_out) == ["b"]
    assert list(leaks(WEIGHT - BEFORE, before=BEFORE, after=WEIGHT).left_out) == ["after"]


def test_a_total_and_its_items():
    assert leaks(TOTAL, **ITEMS).left_out == dict.fromkeys(ITEMS, Sign.TERM)
    others = {name: cells for name, cells in ITEMS.items() if name != "q0"}
    assert leaks(ITEMS["q0"], True, total=TOTAL, **others).left_out == {"total": Sign.COMPUTED}


def test_an_estimated_filtration_rate_gives_creatinine_away():
    ratio = WEIGHT / 78
    rate = 142 * ratio ** np.where(ratio < 1, -0.3, -1.2) * 0.9938 ** (HEIGHT - 110)
    assert leaks(ratio, name="creatinine", egfr=rate).left_out == {"egfr": Sign.COMPUTED}
    assert leaks(ratio, name="peak_creatinine", egfr=rate).left_out == {}


def test_a_condition_for_a_dose_is_no_band_of_it():
    dose = np.where(HEIGHT > 170, WEIGHT * (ITEMS["q0"] > 1), 0)
    assert leaks(dose, treated=HEIGHT > 170).left_out == {}


def test_a_grade_s_step_goes_and_its_baseline_stays():
    grade = ITEMS["q0"]
    earlier = np.maximum(grade - (ITEMS["q1"] == 0), 0)
    assert leaks(grade, True, good=grade <= 1, earlier=earlier).left_out == {"good": Sign.BANDS}


def test_gaps_that_together_give_a_number_away():
    is_blank = (WEIGHT > 78)[:, None] ^ (np.random.default_rng(1).random((ROWS, 6)) < 0.2)
    assert leaks(
        WEIGHT, **{f"t{at}": np.where(own, np.nan, HEIGHT) for at, own in enumerate(is_blank.T)}
    ).gaps_separate
