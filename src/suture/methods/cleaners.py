"""Ways to drop training rows. New rows are never dropped."""

from suture.methods.catalogue import Catalogue
from suture.methods.contracts import CleanerMethod
from suture.methods.literature.cleaners.complete import CaseDeletion
from suture.methods.literature.cleaners.misclustered import ClusterCleaner

CLEANERS: Catalogue[CleanerMethod] = Catalogue(
    "cleaner", {"case-deletion": CaseDeletion, "kmeans": ClusterCleaner}
)
