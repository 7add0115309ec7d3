"""The sites' figures, pooled by random effects."""

import numpy as np
import pandas as pd

from suture.metrics.meta_analysis import LOG, LOGIT, PLAIN, UNEXPLAINED, RandomEffects, pool_sites

FEWEST_TO_PREDICT = 5
"""With fewer sites, the range for a new one spans nearly all that the figure can be."""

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
    found = {name: pool_sites(site_intervals(sites, name).to_numpy(), link) for name, link in LINKS.items()}
    rows = {name: one for name, one in found.items() if one}
    table = pd.DataFrame([*rows.values()], pd.Index([*rows], name="figure"), RandomEffects._fields)
    table.loc[table["sites"] < FEWEST_TO_PREDICT, ["new_site_low", "new_site_high"]] = np.nan
    return table
