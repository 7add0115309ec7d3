"""Summaries, footnotes and rows that describe the columns go. Patients who resemble them stay."""

import numpy as np
import pandas as pd
import pytest

from suture.tables.files import read_sheet
from suture.tables.files.streams import stream_sheets
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.options import ReadOptions

NAMES = [
    f"{first} {last}"
    for first in ("Ann", "Bo", "Cy", "Di", "Ed")
    for last in ["Ash", "Birch", "Elm", "Fir", "Oak", "Yew"]
]
KEYS = {"codes": [f"P{at:03}" for at in range(30)], "numbers": list(range(1, 31)), "names": NAMES}
MEASURES = ["age", "weight", "died"]


def patients(keys, seed=0):
    rng, rows = np.random.default_rng(seed), len(keys)
    return pd.DataFrame(
        {
            "key": keys,
            "age": rng.integers(30, 90, rows),
            "weight": rng.normal(75, 12, rows).round(1),
            "sex": rng.choice(["f", "m"], rows),
            "died": rng.integers(0, 2, rows),
        }
    ).astype(object)


def summary(table, statistic, label):
    return pd.DataFrame([{"key": label, **table[MEASURES].astype(float).agg(statistic).round(2)}])


@pytest.fixture
def kept(tmp_path):
    """The first cells of the rows that are read from some stacked frames, which streaming must agree with."""

    def read(*parts, chunk=100):
        pd.concat(parts).to_csv(path := tmp_path / "table.csv", index=False, float_format="%.10g")
        sheet = read_sheet(path, ReadOptions())
        streamed = [part.places for part in stream_sheets(path, ReadOptions(), (), chunk)]
        assert np.concatenate(streamed).tolist() == sheet.places.tolist()
        return sheet.columns[0].stored.fillna("").tolist()

    return read


def texts(keys):
    return list(map(str, keys))


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("label", ["Yhteensä", "合計", None])
@pytest.mark.parametrize("statistic", ["sum", "count", "mean", "std"])
@pytest.mark.parametrize("at", [20, 30])
def test_a_summary_goes_under_any_label_last_or_not(kept, keys, label, statistic, at):
    table = patients(KEYS[keys])
    assert kept(table[:at], summary(table[:at], statistic, label), table[at:]) == texts(KEYS[keys])


@pytest.mark.parametrize("keys", KEYS)
def test_a_block_of_statistics_goes_with_its_footnote(kept, keys):
    table = patients(KEYS[keys])
    labels = {"min": "En az", "max": "En çok", "median": "Ortanca", "mean": "Ortalama", "std": "SS"}
    rows = [summary(table, statistic, label) for statistic, label in labels.items()]
    assert kept(table, *rows, pd.DataFrame({"key": ["Kaynak: klinik"]})) == texts(KEYS[keys])


@pytest.mark.parametrize("statistic", ["median", "min", "max"])
def test_an_order_statistic_alone_goes_among_keys(kept, statistic):
    table = patients(KEYS["codes"])
    assert kept(table, summary(table, statistic, "Arvo")) == KEYS["codes"]


@pytest.mark.parametrize("label", ["Delsumma", "Site 2 total", None])
@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("size", [7, 99, 250])
def test_subtotals_and_their_total_go_across_chunks(kept, label, statistic, size):
    table = patients([f"P{at}" for at in range(4 * size)])
    blocks = [table[at : at + size] for at in range(0, len(table), size)]
    parts = [part for block in blocks for part in (block, summary(block, statistic, label))]
    assert kept(*parts, summary(table, statistic, "Summa")) == table["key"].tolist()


def test_subtotals_of_subtotals_and_of_one_patient_go(kept):
    table = patients(KEYS["codes"])
    wards = [(table[a:b], summary(table[a:b], "sum", "Ward")) for a, b in ((0, 1), (1, 9), (9, 20), (20, 30))]
    sites = [summary(table[:9], "sum", "Site"), summary(table[9:], "sum", "Site")]
    parts = [*wards[0], *wards[1], sites[0], *wards[2], *wards[3], sites[1], summary(table, "sum", "All")]
    assert kept(*parts) == KEYS["codes"]


