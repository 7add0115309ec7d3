"""The notices about target leakage, each with the setting that resolves it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from suture.base.errors import listed
from suture.base.notices import Notice
from suture.base.questions import question
from suture.base.settings import Setting
from suture.validation.leaks.follow_up import ended_early, runs_from_the_start
from suture.validation.leaks.names import names_a_period, names_a_stay, names_a_time_to_event, names_outcomes
from suture.validation.leaks.signs import GapsAlone, Leaks, Sign

UNTIMED = "untimed"
"""The code of the notice that heads a summary, where follow-up was recorded but is not in use."""

_MOST_STATUSES = 4
_TIMES = (Sign.FOLLOW_UP, Sign.TIME, Sign.MAYBE_FOLLOW_UP)
_REMINDER = Notice(
    "",
    "Only you know what is recorded after the moment of prediction. The suspects still predict, and make the "
    "figures too good if they come later.",
    True,
    code="suspects",
    settings=(Setting("drop", effect="leaves a column out"), Setting("keep", effect="vouches for it")),
)
_SUSPECTS = {
    Sign.MAYBE_FOLLOW_UP: "Suspect, as follow-up time",
    Sign.NAME: "Suspect, as named like an outcome",
    Sign.NEARLY: "Suspect, as nearly determining a class",
    Sign.CLOSE: "Suspect, as nearly repeating the outcome",
    Sign.BLANKS: "Suspect, as being blank or filled nearly implies one class",
}


def untimed_notices(target: str, leaks: Leaks, dates: tuple[str, str] | None) -> list[Notice]:
    """That the table has a follow-up which is not in use: a certain time, two ``dates``, or a likely time."""
    signs = leaks.left_out | leaks.kept | leaks.suspects
    times = [name for name, sign in signs.items() if sign in _TIMES and not names_a_stay(name)]
    # Of rtime and dtime, the second goes with death.
    times.sort(key=lambda name: (_TIMES.index(signs[name]), name.lower() != f"{target[0]}time".lower()))
    is_certain = Sign.FOLLOW_UP in signs.values()
    if names_a_period(target) or not (dates or times):
        return []
    if dates and not is_certain:
        finding, note = f"Patients seem to be followed from '{dates[0]}' to '{dates[1]}'", ""
        settings = [
            Setting("time", dates[1], effect="names the end"),
            Setting("since", dates[0], effect="names the start"),
        ]
    else:
        finding = (
            f"Patients {'were' if is_certain else 'may have been'} followed for the time in '{times[0]}'"
        )
        note = f"This outcome's own time may instead be in {listed(times[1:])}." * (len(times) > 1)
        settings = [Setting("time", times[0], effect="allows for those who left")]
    consequence = "but one who left early counts here as free of the event"
    return [
        Notice("", finding, True, code=UNTIMED, consequence=consequence, note=note, settings=tuple(settings))
    ]


def censoring_notices(frame: pd.DataFrame, target: str) -> list[Notice]:
    """That the number to predict is a follow-up time, beside a column that says how it ended."""
    if not names_a_time_to_event(target):
        return []
    time, found = frame[target].to_numpy(dtype=float, na_value=np.nan), {}
    for name, cells in frame.drop(columns=target).items():
        labels, levels = pd.factorize(cells)
        if 2 <= len(levels) <= _MOST_STATUSES:
            early = ended_early(time, labels)
            ends_it = early is not None and runs_from_the_start(time, early, labels)
            if (is_named := names_outcomes(str(name), levels)) or ends_it:
                found[name] = (is_named, ends_it, early is not None, -len(levels))
    if not found:
        return []
    status = max(found, key=found.__getitem__)
    settings = (
        Setting("target", status, effect="names the status"),
        Setting("time", target, effect="allows for those who left"),
    )
    finding = f"'{target}' looks like a follow-up time, which is censored where '{status}' shows no event"
    consequence = "but counts here as the time to the event"
    return [Notice("", finding, True, code=UNTIMED, consequence=consequence, settings=settings)]


def leak_notices(leaks: Leaks) -> list[Notice]:
    """Follow-up times first, then suspects. None has a topic, so a summary never shortens their lists."""
    times = [name for name, sign in leaks.left_out.items() if sign is Sign.FOLLOW_UP]
    notices = [_left_out(name, Sign.FOLLOW_UP) for name in times]
    for sign, heading in _SUSPECTS.items():
        if names := [name for name, found in leaks.suspects.items() if found is sign]:
            notices.append(Notice(names[0] * (len(names) == 1), f"{heading}: {_all(names)}.", True))
    if leaks.suspects:
        notices.append(_REMINDER)
    notices += [_left_out(name, sign) for name, sign in leaks.left_out.items() if name not in times]
    for name, sign in leaks.kept.items():
        text = f"'{name}' {sign}, but is kept as asked. The figures hold only if it is known beforehand."
        notices.append(Notice(name, text, True))
    if leaks.gaps_alone and leaks.gaps_separate:
        text = f"{_separation(leaks.gaps_alone)} The figures hold only if those gaps precede the outcome."
        notices.insert(0, Notice("", text, True))
    return notices


def gaps_question(gaps: GapsAlone) -> Notice:
    return question(
        "",
        f"{_separation(gaps)} That happens when tests are ordered, or forms are filled in, once the "
        "outcome is known, and such a model fails on new patients.",
        code="gaps-alone",
        settings=(
            Setting("drop", ",".join(gaps.columns), effect="leaves these columns out"),
            Setting("accept_gaps", True, effect="says that their gaps are known at the moment of prediction"),
        ),
    )


def _left_out(name: str, sign: Sign) -> Notice:
    keep = Setting("keep", name, effect="brings it back")
    return Notice(name, f"'{name}' {sign}, so it is left out.", True, code="leak", settings=(keep,))


def _separation(gaps: GapsAlone) -> str:
    return (
        "Which cells are blank nearly gives the outcome away: a model of the gaps alone has a validated "
        f"AUC of {gaps.auc.value:.2f}, mostly through {_all(gaps.columns)}."
    )


def _all(names: Iterable[str]) -> str:
    names = list(names)
    return listed(names, len(names))
