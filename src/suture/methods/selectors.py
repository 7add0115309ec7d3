"""Ways to choose or combine columns."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import SelectorMethod
from suture.methods.literature.selectors.components import PrincipalComponents
from suture.methods.literature.selectors.filters import Entropy, MissingShare, TTest
from suture.methods.literature.selectors.gains import NetworkGains

SELECTORS: Catalogue[SelectorMethod] = Catalogue(
    "selector",
    {
        "missing-share": MissingShare,
        "t-test": TTest,
        "entropy": Entropy,
        "nlga": NetworkGains,
        "pca": PrincipalComponents,
    },
)
