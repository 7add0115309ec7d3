import numpy as np
import pandas as pd
import pytest
from support import run

from suture import ReadOptions, Regressor, SutureError, SutureWarning, impute, predict, read_table
from suture.base.parallel import stream_map, using_jobs
from suture.tables.files.streams import row_size

UNSAMPLED = 2_990


def texts(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def said(notices, column):
    return [notice.text for notice in notices if notice.column == column]


@pytest.fixture
def table(rows, tmp_path):
    """Late rows bring a new level, a decimal among whole numbers, unreadable cells and a code."""
    late = rows.astype(object).assign(rare=None, ward="east")
    late.loc[UNSAMPLED, ["smoking", "age", "rare", "ward", "urea"]] = "pipe", 61.5, 7.25, "west", 99_999
    late.loc[[10, 1_500, 1_501, UNSAMPLED], "bmi"] = "tall"
    late.to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


def test_a_streamed_fill_keeps_every_typed_cell(table, tmp_path, stream):
    stream()
    result = impute(table, tmp_path / "out.csv", imputer="em", mask=tmp_path / "mask.csv")
    before, after, mask = texts(table), texts(tmp_path / "out.csv"), pd.read_csv(tmp_path / "mask.csv") == 1
    gaps = (before == "").assign(rare=False)
    assert result.filled is None
    assert mask.equals(gaps)
    assert after.mask(gaps).equals(before.mask(gaps))
    assert after["bmi"].str.fullmatch(r"\d+\.\d|tall").all()
    assert result.errors["gaps"].to_dict() == gaps.sum()[gaps.any()].to_dict()
    expected = result.imputer.transform(read_table(table).frame.drop(UNSAMPLED))["bmi"]
    filled = np.flatnonzero(gaps["bmi"])
    np.testing.assert_allclose(after["bmi"][filled].astype(float), expected[filled], atol=0.0501)


def test_what_only_late_rows_show_is_said_once_and_truly(table, tmp_path, stream):
    stream()
    result = impute(table, tmp_path / "out.csv", imputer="mean")
    notices = result.notices
    for column, words in {"smoking": "'pipe' (line 2992)", "urea": "--missing urea=99999"}.items():
        assert [words in text for text in said(notices, column)] == [True]
    for column in ("rare", "ward"):
        assert ["1 value unlike any in the sample" in text for text in said(notices, column)] == [True]
    assert result.unfilled == {"rare": (2_999, "the sample holds too little of it")}
    [unreadable] = said(notices, "bmi")
    assert "has 1 cell" in unreadable
    assert "(line 12)" in unreadable
    assert "2 later chunks" in unreadable


def test_a_sample_of_every_row_gives_the_whole_tables_bytes(table, tmp_path, stream, monkeypatch):
    reading = ReadOptions(where="age > 60")
    impute(table, tmp_path / "whole.csv", imputer="em", reading=reading)
    stream()
    monkeypatch.setattr("suture.tables.reading.streaming.SAMPLE_CELLS", 3_000)
    assert impute(table, tmp_path / "parts.csv", imputer="em", reading=reading).filled is None
    assert (tmp_path / "parts.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_where_never_selects_a_missing_code(rows, tmp_path, stream):
    rows.assign(age=rows["age"].mask(rows.index % 9 == 0, 999)).to_csv(tmp_path / "in.csv", index=False)
    stream()
    impute(tmp_path / "in.csv", tmp_path / "out.csv", imputer="mean", reading=ReadOptions(where="age > 70"))
    assert len(texts(tmp_path / "out.csv")) == ((rows["age"] > 70) & (rows.index % 9 > 0)).sum()


def test_parquet_takes_what_late_rows_bring(table, tmp_path, stream):
    late = texts(table).assign(seen="2024-01-31")
    late.loc[UNSAMPLED, ["seen", "rare"]] = "spring", "high"
    late.to_csv(table, index=False)
    stream()
    impute(table, tmp_path / "out.parquet", imputer="mean")
    row = pd.read_parquet(tmp_path / "out.parquet").loc[UNSAMPLED]
    assert row[["age", "smoking", "seen", "rare"]].tolist() == [61.5, "pipe", "spring", "high"]


def test_a_parquet_folder_keeps_its_types_through_a_blank_chunk(rows, tmp_path, stream):
    known = rows.index >= 900
    frame = rows.assign(
        frail=(rows["age"] > 70).astype("boolean").where(known), urea=rows["urea"].where(known)
    )
    (tmp_path / "parts").mkdir()
    for start in range(0, len(frame), 250):
        frame[start : start + 250].to_parquet(tmp_path / "parts" / f"{start:04}.parquet")
    stream()
    impute(tmp_path / "parts", tmp_path / "out.parquet", imputer="mean")
    filled = pd.read_parquet(tmp_path / "out.parquet")
    assert filled.notna().all(axis=None)
    assert [filled[name].dtype.kind for name in ("age", "frail", "urea")] == ["i", "b", "f"]
    assert filled.astype(object).where(frame.notna()).equals(frame.astype(object).where(frame.notna()))
    with pytest.raises(SutureError, match="would become part of that input"):
        impute(tmp_path / "parts", tmp_path / "parts" / "new" / "out.parquet")


def test_a_late_value_without_a_heading_is_not_dropped(table, tmp_path, stream):
    texts(table).rename(columns={"rare": ""}).to_csv(table, index=False)
    stream()
    with pytest.raises(SutureError, match=r"no heading, but holds a value \(line 2992\)"):
        impute(table, tmp_path / "out.csv", imputer="mean")
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_streamed_prediction_equals_a_whole_one(table, model, tmp_path, stream, suffix):
    with pytest.warns(SutureWarning):
        whole = predict(model, table, tmp_path / f"whole.{suffix}", explain=True)
    stream()
    with pytest.warns(SutureWarning) as warned:
        parts = predict(model, table, tmp_path / f"parts.{suffix}", explain=True)
    load = pd.read_csv if suffix == "csv" else pd.read_parquet
    pd.testing.assert_frame_equal(
        load(tmp_path / f"parts.{suffix}"), load(tmp_path / f"whole.{suffix}"), rtol=1e-9, atol=1e-9
    )
    assert (parts.risks, parts.rows, parts.tests) == (None, 3_000, whole.tests)
    assert said(parts.cautions, "smoking") == said(whole.cautions, "smoking") != []
    assert len(warned) == len(whole.cautions)


def test_long_text_makes_chunks_shorter(rows, tmp_path):
    rows.assign(letter="word " * 2_000).head(200).to_csv(tmp_path / "in.csv", index=False)
    assert row_size(tmp_path / "in.csv", ReadOptions(), ()) > 400


def test_a_stream_reads_only_a_little_ahead():
    taken = []
    with using_jobs(8):
        for at, result in enumerate(stream_map(abs, (taken.append(n) or -n for n in range(50)))):
            assert (result, len(taken) <= at + 4) == (at, True)
    assert len(taken) == 50


def test_filling_gaps_that_probably_do_not_apply_is_announced(rows, tmp_path):
    rows.assign(psa=rows["age"].where(rows["sex"] == "male")).to_csv(tmp_path / "in.csv", index=False)
    command = ["impute", tmp_path / "in.csv", "-o", tmp_path / "out.csv", "--imputer", "mean"]
    assert '--not-applicable "psa: sex = female"' in run(*command)
    assert "probably" not in run(*command, "--not-applicable", "psa: sex = female")


def test_a_streamed_fill_keeps_relations(rows, tmp_path, stream):
    table = rows[["age", "creatinine", "urea"]].assign(ratio=(rows.urea / rows.creatinine).round(2))
    table.mask(np.random.default_rng(0).random(table.shape) < 0.1).to_csv(tmp_path / "in.csv", index=False)
    stream()
    impute(tmp_path / "in.csv", tmp_path / "out.csv")
    filled = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(filled.ratio, filled.urea / filled.creatinine, rtol=0.025)


def test_a_streamed_number_equals_a_whole_one(tmp_path, stream):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 9, (1500, 2)).round(1), columns=["age", "size"])
    model = Regressor(estimator="ridge", random_state=0).fit(
        table, table.sum(axis=1) + rng.normal(0, 5, 1500)
    )
    table.assign(size=table["size"].mask(table.index % 9 == 0)).to_csv(tmp_path / "in.csv", index=False)
    whole = predict(model, tmp_path / "in.csv", tmp_path / "whole.csv")
    stream()
    parts = predict(model, tmp_path / "in.csv", tmp_path / "parts.csv")
    assert (parts.risks, parts.tests) == (None, {"size": 167}) == (None, whole.tests)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "parts.csv"), pd.read_csv(tmp_path / "whole.csv"))
