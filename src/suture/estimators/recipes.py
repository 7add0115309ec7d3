"""Each paper's whole pipeline, as parameters of `Classifier`.

>>> from suture import Classifier
>>> Classifier(**recipe_named("som-mlp").parameters).imputer
'som'
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from suture.base.errors import unknown_name


@dataclass(frozen=True)
class Recipe:
    """A recipe names each of its methods, so one that keeps training rows may be saved in the model."""

    source: str
    description: str
    parameters: Mapping[str, Any]


# The first wins a tie, as in the paper.
HPM_MI_IMPUTERS = (
    "concept-mean",
    "fuzzy-kmeans",
    "kmeans",
    "knn",
    "lls",
    "mean",
    "svd",
    "svm",
    "weighted-knn",
    "factorisation",
    "complete-cases",
)

RECIPES: Mapping[str, Recipe] = {
    "hpm-mi": Recipe(
        "Purwar 2015",
        "The best of eleven imputers by cluster error, mis-clustered rows dropped, then a perceptron.",
        {"imputer": HPM_MI_IMPUTERS, "choose_by": "cluster-error", "cleaner": "kmeans", "estimator": "mlp"},
    ),
    "som-mlp": Recipe(
        "Bektaş 2018",
        "Fills from a self-organising map, then a perceptron.",
        {"imputer": "som", "estimator": "mlp"},
    ),
    "lambda-cut": Recipe(
        "Paramasivam 2009",
        "Fills by the lambda-cut at 0.6, then logistic regression, as the paper has no classifier.",
        {"imputer": "lambda-cut:cut=0.6", "estimator": "logistic"},
    ),
    "nlga-j48": Recipe(
        "Poolsawad 2014",
        "Columns over 20% missing dropped, fills from networks, non-linear gain analysis, then a C4.5 tree.",
        {"imputer": "mlp", "selector": "missing-share+nlga", "estimator": "j48"},
    ),
    "pca-mlp": Recipe(
        "Julie 2011",
        "Fills from the closest row, seven principal components, then a perceptron of five units.",
        {"imputer": "closest-fit", "selector": "pca:k=7", "estimator": "mlp:units=5"},
    ),
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise unknown_name("recipe", name, RECIPES)
    return RECIPES[name]
