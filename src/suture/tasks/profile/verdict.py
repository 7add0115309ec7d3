"""What a profile found, and what to do next. The terminal and the page open with it."""

from collections.abc import Iterator

from suture.base.errors import counted, listed
from suture.base.settings import Setting
from suture.base.words import percent
from suture.tasks.profile.table_profile import Profile


def verdict(profile: Profile) -> list[str]:
    questions = [notice for notice in dict.fromkeys(profile.notices) if notice.is_open]
    flaws = [*_flaws(profile)]
    if questions:
        columns = listed(dict.fromkeys(notice.column for notice in questions if notice.column))
        asked = counted(len(questions), "open question") + f" about {columns}" * bool(columns)
        flaws.insert(0, asked)
    found = [f"It has {'; '.join(flaws)}."] * bool(flaws)
    return [_headline(profile), *found, f"Next: {_next_step(profile, bool(questions), bool(flaws))}"]


def _headline(profile: Profile) -> str:
    frame, patterns = profile.table.frame, profile.patterns
    size = f"{profile.table.name}: {counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}."
    modelled = len(profile.table.decisions.predictors)
    if not modelled:
        return f"{size} No column can be modelled."
    return (
        f"{size} In the {modelled:,} that can be modelled, {percent(patterns.shares.sum() / modelled, 1)} of "
        f"the cells are gaps, and {percent(patterns.complete_rows / len(frame))} of the rows are complete."
    )


def _flaws(profile: Profile) -> Iterator[str]:
    if profile.leaks and (leaks := dict.fromkeys([*profile.leaks.left_out, *profile.leaks.suspects])):
        yield f"signs that {listed(leaks)} may give the outcome away"
    if profile.implausible:
        yield f"implausible values in {listed(dict.fromkeys(one.column for one in profile.implausible))}"
    if copies := len(profile.duplicates.rows):
        yield counted(copies, "repeated row")
    if profile.duplicates.columns:
        yield counted(len(profile.duplicates.columns), "repeated column")


def _next_step(profile: Profile, has_questions: bool, has_flaws: bool) -> str:
    if has_questions:
        return "settle each open question, as shown below. Other commands stop at those that concern them."
    if not profile.table.decisions.predictors:
        return "see below why each column is left out."
    first = "check those, as shown below. Then " * has_flaws
    if profile.leaks:
        return f"{first}fit a model (suture fit), on the columns that are known when it would be used."
    fill = ", or fill the gaps (suture impute)" * bool(profile.patterns.columns)
    return f"{first}name the outcome ({Setting('target', 'COL')}) to look for leaks{fill}."
