"""A table's profile as a page."""

from suture.base.labels import Labels
from suture.base.notices import shareable
from suture.reporting.document import Document, Plot, Section
from suture.reporting.plots.gap_map import gap_map
from suture.reporting.plots.style import draw_dendrogram, drawing
from suture.reporting.sections.notices import notice_blocks
from suture.tasks.profile.table_profile import Profile
from suture.tasks.profile.variable_clustering import VariableClustering
from suture.tasks.profile.verdict import verdict
from suture.tasks.profile.words import sections

_MOST_LEAVES = 60


def profile_page(profile: Profile) -> str:
    found, labels = sections(profile), profile.table.decisions.shown
    if profile.patterns.columns:
        figure = gap_map(
            profile.table.frame[list(profile.patterns.columns)].rename(columns=labels.bare), profile.groups
        )
        caption = "The gap map: which columns are blank together, and in how many rows."
        found["patterns"].blocks += (Plot("gap_map", figure, caption),)
    if profile.kinship:
        found["related"].blocks += (_dendrogram(profile.kinship, labels),)
    notices = Section("What was decided, and what to check", notice_blocks(shareable(profile.notices)))
    title = f"Profile of {profile.table.name}"
    return Document(title, [notices, *found.values()], verdict=verdict(profile)).html


def _dendrogram(clustering: VariableClustering, labels: Labels) -> Plot:
    shown = clustering.closest(_MOST_LEAVES)
    with drawing(9, 0.2 * len(shown.columns) + 0.8) as figure:
        axes = figure.subplots()
        draw_dendrogram(axes, shown.tree(), [*map(labels.bare, shown.columns)])
        axes.set_xlabel("Mean size of the rank correlation")
    caption = "Columns that join near the left carry much the same information."
    if len(clustering.columns) > _MOST_LEAVES:
        caption += f" Shown are the {_MOST_LEAVES} with the closest relatives."
    return Plot("dendrogram", figure, caption)
