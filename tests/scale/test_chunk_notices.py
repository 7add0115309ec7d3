from suture import impute
from suture.base.notices import shareable


def test_what_the_sample_lacks_is_quoted_only_as_cells(rows, tmp_path, stream):
    late = rows.copy()
    late.loc[2_990, ["smoking", "urea"]] = "pipe", 7777
    late.to_csv(tmp_path / "in.csv", index=False)
    stream()
    found = {
        one.code: one for one in impute(tmp_path / "in.csv", tmp_path / "out.csv", imputer="mean").notices
    }
    level, value = found["level_outside_sample"], found["value_outside_sample"]
    assert "'pipe' (line 2992)" in level.text and "--missing urea=7777" in value.text
    assert not any(cell in one.text for one in shareable([level, value]) for cell in ("pipe", "777"))
