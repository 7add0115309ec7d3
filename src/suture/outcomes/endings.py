"""How follow-up ended: in the event, in a competing one, or censored. Only a certain reading is taken."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suture.base.arrays import Indices, Level, Mask, Vector
from suture.base.errors import SutureError, listed
from suture.base.notices import Notice
from suture.base.questions import question, stop_for
from suture.base.settings import Setting
from suture.outcomes.follow_up import COMPETING, EVENT, LOST, FollowUp
from suture.outcomes.levels import BLANK, Levels, find_levels, leaning, obvious_event
from suture.tables.cell_parsers.levels import as_bit
from suture.tables.column_inference.vocabulary import words

# A yes in such a column says that the event did not come.
_MARKS_CENSORING = re.compile(r"\b(ce?ns|zens|alive|living|surviv(ed|or|al$)|\w+ free$)")
_MARKS_EVENTS = re.compile(
    r"^[yde]?$|stat|event|outcome|endpoint|delta|dea[dt]|died|mortal|relaps|recur|fail|progress"
)
_LUCK, _CLEAR = 1e-3, 0.1
_EVENT = Setting("event", effect="names the event")
_CENSORED = Setting("censored", effect="names the levels that end follow-up without it")
_COMPETING = Setting("competing", effect="names those that rule it out, as a death does")


@dataclass(frozen=True)
class Statuses:
    """The status column ``name``, with each row's position in ``levels``, and the column of ``times``."""

    name: str
    levels: list[Level]
    labels: Indices
    time_name: str
    times: Vector


@dataclass(frozen=True)
class Endings:
    """The positions of the levels that are the event, and of those that compete. The others are censored."""

    events: list[int]
    competing: list[int]
    reason: str

    @classmethod
    def of(cls, statuses: Statuses, event: Levels, competing: Levels, censored: Levels) -> "Endings":
        """The levels as the user named them, completed where that is safe. Otherwise it asks."""
        events, competitors, lost = (
            find_levels(named, statuses.levels) for named in (event, competing, censored)
        )
        if len({*events, *competitors, *lost}) < len([*events, *competitors, *lost]):
            raise SutureError(
                f"A level is named twice among {_EVENT}, {_COMPETING} and {_CENSORED}. Name it once."
            )
        rest = [at for at in range(len(statuses.levels)) if at not in (*events, *competitors, *lost)]
        reason = "as asked"
        if not events:
            events, reason = (rest, "the level that is left") if lost else _likely_event(statuses, rest)
            events = events if len(events) == 1 else []
        rest = [at for at in rest if at not in events]
        questions = list(_doubts(statuses, events, competitors, lost, rest))
        stop_for([*questions, *_blank_questions(statuses, events, lost or rest)])
        return cls(events, sorted([*competitors, *rest]) if lost else competitors, reason)

    def follow_up(self, statuses: Statuses) -> FollowUp:
        labels = statuses.labels
        cause = np.select(
            [np.isin(labels, self.events), np.isin(labels, self.competing)], [EVENT, COMPETING], LOST
        )
        time = np.where(labels == BLANK, np.nan, statuses.times)
        return FollowUp(
            time, np.where(np.isnan(time), LOST, cause), tuple(statuses.levels[at] for at in self.competing)
        )


def _likely_event(statuses: Statuses, rest: list[int]) -> tuple[list[int], str]:
    """A word is certain. A yes or a 1 is if the name or the times uphold it, and neither denies it."""
    if len(statuses.levels) == len(rest) == 1 and leaning(statuses.levels[0]) > 0:
        return ([], "") if _MARKS_CENSORING.search(words(statuses.name)) else (rest, "the only level")
    event = obvious_event(statuses.levels, rest)
    if event is None:
        return [], ""
    is_bit = all(as_bit(str(statuses.levels[at])) is not None for at in rest)
    name = words(statuses.name)
    if not is_bit or leaning(name) > 0:
        return [event], "the obvious level"
    lead, doubt = _lead_in_time(statuses, event)
    is_upheld = lead < -max(_CLEAR, doubt) or (_MARKS_EVENTS.search(name) and lead < max(_CLEAR, doubt))
    return ([event], "the obvious level") if is_upheld and not _MARKS_CENSORING.search(name) else ([], "")


