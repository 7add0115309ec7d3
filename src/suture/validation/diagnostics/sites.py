"""The sites' figures, pooled by random effects."""

import numpy as np
import pandas as pd

from suture.metrics.meta_analysis import LOG, LOGIT, PLAIN, UNEXPLAINED, RandomEffects, pool_sites
from suture.validation.diagnostics.strata import FEWEST_ROWS

FEWEST_TO_PREDICT = 5
"""With fewer sites, the range for a new one spans nearly all that the figure can be."""
FEWEST_EXPECTED = 20
"""With fewer events, a site's weight rises with its luck, which biases the pooled observed/expected."""
LEVELS = {"observed_expected": 1, "calibration_intercept": 0}
"""The figures that say how high predictions run, with their ideals."""

LINKS = {
    "auc": LOGIT,
    "c_index": LOGIT,
    "r_squared": UNEXPLAINED,
    "rmse": LOG,
    "calibration_slope": PLAIN,
    "observed_expected": LOG,
    "calibration_intercept": PLAIN,
}


def site_intervals(sites: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row a site: the value of a figure, and its interval."""
    return sites.set_index("stratum").reindex(columns=[name, f"{name}_low", f"{name}_high"]).astype(float)


def pooled_sites(sites: pd.DataFrame) -> pd.DataFrame:
    """A row for each figure that three sites have. One that is withheld is left out, so none is revealed."""
    found = {name: _pooled(sites, name) for name in LINKS}
    rows = {name: one for name, one in found.items() if one}
    table = pd.DataFrame([*rows.values()], pd.Index([*rows], name="figure"), RandomEffects._fields)
    table.loc[table["sites"] < FEWEST_TO_PREDICT, ["new_site_low", "new_site_high"]] = np.nan
    return table


def _pooled(sites: pd.DataFrame, name: str) -> RandomEffects | None:
    """A level is withheld for a site's outcomes, so the other sites would be no fair sample of it.

    Its sites are therefore chosen by what is known before the outcomes, and every one must have it.
    """
    if name not in LEVELS or name not in sites:
        return pool_sites(site_intervals(sites, name).to_numpy(), LINKS[name])
    is_large = sites["rows"] >= FEWEST_ROWS
    if "predicted" in sites:
        is_large = sites["rows"] * np.minimum(sites["predicted"], 1 - sites["predicted"]) >= FEWEST_EXPECTED
    found = pool_sites(site_intervals(sites[is_large], name).to_numpy(), LINKS[name])
    return found if found and found.sites == is_large.sum() else None
