import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline

from suture import Classifier, Imputer, SutureError, evaluate, simulate_clinic
from suture.methods.contracts import Training

TABLE = simulate_clinic(300, seed=1).table
X, Y = TABLE.drop(columns="died"), TABLE["died"]
LOGISTIC = Classifier(estimator="logistic")


def quick(model=LOGISTIC, X=X, y=Y, groups=None, **settings):
    return evaluate(model, X, y, groups, **{"repeats": 1, "baseline": False, **settings})


def auc(result):
    return result.scored.estimate("auc").value


def test_the_figures_are_those_of_the_held_out_risks():
    result = evaluate(LOGISTIC, X, Y, repeats=2, threshold=0.3)
    risks, folds, died = result.scored.risks[..., 1], result.scored.folds, (Y == "yes").to_numpy()
    by_fold = [
        roc_auc_score(died[f == k], r[f == k]) for r, f in zip(risks, folds, strict=True) for k in range(5)
    ]
    figures = result.figures["value"]
    assert figures["auc"] == pytest.approx(np.mean(by_fold), abs=0.002)
    assert figures["brier"] == pytest.approx(np.mean([brier_score_loss(died, risk) for risk in risks]))
    assert figures["sensitivity"] == pytest.approx((risks[:, died] >= 0.3).mean())
    assert (result.figures["low"] < figures).all()
    assert (figures < result.figures["high"]).all()
    pd.testing.assert_frame_equal(result.baseline, result.figures)


def test_a_refit_is_the_model_of_all_rows_and_changes_no_figure():
    result = quick(refit=True, random_state=3)
    alone = Classifier(estimator="logistic", random_state=3).fit(X, Y)
    np.testing.assert_array_equal(result.final.predict_proba(X), alone.predict_proba(X))
    pd.testing.assert_frame_equal(result.figures, quick(random_state=3).figures)
    assert len(result.models) == 5


def test_a_test_rows_outcome_never_reaches_its_risk():
    held = np.arange(300) >= 200
    flipped = Y.mask(held, Y.map({"yes": "no", "no": "yes"}))
    model = Classifier(imputer="concept-mean", selector="t-test", cleaner="kmeans", estimator="logistic")
    np.testing.assert_array_equal(
        quick(model, holdout=held).scored.risks, quick(model, y=flipped, holdout=held).scored.risks
    )


@pytest.mark.parametrize(
    "stages",
    [{}, {"imputer": "concept-mean", "selector": "t-test:k=3", "cleaner": "kmeans", "estimator": "logistic"}],
    ids=["default", "every stage sees the outcome"],
)
def test_a_shuffled_outcome_scores_no_better_than_chance(stages):
    rng = np.random.default_rng(0)
    aucs = [auc(quick(Classifier(**stages), X[:120], rng.permutation(Y[:120]), folds=3)) for _ in range(20)]
    assert 0.45 < np.mean(aucs) < 0.55


def test_wide_noise_scores_no_better_than_chance():
    rng = np.random.default_rng(0)
    tables = np.where(rng.random((10, 200, 100)) < 0.1, np.nan, rng.normal(size=(10, 200, 100)))
    model = Classifier(selector="t-test", estimator="logistic")
    assert (
        0.45
        < np.mean([auc(quick(model, table, rng.integers(0, 2, 200), folds=3)) for table in tables])
        < 0.55
    )


def test_no_patient_crosses_any_split(monkeypatch):
    patients, inner = np.repeat(np.arange(100), 3), []
    original = Training.inner_splits

    def watched(training, *arguments):
        splits = original(training, *arguments)
        inner.extend((training.values[train, -1], training.values[test, -1]) for train, test in splits)
        return splits

    monkeypatch.setattr(Training, "inner_splits", watched)
    result = quick(
        Classifier(estimator=["logistic", "default"]),
        X.assign(marker=patients + 0.5),
        groups=patients,
        folds=2,
    )
    assert pd.Series(result.scored.folds[0]).groupby(patients).nunique().max() == 1
    assert inner
    assert not any(set(train) & set(test) for train, test in inner)


def test_copied_records_stay_in_one_fold():
    result = quick(X=pd.concat([X, X]), y=pd.concat([Y, Y]))
    assert result.trial.copies == 300
    np.testing.assert_array_equal(*result.scored.folds[0].reshape(2, 300))


def test_rows_without_an_outcome_or_a_predictor_are_counted_and_left_out():
    blanked = X.copy()
    blanked.loc[10:12, X.columns[1:]] = None
    trial = quick(X=blanked, y=Y.mask(Y.index < 7)).trial
    assert (trial.without_outcome, trial.without_predictors) == (7, 3)
    assert trial.rows.tolist() == [7, 8, 9, *range(13, 300)]


def test_the_event_decides_whose_sensitivity_is_reported():
    deaths, survivals = quick().figures["value"], quick(event="no").figures["value"]
    assert survivals["sensitivity"] == deaths["specificity"] > 0.8
    assert survivals["calibration_intercept"] == pytest.approx(-deaths["calibration_intercept"])


def test_several_classes_get_figures_for_each():
    result = quick(X=X.drop(columns="rhythm"), y=X["rhythm"])
    assert result.figures.loc["auc", "value"] == pytest.approx(
        result.by_class.xs("auc", level="figure")["value"].mean()
    )
    assert result.figures.notna().all(axis=None)


def test_a_score_is_compared_on_the_rows_that_have_it():
    result = quick(against=X["nt_probnp"])
    ours, theirs = result.rivals["nt_probnp"]
    known = X["nt_probnp"].notna().to_numpy()
    by_fold = [known & (result.scored.folds[0] == fold) for fold in range(5)]
    plain = np.mean([roc_auc_score(Y[rows], X["nt_probnp"][rows]) for rows in by_fold])
    assert len(ours.outcome) == known.sum()
    assert theirs.estimate("auc").value == pytest.approx(plain, abs=0.02)
    difference = result.differences["nt_probnp"].loc["net_benefit", "value"]
    assert difference == pytest.approx(
        ours.estimate("net_benefit").value - theirs.estimate("net_benefit").value
    )


def test_any_scikit_learn_pipeline_can_be_evaluated():
    pipeline = make_pipeline(Imputer("mean"), LogisticRegression())
    assert auc(quick(pipeline, X[["age", "ejection_fraction", "creatinine"]])) > 0.7


def test_results_do_not_depend_on_the_cores():
    one, two = (quick(Classifier(), folds=2, n_jobs=jobs).scored.risks for jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": ["yes"] * 3 + ["no"] * 297}, r"too few cases.*'yes' 3, 'no' 297"),
        ({"groups": np.arange(300) % 3}, "separate patients or groups"),
        ({"y": Y[:9]}, "9 outcomes for 300 rows"),
        ({"threshold": 20}, "between 0 and 1"),
        ({"holdout": np.arange(300) < 3}, "held-out rows have too few"),
        ({"holdout": np.arange(300) < 99, "groups": np.arange(300) // 2}, "both sides"),
        ({"against": "bnp"}, "no column 'bnp'"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(SutureError, match=message):
        quick(**settings)
