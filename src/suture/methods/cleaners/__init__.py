"""Ways to drop training rows. New rows are never dropped."""

from suture.methods.catalogue import Catalogue
from suture.methods.cleaners.clusters import ClusterCleaner, cluster_error, misclustered_rows
from suture.methods.cleaners.complete import CaseDeletion
from suture.methods.contracts import CleanerMethod

__all__ = ["CLEANERS", "cluster_error", "misclustered_rows"]

CLEANERS: Catalogue[CleanerMethod] = Catalogue(
    "cleaner", {"case-deletion": CaseDeletion, "kmeans": ClusterCleaner}
)
