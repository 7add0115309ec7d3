import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix

from suture import SutureError
from suture.base.archive import read_archive, write_archive
from suture.mice.analysis import schema_for
from suture.tables.formula.conditions import rows_meeting
from suture.tables.formula.design import learn_design
from suture.tables.formula.expressions import Expression
from suture.tables.formula.parsing import parse_formula
from suture.tables.matrix.encoding import encode


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    numbers = ["y", "x", "Na+ [mmol/L]", "âge, ans", "lambda", "Solar.R", "it's", "a ~ b"]
    levels = {"sex": ["f", "m"], "stage": [1, 2, 3], "site": ["A", "B", "C"]}
    columns = {name: rng.lognormal(size=90) for name in numbers}
    return pd.DataFrame(columns | {name: rng.choice(options, 90) for name, options in levels.items()})


def built(text, table):
    formula = parse_formula(text)
    schema, _ = schema_for(table, formula)
    values = encode(table, schema)
    design = learn_design(formula, values, schema)
    return design, pd.DataFrame(design.matrix(values, schema), columns=design.names), (values, schema)


@pytest.mark.parametrize(
    "terms",
    [
        "x * site",
        "C(stage) * sex",
        "sex + sex:x",
        "(x + sex + site)**2",
        "x * site - x:site",
        "np.log(x):sex",
    ],
)
def test_the_design_spans_what_formulaic_builds(table, terms):
    ours = np.column_stack([np.ones(len(table)), built(f"y ~ {terms}", table)[1]])
    theirs = np.asarray(model_matrix(terms, table), dtype=float)
    assert ours.shape == theirs.shape
    assert np.linalg.matrix_rank(ours) == np.linalg.matrix_rank(np.hstack([ours, theirs])) == ours.shape[1]


@pytest.mark.parametrize(
    ("terms", "labels"),
    [
        ("a*b*c - a:b:c", "a, b, c, a:b, a:c, b:c"),
        ("b:a + a:b + `a` + a:a", "a, b:a"),
        ("(a + b):(c + d) + e", "e, a:c, a:d, b:c, b:d"),
        ("[a + b + c]^2 - 0", "a, b, c, a:b, a:c, b:c"),
        ("1 + a + b + -b - -c", "a, c"),
        ("-a*b + a + (-a)", "a"),
        ("np.log((a*b))+ns(c,df = 4)", "log(a * b), ns(c, df=4)"),
        ("I(a-(b-c)) + I((-a)**2**-b/1e3)", "I(a - (b - c)), I((-a)^2^(-b) / 1000.0)"),
    ],
)
def test_terms_have_a_fixed_order_and_spelling(terms, labels):
    found = parse_formula(f"y ~ {terms}").terms
    assert ", ".join(":".join(factor.label for factor in term) for term in found) == labels


def test_arithmetic_has_the_usual_precedence(table):
    found, x = built("y ~ I(2^-x * 3 - x / 2 / 4 - 2^3^2 + -x^2)", table)[1], table["x"]
    assert np.allclose(found.iloc[:, 0], 2**-x * 3 - x / 2 / 4 - 2**3**2 + -(x**2))


def test_a_condition_may_be_long_and_hold_its_own_words_as_levels():
    table = pd.DataFrame({"n": [1, 1500, 3000], "gate": ["and", "1) or", "x, y"]})
    assert rows_meeting(" or ".join(f"n = {n}" for n in range(2000)), table).tolist() == [True, True, False]
    assert rows_meeting("gate = and or gate = 'x, y'", table).tolist() == [True, False, True]
    assert rows_meeting("not (not(gate = '1) or' and n > 1))", table).tolist() == [False, True, False]


def test_any_column_name_works_inside_a_function(table):
    text = "y ~ log(`Na+ [mmol/L]`) + `âge, ans` + sqrt(lambda) + I(Solar.R^2 / `it's`) + `a ~ b`"
    matrix = built(text, table)[1]
    assert np.allclose(matrix["log(`Na+ [mmol/L]`)"], np.log(table["Na+ [mmol/L]"]))
    assert np.allclose(matrix["sqrt(lambda)"], np.sqrt(table["lambda"]))
    assert np.allclose(matrix["I(Solar.R^2 / `it's`)"], table["Solar.R"] ** 2 / table["it's"])
    assert np.allclose(matrix[["âge, ans", "a ~ b"]], table[["âge, ans", "a ~ b"]])


