import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from suture import Classifier, Imputer, Regressor


@parametrize_with_checks(
    [Imputer(random_state=0), Classifier(random_state=0), Regressor(random_state=0)],
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_grid_search_over_a_pipeline_with_the_imputer(clinic):
    numbers = clinic.table.select_dtypes("number")
    pipeline = make_pipeline(Imputer(random_state=0), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"imputer__method": ["mean", "default"]}, cv=2, scoring="roc_auc")
    assert search.fit(numbers, clinic.table["died"]).best_score_ > 0.65


def test_grid_search_over_the_classifier(clinic):
    search = GridSearchCV(
        Classifier(random_state=0), {"estimator": ["logistic", "default"]}, cv=2, scoring="roc_auc"
    )
    assert search.fit(clinic.table.drop(columns="died"), clinic.table["died"]).best_score_ > 0.65


def test_set_output_never_mislabels_reordered_columns(clinic):
    imputer = Imputer("mean").set_output(transform="pandas").fit(clinic.table)
    pd.testing.assert_frame_equal(
        imputer.transform(clinic.table.iloc[:, ::-1]), imputer.transform(clinic.table)
    )


def test_set_output_names_an_array():
    filled = (
        Imputer("mean").set_output(transform="pandas").fit_transform(np.array([[1.5, 2.5], [np.nan, 3.5]]))
    )
    assert filled.to_dict("list") == {"x0": [1.5, 1.5], "x1": [2.5, 3.5]}
