"""Ways to fill gaps."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import ImputerMethod
from suture.methods.default.mean_mode import CompleteCases, ConceptMeanMode, MeanMode
from suture.methods.default.normal import ExpectationMaximisation, Norm, NormalFill
from suture.methods.default.related_fills import RelatedBlend
from suture.methods.literature.imputers.cluster_centres import (
    FuzzyKMeansFill,
    IncrementalKMeansFill,
    KMeansFill,
    MapFill,
)
from suture.methods.literature.imputers.least_squares import LocalLeastSquares, RowLeastSquares
from suture.methods.literature.imputers.low_rank import BayesianPca, Factorisation, SingularVectors
from suture.methods.literature.imputers.neighbours import (
    ClosestFit,
    ConceptClosestFit,
    LambdaCut,
    NearestNeighbours,
    WeightedNeighbours,
)
from suture.methods.literature.imputers.networks import MlpFill, NonlinearPca
from suture.methods.literature.imputers.svm import SvmFill

IMPUTERS: Catalogue[ImputerMethod] = Catalogue(
    "imputer",
    {
        "default": RelatedBlend,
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
