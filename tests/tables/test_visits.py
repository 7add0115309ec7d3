import numpy as np
import pandas as pd
import pytest

from suture import SutureError
from suture.tables.patients import Patients

PATIENTS = 40


def visits_of(named=None, **columns):
    """Every patient has the same three rows."""
    frame = pd.DataFrame({name: list(cells) * PATIENTS for name, cells in columns.items()})
    return Patients(np.repeat(np.arange(PATIENTS), 3)).visits(frame, named)


@pytest.mark.parametrize(
    ("columns", "times"),
    [
        ({"visit": ["V10", "V2", "V1"]}, [10, 2, 1]),
        ({"Visit": ["Month 12", "baseline", "6 months"]}, [12, 0, 6]),
        ({"timepoint": ["1 year", "screening", "m06"]}, [12, -1, 6]),
        ({"visit": ["Day -7", "day-1", "Week 2"]}, [-7, 1, 14]),
        ({"redcap_event_name": ["week_4_arm_2", "baseline_arm_2", "week_12_arm_2"]}, [4, 0, 12]),
        ({"redcap_event_name": ["intake_arm_1", "surgery_arm_1", "final_arm_1"]}, [0, 1, 2]),
        ({"redcap_repeat_instance": [None, 2, 1]}, [0, 2, 1]),
        ({"visit": ["baseline", "midway", "end"]}, [0, 1, 2]),
        ({"visit_date": ["1970-01-09", "1970-01-02", "1970-02-01"], "visit": [2, 1, 3]}, [8, 1, 31]),
        ({"day": [0, 400, 190], "time": [900, 900, 900]}, [0, 400, 190]),
        ({"age": [60, 60, 61]}, [0, 1, 2]),
    ],
)
def test_a_plain_order_is_found(columns, times):
    assert visits_of(**columns).times[:3].tolist() == times


@pytest.mark.parametrize(
    "columns",
    [
        {"time_in_hospital": [3, 1, 8]},
        {"year": [2019, 2020, 2021], "month": [11, 2, 1]},
        {"visit": ["baseline", "end", "midway"]},
        {"visit": ["end", "midway", "baseline"]},
        {"visit": ["V2", "month 6", "V1"]},
        {"date_entered": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"])},
        {"age": [62, 61, 60]},
    ],
)
def test_a_doubtful_order_is_asked_for(columns):
    visits = visits_of(**columns)
    assert visits.questions[0].settings[0].name == "visit"
    assert (visits.numbers == -1).all()


def test_a_named_column_must_order_the_visits():
    assert visits_of("stay", stay=[3, 1, 3]).numbers[:3].tolist() == [1, 0, 1]
    assert not visits_of("none", eye=["l", "r", "l"]).questions
    with pytest.raises(SutureError, match="cannot be read from 'ward'"):
        visits_of("ward", ward=["b", "a", "c"])
    with pytest.raises(SutureError, match="does not change"):
        visits_of("stay", stay=[3, 3, 3])


def test_constant_columns_allow_slips_but_not_rare_sparse_or_acquired_values():
    rng, patient, visit = np.random.default_rng(0), np.repeat(np.arange(300), 4), np.tile(np.arange(4), 300)
    frame = pd.DataFrame(
        {
            "visit": visit,
            "slipped": (patient % 2) ^ (np.arange(1200) % 199 == 0),
            "rare": np.arange(1200) % 400 == 1,
            "sparse": np.where((visit == 0) | (patient == 7), patient % 3, np.nan),
            "acquired": (patient % 2 == 0) | ((patient % 30 == 1) & (visit > 1)),
            "switched": (patient % 2) ^ ((patient < 4) & (visit > 1)),
            "switched_last": (patient % 2) ^ ((patient < 10) & (visit > 2)),
            "race": np.where(visit == 0, patient % 3, np.nan),
            "creatinine": np.where(visit == 0, rng.normal(size=1200), np.nan),
        }
    )
    assert Patients(patient).constant_columns(frame) == ["slipped", "race"]