def test_levels_and_comparisons(table):
    matrix = built("y ~ C(stage, ref=2) + I(site == 'B') + I((x > 1) + (x > 2)) + I(-x^2)", table)[1]
    assert list(matrix)[:2] == ["stage[1]", "stage[3]"]
    assert (matrix["I(site == 'B')"] == (table["site"] == "B")).all()
    assert (matrix.iloc[:, 3] == np.digitize(table["x"], [1, 2])).all()
    assert np.allclose(matrix.iloc[:, 4], -(table["x"] ** 2))


def test_a_spline_is_formulaic_s_natural_cubic_spline(table):
    ours = np.column_stack([np.ones(len(table)), built("y ~ cr(x, knots=[0.3, 0.8, 1.5, 3])", table)[1]])
    theirs = model_matrix("0 + cr(x, knots=[0.8, 1.5], lower_bound=0.3, upper_bound=3)", table).to_numpy()
    assert np.allclose(ours @ np.linalg.lstsq(ours, theirs)[0], theirs)
    assert ours.shape == theirs.shape


def test_a_saved_design_gives_the_same_rows_alone(table, tmp_path):
    design, matrix, (values, schema) = built(
        "y ~ cr(x, df=4) * sex + scale(lambda) + poly(Solar.R, 3)", table
    )
    write_archive(design, tmp_path / "design")
    assert np.allclose(read_archive(tmp_path / "design").matrix(values[:1], schema), matrix[:1], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y ~ print(x)", "not allowed"),
        ("y ~ x.mean()", "not allowed"),
        ("y ~ I(x[0])", "not allowed"),
        ("y ~ I(x // 2)", "not allowed"),
        ("y ~ {x + 1}", "cannot hold"),
        ("y ~ x | site", "cannot hold"),
        ("y ~ x + (1 + x || site)", "always correlated"),
        ("y ~ x + (0 + x | site)", "cannot be fitted"),
        ("y ~ x + (1 | a) + (1 | b) + (1 | c)", "more random effects"),
        ("y ~ x * (1 | site)", "in an interaction"),
        ("y ~ site + (1 | site)", "Keep one"),
        ("y ~ (1 | site)", "no predictors"),
        ("y ~ x + strata(site)", "belongs to a Cox model"),
        ("Surv(t, y) ~ x + strata(log(z))", "wrong arguments"),
        ("Surv(t, y) ~ x + (1 | site)", "cluster-robust"),
        ("y ~ .", "Name each predictor"),
        ("y ~ x^2", r"I\(age\^2\)"),
        ("y ~ x / lambda", "ratio outside"),
        ("y ~ x - 1", "intercept"),
        ("y ~ 0 + x", "intercept"),
        ("y ~ x + 0 * sex", "intercept"),
        ("y ~ x - (1 + sex)", "intercept"),
        ("y ~ x * -sex", "cannot be read"),
        ("y ~ I(1 < x < 2)", "not allowed"),
        ("y ~ x ~ sex", "one ~"),
        ("y ~ cr(df=3, x)", "wrong arguments"),
        ("y ~ 1", "no predictors"),
        ("y ~ 2:x", "names no column"),
        ("y + x ~ sex", "more than one outcome"),
        ("y ~ x + y", "both sides"),
        ("y x", "one ~"),
        ("y ~ log(x", "cannot be read"),
        ("y ~ x +", "cannot be read"),
        ("y ~ blood pressure", "backticks"),
        ("y ~ 'x'", "backticks"),
        ("y ~ log(x, 2)", "wrong arguments"),
        ("y ~ cr(x, spline=2)", "wrong arguments"),
        ("y ~ cr(x, df=400)", "2 to 10"),
        ("y ~ cr(x, knots=[1, 2])", "3 to 11 knots"),
        ("y ~ log(cr(x))", "whole predictor"),
        ("y ~ log(site)", "holds levels"),
        ("y ~ log(stage - 1)", "undefined for"),
        ("y ~ C(site, ref='b')", "Did you mean 'B'"),
        ("y ~ " + "*".join(f"x{at}" for at in range(40)), "over 200 terms"),
        ("y ~ " + "+".join("x" * 1900), "cannot be read|over 200 terms"),
        ("y ~ I(" + "-" * 900 + "x)", "cannot be read|over 150 parts"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_not_listed_is_refused(table, text, message):
    with pytest.raises(SutureError, match=message):
        built(text, table)


def test_a_stored_expression_holds_only_listed_operations():
    with pytest.raises(ValueError, match="not allowed"):
        Expression("print", (Expression.of_column("x"),))
