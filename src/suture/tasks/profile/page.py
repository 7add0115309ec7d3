"""A table's profile as a page."""

from typing import TYPE_CHECKING

from suture.base.notices import shareable
from suture.reporting.gap_map import gap_map
from suture.reporting.pages import render
from suture.reporting.plots import as_image, draw_dendrogram, drawing
from suture.tasks.profile.table_profile import Profile
from suture.tasks.profile.variable_clustering import VariableClustering
from suture.tasks.profile.words import headline, sections

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LEAVES = 60


def profile_page(profile: Profile) -> str:
    figures = {}
    if profile.patterns.columns:
        image = as_image(gap_map(profile.table.frame[list(profile.patterns.columns)], profile.groups))
        figures["patterns"] = image, "The gap map: which columns are blank together, and in how many rows."
    if profile.kinship:
        caption = "Columns that join near the left carry much the same information."
        if len(profile.kinship.columns) > _MOST_LEAVES:
            caption += f" Shown are the {_MOST_LEAVES} with the closest relatives."
        figures["kinship"] = as_image(_dendrogram(profile.kinship.closest(_MOST_LEAVES))), caption
    return render(
        "profile.html",
        name=profile.table.name,
        headline=headline(profile),
        notices=sorted(shareable(profile.notices), key=lambda notice: not notice.doubtful),
        sections=sections(profile),
        figures=figures,
    )


def _dendrogram(kinship: VariableClustering) -> "Figure":
    with drawing(9, 0.2 * len(kinship.columns) + 0.8) as figure:
        axes = figure.subplots()
        draw_dendrogram(axes, kinship.tree(), kinship.columns)
        axes.set_xlabel("Mean size of the rank correlation")
        return figure
