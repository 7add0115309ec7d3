"""Ways to turn a row into risks."""

from suture.methods.catalogue import Catalogue
from suture.methods.classifiers.ensemble import Ensemble
from suture.methods.classifiers.logistic import Logistic
from suture.methods.contracts import ClassifierMethod

CLASSIFIERS: Catalogue[ClassifierMethod] = Catalogue(
    "model",
    {
        "default": Ensemble,
        "logistic": Logistic,
    },
)