def test_a_total_of_zeros_goes(kept):
    table = patients(KEYS["numbers"]).assign(died=0)
    assert kept(table, pd.DataFrame([{"key": "Razem", "died": 0}])) == texts(table["key"])


def test_the_median_of_a_long_file_goes(kept):
    table = patients(range(1, 3_001))
    assert kept(table, summary(table, "median", "Mediana"), chunk=700) == texts(table["key"])


def test_a_total_above_its_rows_and_a_mean_with_its_sd_go(kept):
    table = patients(KEYS["numbers"])
    assert kept(summary(table, "sum", "Alle"), table) == texts(table["key"])
    dressed = {name: f"{table[name].mean():.1f} ± {table[name].std():.1f}" for name in MEASURES[:2]}
    assert kept(table, pd.DataFrame([{"key": "n = 30", **dressed}])) == texts(table["key"])


@pytest.mark.parametrize("count", [len, lambda cells: (cells == 1).sum(), sum], ids=["all", "ones", "sum"])
def test_counts_amid_a_workbook_leave_its_signs_alone(tmp_path, count):
    signs = pd.DataFrame(
        np.random.default_rng(1).choice([1, -1], (60, 5), p=[0.7, 0.3]), columns=list("pqrst")
    )
    counts = signs[:50].apply(count).to_frame().T
    pd.concat([signs[:50], counts, signs[50:]]).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / "a.xlsx").frame.to_numpy().tolist() == signs.to_numpy().tolist()


@pytest.mark.parametrize("others", [("Distal", "Proximal"), ("Billroth 1", "Billroth 2")])
@pytest.mark.parametrize("has_total", [False, True])
def test_subtotal_and_total_gastrectomies_stay(kept, others, has_total):
    operations = np.repeat([*others, "Subtotal", "Total"], [50, 40, 9, 8]).tolist()
    for seed in range(10):
        table = patients(operations, seed)
        parts = table, *[summary(table, "sum", "Total")] * has_total
        assert kept(*(part[["key", *MEASURES[: 1 + seed % 3]]] for part in parts)) == operations


@pytest.mark.parametrize(
    ("keys", "last"),
    [
        ("names", "Maria del Carmen de la Cruz"),
        ("names", "Mean"),
        ("names", "Jan van der Berg Jr."),
        ("names", "李明"),
        ("codes", "X-17b"),
        ("numbers", "31a"),
        ("numbers", "31"),
    ],
)
def test_a_last_patient_with_only_a_name_stays_and_footnotes_go(kept, keys, last):
    for note in ([], ["* fasting"], ["Weights were measured without shoes", "Dr Ash"], ["注：空腹"]):
        rest = pd.DataFrame({"key": [last, *note]})
        assert kept(patients(KEYS[keys]), rest) == [*texts(KEYS[keys]), last]


def test_a_patient_who_is_typical_or_a_copy_of_the_smallest_stays(kept):
    for keys, key in (("codes", "P030"), ("numbers", 31), ("names", "Flo Pine")):
        table = patients(KEYS[keys])
        for statistic in ("mean", "median", "min"):
            assert len(kept(table, summary(table, statistic, key).assign(sex="f"))) == 31
    table.loc[4, MEASURES] = [18, 40.5, 0]
    assert len(kept(table, summary(table, "min", None))) == 31


def test_no_patient_of_many_small_and_gappy_tables_is_taken_for_a_summary(kept):
    rng = np.random.default_rng(0)
    for seed in range(150):
        table = patients(list(KEYS.values())[seed % 3][: rng.integers(4, 30)], seed)
        table["visits"] = rng.poisson(1.5, len(table))
        table = table.mask(rng.random(table.shape) < 0.15).drop(columns=["sex"] * (seed % 2))
        table = table[table.iloc[:, 1:].notna().any(axis=1)]
        assert len(kept(table)) == len(table), seed


