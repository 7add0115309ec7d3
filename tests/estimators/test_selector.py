import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import ttest_ind
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks

from suture.base.errors import SutureError
from suture.estimators.selector import Selector

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 8)), columns=list("abcdefgh"), index=RNG.permutation(300))
X["ward"] = RNG.choice(["east", "north", "west"], 300)
Y = (X["b"] - X["f"] + 2 * (X["ward"] == "west") + RNG.normal(scale=0.3, size=300) > 0.6).to_numpy()
GAPPED = X.mask(RNG.random(X.shape) < 0.05)
NUMBERS = X.drop(columns="ward").cumsum(axis="columns")


@parametrize_with_checks([Selector(random_state=0), Selector("pca", random_state=0)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("method", ["t-test:k=3", "entropy:k=3", "nlga:k=3", "nlga"])
def test_the_columns_that_matter_come_back_as_they_were(method):
    selector = Selector(method, random_state=0).fit(GAPPED, Y)
    names = selector.get_feature_names_out().tolist()
    assert {"b", "f", "ward"} <= set(names)
    assert len(names) <= (3 if "k=3" in method else 6)
    pd.testing.assert_frame_equal(selector.transform(GAPPED.iloc[:, ::-1]), GAPPED[names])


@pytest.mark.parametrize("k", [1, 3, 6])
def test_the_order_is_welchs(k):
    t = np.abs(ttest_ind(NUMBERS[Y], NUMBERS[~Y], equal_var=False).statistic)
    chosen = Selector(f"t-test:k={k}").fit(NUMBERS, Y).get_feature_names_out()
    assert set(chosen) == set(NUMBERS.columns[np.argsort(-t)[:k]])


def test_the_missing_share_is_inclusive_and_never_drops_everything():
    table = pd.DataFrame(
        {"fifth": [np.nan, 1.5, 2, 3, 4], "more": [np.nan, np.nan, 2.5, 3, 4], "none": np.nan}
    )
    for method in ("missing-share", "missing-share:most=0"):
        assert list(Selector(method).fit_transform(table)) == ["fifth"]
    assert list(Selector("missing-share:most=0.4").fit_transform(table)) == ["fifth", "more"]


def test_components_are_those_of_the_correlation_matrix():
    standard = (NUMBERS - NUMBERS.mean()) / NUMBERS.std(ddof=0)
    pca = PCA(0.95).fit(standard)
    scores = Selector("pca").fit_transform(NUMBERS)
    assert list(scores) == [f"pc{number + 1}" for number in range(pca.n_components_)]
    np.testing.assert_allclose(scores.abs(), np.abs(pca.transform(standard)), atol=1e-9)
    restored = Selector("pca:back=true").fit_transform(NUMBERS)
    assert list(restored) == list(NUMBERS)
    np.testing.assert_allclose(restored, pca.inverse_transform(pca.transform(standard)), atol=1e-9)


@pytest.mark.parametrize("method", ["t-test:k=3", "pca:k=3", "pca:back=true"])
def test_polars_gives_the_same_in_polars(method):
    table = pl.from_pandas(GAPPED)
    result = Selector(method, random_state=0).fit_transform(table, Y)
    expected = Selector(method, random_state=0).fit_transform(GAPPED, Y).reset_index(drop=True)
    pd.testing.assert_frame_equal(result.to_pandas(), expected, check_dtype=False)


def test_an_array_takes_the_names_that_it_is_given():
    selector = Selector("t-test:k=2").fit(X.drop(columns="ward").to_numpy(), Y)
    assert selector.get_feature_names_out(list("abcdefgh")).tolist() == ["b", "f"]


@pytest.mark.parametrize(
    ("method", "y", "message"),
    [("t-test", None, "requires y"), ("all", Y, "one method"), ("entropy", Y[:9], "9 outcomes for 300 rows")],
)
def test_refusals(method, y, message):
    with pytest.raises(SutureError, match=message):
        Selector(method).fit(X, y)
