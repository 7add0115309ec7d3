import numpy as np
import pandas as pd

from suture import ReadOptions, impute, read
from suture.tables.reading.chunks import read_patients


def by_date(path, patients):
    """Three visits each, which lie far apart in the file."""
    rng, visit = np.random.default_rng(0), np.repeat(np.arange(3), patients)
    table = pd.DataFrame(
        {
            "patient_id": np.tile([f"P{number}" for number in range(patients)], 3),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(3 * patients), "D"),
            "race": pd.Series(np.tile(rng.choice(["a", "b", "c"], patients), 3)).where(visit == 0),
            "marker": (np.tile(rng.normal(50, 9, patients), 3) + rng.normal(size=len(visit))).round(1),
        }
    )
    table.loc[0, "race"] = "rare"
    table.assign(marker=table["marker"].mask(rng.random(len(visit)) < 0.2)).to_csv(path, index=False)
    return path


def test_the_sample_takes_whole_patients_even_if_an_even_one_repeats_none(tmp_path):
    sample = read_patients(by_date(tmp_path / "in.csv", 808), ReadOptions(), 150, 700)
    assert sample.patients.key == "patient_id"
    assert set(sample.frame["patient_id"].value_counts()) == {3}


def test_scattered_visits_are_filled_as_if_they_came_together(tmp_path, stream):
    table = by_date(tmp_path / "in.csv", 600)
    stream()
    result = impute(table, tmp_path / "new" / "out.csv")
    streamed, whole = read(tmp_path / "new" / "out.csv"), result.imputer.model_.fill(read(table), warn=False)
    assert result.filled is None
    assert streamed["race"].tolist() == whole["race"].tolist() == streamed["race"][:600].tolist() * 3
    assert np.allclose(streamed["marker"], whole["marker"], atol=0.051)
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["out.csv"]
