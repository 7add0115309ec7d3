"""Ways to drop training rows. New rows are never dropped."""

from suture.methods.catalogue import Catalogue
from suture.methods.cleaners.clusters import ClusterCleaner
from suture.methods.cleaners.complete import CaseDeletion
from suture.methods.contracts import CleanerMethod

CLEANERS: Catalogue[CleanerMethod] = Catalogue(
    "cleaner", {"case-deletion": CaseDeletion, "kmeans": ClusterCleaner}
)
