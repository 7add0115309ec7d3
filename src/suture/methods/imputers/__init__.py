"""Ways to fill gaps."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import ImputerMethod
from suture.methods.imputers.blend import Blend
from suture.methods.imputers.normal import NormalFill
from suture.methods.imputers.typical import MeanMode

IMPUTERS: Catalogue[ImputerMethod] = Catalogue(
    "imputer",
    {
        "default": Blend,
        "normal": NormalFill,
        "mean": MeanMode,
    },
)
