import numpy as np
import pandas as pd
import pytest
from related_columns import ITEMS, RACES, WORDS, broken, related_table, with_gaps

import suture

TRUTH = related_table(400)
HOLED = with_gaps(TRUTH)


@pytest.fixture(scope="module")
def imputer():
    return suture.Imputer(random_state=0).fit(HOLED)


def test_fills_keep_every_relation_and_every_observed_cell(imputer):
    filled = imputer.transform(HOLED)
    assert not broken(filled)
    pd.testing.assert_frame_equal(filled.mask(HOLED.isna()), HOLED)
    assert not broken(imputer.transform(with_gaps(related_table(300, seed=1), 0.6)))


def test_a_determined_gap_is_calculated_along_a_chain(imputer):
    blank = ["bmi", "obese", "q2", "sbp", "white", "age_group"]
    new = related_table(200, seed=2)
    filled = imputer.transform(new.assign(**dict.fromkeys(blank, np.nan)))
    assert (filled[blank] == new[blank]).all().all()


def test_a_calculated_value_may_pass_the_range_seen(imputer):
    new = TRUTH.head(1).assign(weight=125.0, height=158.0, bmi=np.nan)
    assert imputer.transform(new).bmi[0] == 50.1 > TRUTH.bmi.max()


def test_a_slip_is_kept_and_gives_no_impossible_fill(imputer):
    filled = imputer.transform(TRUTH.head(2).assign(total=[40, 1], q1=np.nan, q2=3, white=1, black=1))
    assert filled.total.tolist() == [40, 1]
    assert filled.q1.isin(range(4)).all()
    assert (filled[["white", "black"]] == 1).all().all()


def test_a_blank_group_takes_a_likely_level_and_a_total_guides_its_items(imputer):
    new = related_table(600, seed=3)
    filled = imputer.transform(new.assign(**dict.fromkeys([*RACES, *ITEMS], np.nan)))
    assert (filled[RACES] == new[RACES]).all(axis=1).mean() > new[RACES].mean().max() + 0.08
    assert not broken(filled)


def test_two_relations_together_determine_two_gaps():
    table = TRUTH[["sbp", "dbp", "pulse_pressure"]].assign(both=TRUTH.sbp + TRUTH.dbp)
    filled = suture.Imputer(random_state=0).fit(table).transform(table.assign(sbp=np.nan, dbp=np.nan))
    assert (filled == table).all().all()


def test_a_product_with_a_zero_is_zero():
    rng = np.random.default_rng(0)
    packs, years = rng.integers(0, 30, 300) / 10, rng.integers(1, 50, 300).astype(float)
    table = pd.DataFrame({"packs": packs, "years": years, "pack_years": (packs * years).round(1)})
    holed = table.mask(rng.random(table.shape) < 0.25)
    filled = suture.Imputer(random_state=0).fit_transform(holed)
    assert (filled.pack_years[holed.packs == 0] == 0).all()
    assert (
        (filled.pack_years - filled.packs * filled.years).abs() <= 0.051 * filled.years + 0.5 * filled.packs
    ).all()


def test_a_row_is_filled_alike_alone_and_after_saving(imputer, tmp_path):
    imputer.save(tmp_path / "imputer.suture")
    loaded, filled = suture.load(tmp_path / "imputer.suture"), imputer.transform(HOLED)
    for row in range(0, 40, 8):
        pd.testing.assert_frame_equal(loaded.transform(HOLED.iloc[[row]]), filled.iloc[[row]])


def test_other_methods_stay_as_published():
    assert "bmi" in broken(suture.Imputer("mean").fit_transform(HOLED))


def test_the_stated_error_allows_for_partners_that_are_blank_too():
    truth = related_table(1000)[["age", "height", "weight", "bmi", "sbp", "dbp", "pulse_pressure"]]
    holed, rng = truth.copy(), np.random.default_rng(0)
    holed.loc[rng.random(1000) < 0.3, ["weight", "bmi"]] = np.nan
    holed.loc[rng.random(1000) < 0.3, "pulse_pressure"] = np.nan
    result = suture.impute(holed)
    real = np.sqrt(((result.filled.bmi - truth.bmi)[holed.bmi.isna()] ** 2).mean())
    assert result.errors.error["bmi"] == pytest.approx(real, rel=0.15)
    assert result.errors.error["pulse_pressure"] == 0
    said = [notice.text for notice in result.notices if notice.code == "relation"]
    assert said == [
        f"The fills keep a relation: {words}."
        for words in ("pulse_pressure = sbp − dbp", "bmi = weight / height² (height in cm)")
    ]


def test_a_profile_names_the_relations():
    assert set(suture.profile(HOLED).relations) == WORDS
