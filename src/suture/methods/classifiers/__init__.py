"""Ways to turn a row into risks."""

from suture.methods.catalogue import Catalogue
from suture.methods.classifiers.bayes import BayesNet, NaiveBayes
from suture.methods.classifiers.c45 import C45
from suture.methods.classifiers.clusters import KMeansClassifier, RadialBasis
from suture.methods.classifiers.ensemble import Ensemble
from suture.methods.classifiers.logistic import Logistic
from suture.methods.classifiers.model_tree import LogisticModelTree
from suture.methods.classifiers.perceptron import Perceptron
from suture.methods.classifiers.random_forest import RandomForest
from suture.methods.classifiers.svm import LinearSvm
from suture.methods.contracts import ClassifierMethod

CLASSIFIERS: Catalogue[ClassifierMethod] = Catalogue(
    "model",
    {
        "default": Ensemble,
        "logistic": Logistic,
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
