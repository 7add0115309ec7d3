"""Whatever the stages, an outcome that has been shuffled is predicted no better than by chance."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import suture
from suture.estimators.chain import Chain
from suture.methods.classifiers import CLASSIFIERS
from suture.methods.cleaners import CLEANERS
from suture.methods.contracts import Training
from suture.methods.imputers import IMPUTERS
from suture.methods.selectors import SELECTORS
from suture.tables.matrix.encoding import encode, infer_schema

CATALOGUES = {"imputer": IMPUTERS, "selector": SELECTORS, "cleaner": CLEANERS, "estimator": CLASSIFIERS}
METHODS = {
    (stage, name): method
    for stage, each in CATALOGUES.items()
    for name, method in each.methods.items()
    if name != "ridge"
}
# Settings that save time, or that keep so few columns that a leak would show.
SETTINGS = {"random-forest": "trees=5", "lmt": "rounds=3", "t-test": "k=5", "entropy": "k=5", "nlga": "k=10"}

# With 100 test rows, the mean of 20 AUCs has a standard error of 0.013.
RNG = np.random.default_rng(0)
IS_TEST = np.arange(140) >= 40
SHUFFLES = [np.append(RNG.permutation(40), RNG.permutation(100)) % 2 for _ in range(20)]
WIDE = pd.DataFrame(RNG.normal(size=(140, 30))).add_prefix("x")
GAPPY = WIDE.iloc[:, :6].copy()
GAPPY.iloc[:, :4] = GAPPY.iloc[:, :4].mask((RNG.random((140, 4)) < 0.8) & (np.arange(140) % 5 > 1)[:, None])


def case(stage, name):
    """A table and stages that would reward a leak: many columns to select from, and trees to read fills."""
    reads_fills = stage == "imputer" and METHODS[stage, name].uses_outcome
    stages = {"estimator": "random-forest:trees=5" if reads_fills else "logistic"}
    stages[stage] = f"{name}:{SETTINGS[name]}" if name in SETTINGS else name
    return WIDE if stage == "selector" else GAPPY, stages


@pytest.mark.parametrize(("stage", "name"), METHODS)
def test_the_mean_validated_auc_is_a_half(stage, name):
    table, stages = case(stage, name)
    model = suture.Classifier(**stages, random_state=0, n_jobs=1)
    outcomes = (
        [suture.Outcome.of(y, event=1, time=2 - y, horizon=1) for y in SHUFFLES]
        if name == "cox"
        else SHUFFLES
    )
    results = [
        suture.evaluate(model, table, outcome, holdout=IS_TEST, baseline=False, n_jobs=1)
        for outcome in outcomes
    ]
    assert 0.45 < np.mean([result.figures.loc["auc", "value"] for result in results]) < 0.55


@pytest.mark.parametrize(
    ("stage", "name"),
    [
        *[("imputer", name) for name in ("concept-mean", "concept-closest-fit")],
        *[("selector", name) for name in ("t-test", "entropy")],
        ("cleaner", "kmeans"),
        ("estimator", "logistic"),
    ],
)
def test_a_stage_that_saw_the_test_rows_would_fail(stage, name):
    table, stages = case(stage, name)
    methods = {each: CATALOGUES[each].build(spec) for each, spec in stages.items()}
    chain, schema = Chain(methods.pop("estimator"), **methods), infer_schema(table)[0]
    values, aucs = encode(table, schema), []
    for outcome in SHUFFLES:
        _, rows = chain.prepare(Training.of(values, schema, labels=outcome))
        is_test = IS_TEST[rows.groups]
        model = chain.classifier.fit(rows if stage == "estimator" else rows.take(~is_test))
        aucs.append(roc_auc_score(rows.labels[is_test], model.predict(rows.values[is_test])[:, 1]))
    assert np.mean(aucs) > 0.55
