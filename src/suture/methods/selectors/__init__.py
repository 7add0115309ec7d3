"""Ways to choose or combine columns."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import SelectorMethod

SELECTORS: Catalogue[SelectorMethod] = Catalogue("selector", {})
