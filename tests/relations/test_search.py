import numpy as np
import pandas as pd
import pytest
from related_columns import WORDS, related_table, with_gaps

from suture.relations.search import find_relations
from suture.tables.matrix.encoding import encode, infer_schema


def found(table, patients=None):
    schema = infer_schema(table := pd.DataFrame(table))[0]
    return set(find_relations(encode(table, schema), schema, patients).describe(schema))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_every_kind_is_found_among_gaps_and_nothing_else():
    assert found(with_gaps(related_table(400))) == WORDS


def test_a_few_slips_hide_no_relation(rng):
    table = related_table(600)
    for name in ("weight", "sbp", "fahrenheit", "total", "lymphocytes", "age"):
        table.loc[rng.choice(600, 4), name] *= [10, 0.1, 1.3, 0.7]
    for name in ("white", "icu"):
        table.loc[rng.choice(600, 2), name] = 1.0
    assert found(table.round(1)) == WORDS


def test_single_precision_hides_no_relation():
    table = related_table(300)
    assert found(table.astype(dict.fromkeys(table.select_dtypes(float), "float32"))) == WORDS


@pytest.mark.parametrize(
    ("calculate", "digits", "words"),
    [
        (lambda a, b, c: a / b, 2, "z = a / b"),
        (lambda a, b, c: (a + 2 * b) / 3, 0, "z = a / 3 + 2 × b / 3"),
        (lambda a, b, c: a - b - c / 5, 0, "z = a − b − c / 5"),
        (lambda a, b, c: (a + b + c) / 3, 1, "z = (a + b + c) / 3"),
        (lambda a, b, c: a / 18, 2, "z = a / 18"),
        (lambda a, b, c: np.sqrt(a * b) / 50, 3, "z = √a × √b / 50"),
    ],
)
def test_the_words_are_those_of_the_formula(rng, calculate, digits, words):
    a, b, c = (rng.lognormal([5.2, 4, 4.8], 0.25, (300, 3))).round().T
    assert found({"a": a, "b": b, "c": c, "z": calculate(a, b, c).round(digits)}) == {words}


def test_a_relation_that_follows_from_others_is_not_listed(rng):
    a, b = rng.normal(100, 15, (2, 200)).round()
    assert len(found({"a": a, "b": b, "sum": a + b, "difference": a - b, "again": 2 * a + b})) == 3


def test_a_strong_association_is_no_relation(rng):
    x, grade = rng.normal(100, 15, 2000), rng.integers(0, 5, 2000)
    steep = rng.logistic(x, 0.4) > 100
    close = {"x": x.round(1), "y": rng.normal(x, 0.3).round(1), "steep": steep, "grade": grade}
    close["regraded"] = np.where(rng.random(2000) < 0.08, (grade + 1) % 5, grade)
    close["opposed"] = ~steep ^ (rng.random(2000) < 0.03)
    assert not found(close)


@pytest.mark.parametrize("rows", [20, 40, 150])
def test_luck_finds_nothing_in_small_wide_and_sparse_tables(rng, rows):
    shape = rows, 60
    parts = rng.normal(50, 3, shape).round(), rng.poisson(0.2, shape), rng.random(shape) < rng.random(60) / 2
    table = pd.DataFrame(np.hstack(parts)).add_prefix("x")
    assert not found(table.mask(rng.random(table.shape) < 0.2))


def test_repeated_rows_of_a_few_patients_are_no_evidence():
    table, patients = related_table(8), np.arange(8).repeat(40)
    assert not found(table.iloc[patients], patients)


def test_a_copy_with_estimates_in_its_gaps_is_no_relation(rng):
    score = np.where(rng.random(300) < 0.3, np.nan, rng.integers(0, 8, 300))
    assert not found({"score": score, "completed": np.where(np.isnan(score), rng.uniform(0, 7, 300), score)})


def test_a_sorted_table_cuts_nothing_from_its_serial_numbers():
    assert not found({"serial": np.arange(200), "arm": np.repeat(["a", "b"], 100)})
