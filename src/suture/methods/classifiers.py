"""Ways to turn a row into risks, or into a number."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import ClassifierMethod
from suture.methods.default.cox import Cox
from suture.methods.default.ensemble import Ensemble
from suture.methods.default.logistic import Logistic
from suture.methods.default.points.method import Points
from suture.methods.default.ridge import Ridge
from suture.methods.literature.classifiers.bayes import BayesNet, NaiveBayes
from suture.methods.literature.classifiers.c45 import C45
from suture.methods.literature.classifiers.kmeans_and_rbf import KMeansClassifier, RadialBasis
from suture.methods.literature.classifiers.model_tree import LogisticModelTree
from suture.methods.literature.classifiers.perceptron import Perceptron
from suture.methods.literature.classifiers.random_forest import RandomForest
from suture.methods.literature.classifiers.svm import LinearSvm

CLASSIFIERS: Catalogue[ClassifierMethod] = Catalogue(
    "model",
    {
        "default": Ensemble,
        "logistic": Logistic,
        "cox": Cox,
        "ridge": Ridge,
        "points": Points,
        "mlp": Perceptron,
        "j48": C45,
        "lmt": LogisticModelTree,
        "rbf": RadialBasis,
        "svm": LinearSvm,
        "random-forest": RandomForest,
        "naive-bayes": NaiveBayes,
        "bayes-net": BayesNet,
        "kmeans": KMeansClassifier,
    },
)