def _lead_in_time(statuses: Statuses, level: int) -> tuple[float, float]:
    """The chance, less a half, that a follow-up ending in this level is the longer; and luck's reach.

    Censored follow-ups are mostly the longer ones.
    """
    known = (statuses.labels != BLANK) & ~np.isnan(statuses.times)
    ends, ranks = statuses.labels[known] == level, pd.Series(statuses.times[known]).rank().to_numpy()
    if not (pairs := int(ends.sum()) * int((~ends).sum())):
        return 0.0, np.inf
    lead = (ranks[ends].mean() - ranks[~ends].mean()) / len(ranks)
    return float(lead), float(3 * np.sqrt((len(ranks) + 1) / (12 * pairs)))


def _doubts(
    statuses: Statuses, events: list[int], competitors: list[int], lost: list[int], rest: list[int]
) -> Iterator[Notice]:
    name, levels = statuses.name, statuses.levels
    if not events:
        text = f"'{name}' holds {listed(levels, 12)}, and it is not certain which is the event."
        yield question(name, text, code="event", settings=(_EVENT, _CENSORED))
        return
    unnamed = [levels[at] for at in rest]
    leanings = [leaning(level) if as_bit(str(level)) is None else 0 for level in unnamed]
    is_clear = len(rest) <= 1 or competitors or max(leanings) < 0
    if lost:  # The rest then compete, unless they sound censored or the user has listed those too.
        is_open = bool(rest) and (bool(competitors) or min(leanings) < 0)
    else:
        is_open = not is_clear or max(leanings, default=-1) > 0
    if is_open:
        text = f"Besides the event, '{name}' holds {listed(unnamed, 12)}, whose meaning is not certain."
        yield question(name, text, code="endings", settings=(_CENSORED, _COMPETING))


def _blank_questions(statuses: Statuses, events: list[int], lost: list[int]) -> Iterator[Notice]:
    """Patients without a time or a status are left out, which is fair only if they are like the others."""
    name, time, labels = statuses.name, statuses.time_name, statuses.labels
    has_status, has_time = labels != BLANK, ~np.isnan(statuses.times)
    for at, level in enumerate(statuses.levels):
        own = (labels == at)[has_status]
        # Some tables put a zero, and not a blank, where there was no event.
        untimed = ~has_time if at in events or not _is_zero(statuses, at) else ~(statuses.times > 0)
        blank = untimed[has_status]
        is_many = blank[own].sum() > max(2, 0.1 * own.sum())
        if is_many and (blank[own].all() or _goes_with(own, blank)):
            text = (
                f"'{time}' is blank or zero for {blank[own].sum():,} of the {own.sum():,} patients whose "
                f"'{name}' is '{level}', far more than for others. Leaving them out would bias every figure. "
                "Give each the time of their last contact."
            )
            settings = (
                Setting("blank", "TIME", time, "gives them one time, if all were followed alike"),
                Setting("where", f"{time} > 0", effect="leaves them out all the same"),
            )
            yield question(time, text, code="blank-time", settings=settings)
    unknown = has_time & ~has_status
    if unknown.sum() > max(4, 0.1 * has_time.sum()) and events and not _names_censoring(statuses, lost):
        text = f"'{name}' is blank for {unknown.sum():,} patients who have a follow-up time."
        settings = (
            Setting("blank", "censored", name, "says that they were censored"),
            Setting("where", f"{name} is not missing", effect="leaves them out"),
        )
        yield question(name, text, code="blank-status", settings=settings)


def _is_zero(statuses: Statuses, level: int) -> bool:
    times = statuses.times[statuses.labels == level]
    return bool((times == 0).sum() > len(times) / 2)


def _names_censoring(statuses: Statuses, lost: list[int]) -> bool:
    return any(leaning(statuses.levels[at]) < 0 for at in lost)


def _goes_with(first: Mask, second: Mask) -> bool:
    """Whether two marks coincide more often than luck allows, by Fisher's exact test."""
    both = int((first & second).sum())
    if both * len(first) <= first.sum() * second.sum():
        return False
    from scipy.stats import hypergeom

    return bool(hypergeom.sf(both - 1, len(first), first.sum(), second.sum()) < _LUCK)