VISITS = "".join(f"{101 + at},{50 + at},{70.5 + at},{'fm'[at % 2]}\n" for at in range(8))
VARIABLES = "record_id,age,weight,sex\n"
QUESTIONS = "Record ID,How old are you?,Weight (kg),Sex at birth\n"
IMPORT_IDS = ",".join(f'"{{""ImportId"":""QID{at}"",""timeZone"":""UTC""}}"' for at in range(4)) + "\n"
HEADS = {
    "questions": VARIABLES + QUESTIONS,
    "questions and import codes": VARIABLES + QUESTIONS + IMPORT_IDS,
    "questions, units and types": VARIABLES + QUESTIONS + ",years,kg,\n" + "number,number,number,text\n",
    "questions above": QUESTIONS + VARIABLES,
    "numbers above": "1,2,3,4\n" + VARIABLES,
    "numbers from zero above": "0,1,2,3\n" + VARIABLES,
    "item numbers above": "1,1.1,1.2,7\n" + VARIABLES,
    "letters above": "A,B,C,D\n" + VARIABLES,
    "default names above": "Column1,Column2,Column3,Column4\n" + VARIABLES,
    "a title and numbers above": "The clinic,,,\n(1),(2),(3),(4)\n" + VARIABLES + QUESTIONS,
    "numbers below": VARIABLES + "1,2,3,4\n",
    "import codes": VARIABLES + IMPORT_IDS,
}


@pytest.mark.parametrize("form", HEADS)
def test_rows_that_describe_the_columns_are_no_patients(typed, form):
    table = typed(HEADS[form] + VISITS)
    pd.testing.assert_frame_equal(table.frame, typed(VARIABLES + VISITS).frame)
    assert table.sheet.columns[1].description == ("How old are you?" if QUESTIONS in HEADS[form] else "")


def test_descriptions_go_in_a_workbook_in_joined_files_and_above_only_words(typed, tmp_path):
    head = HEADS["questions and import codes"]
    assert typed(2 * (head + VISITS)).frame["age"].tolist() == 2 * list(range(50, 58))
    pd.read_csv(tmp_path / "table.csv", header=None).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    assert read_table(tmp_path / "a.xlsx").frame["age"].tolist() == 2 * list(range(50, 58))
    answers = "yes,never\nno,often\n" * 4
    for questions in ("Do you smoke?,Do you drink?", "Smokes at least daily,Drinks wine or beer"):
        assert len(typed(f"Q1,Q2\n{questions}\n{answers}").frame) == 8


def test_options_below_a_question_name_its_columns(typed):
    head = (
        "Respondent ID,Your age,Your sex,Which symptoms?,,\n,Open-Ended Response,Response,Cough,Fever,Rash\n"
    )
    rows = (f"{101 + at},{50 + at},{'fm'[at % 2]},{['Cough,,Rash', ',Fever,'][at % 2]}\n" for at in range(8))
    frame = typed(head + "".join(rows)).frame
    assert frame.columns[2:].tolist() == [
        "Your sex",
        *(f"Which symptoms? {one}" for one in ("Cough", "Fever", "Rash")),
    ]
    assert frame["Your age"].tolist() == list(range(50, 58))
    assert len(typed("Respondent ID,Smokes,Drinks\n,Response,Response\n" + "1,no,yes\n2,yes,no\n").frame) == 2


@pytest.mark.parametrize("first", ["1,2,3,4", "1,refused,absent,absent", "1,,,"])
def test_an_odd_first_patient_stays(typed, first):
    rows = (f"{at + 2},{at % 5 + 1},{at % 4 + 1},{at % 3 + 2}\n" for at in range(8))
    assert len(typed(f"id,pain,mood,sleep\n{first}\n" + "".join(rows)).frame) == 9
