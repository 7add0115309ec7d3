"""Ways to fill gaps."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import ImputerMethod
from suture.methods.imputers.blend import Blend
from suture.methods.imputers.clusters import FuzzyKMeansFill, IncrementalKMeansFill, KMeansFill, MapFill
from suture.methods.imputers.least_squares import LocalLeastSquares, RowLeastSquares
from suture.methods.imputers.low_rank import BayesianPca, Factorisation, SingularVectors
from suture.methods.imputers.neighbours import (
    ClosestFit,
    ConceptClosestFit,
    LambdaCut,
    NearestNeighbours,
    WeightedNeighbours,
)
from suture.methods.imputers.networks import MlpFill, NonlinearPca
from suture.methods.imputers.normal import ExpectationMaximisation, Norm, NormalFill
from suture.methods.imputers.svm import SvmFill
from suture.methods.imputers.typical import CompleteCases, ConceptMeanMode, MeanMode

IMPUTERS: Catalogue[ImputerMethod] = Catalogue(
    "imputer",
    {
        "default": Blend,
        "normal": NormalFill,
        "concept-mean": ConceptMeanMode,
        "mean": MeanMode,
        "knn": NearestNeighbours,
        "weighted-knn": WeightedNeighbours,
        "closest-fit": ClosestFit,
        "concept-closest-fit": ConceptClosestFit,
        "lambda-cut": LambdaCut,
        "lls": LocalLeastSquares,
        "lsimpute": RowLeastSquares,
        "kmeans": KMeansFill,
        "fuzzy-kmeans": FuzzyKMeansFill,
        "incremental-kmeans": IncrementalKMeansFill,
        "som": MapFill,
        "em": ExpectationMaximisation,
        "norm": Norm,
        "svd": SingularVectors,
        "factorisation": Factorisation,
        "bpca": BayesianPca,
        "nlpca": NonlinearPca,
        "mlp": MlpFill,
        "svm": SvmFill,
        "complete-cases": CompleteCases,
    },
)
