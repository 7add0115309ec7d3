"""Leaks in words, each with the flag that settles it."""

from collections.abc import Iterable

from suture.base.errors import listed
from suture.base.notices import Notice
from suture.tables.column_inference.roles import quoted
from suture.validation.leaks.signs import GapsAlone, Leaks, Sign

REMINDER = (
    "Only you know what is recorded after the moment of prediction. The suspects still predict, and make the "
    "figures too good if they come later: --drop leaves a column out, and --keep vouches for it."
)
_SUSPECTS = {
    Sign.MAYBE_FOLLOW_UP: "Suspect, as follow-up time (for censored follow-up, give --time COL --horizon T)",
    Sign.NAME: "Suspect, as named like an outcome",
    Sign.NEARLY: "Suspect, as nearly determining a class",
    Sign.BLANKS: "Suspect, as being blank or filled nearly implies one class",
}


def leak_notices(leaks: Leaks) -> list[Notice]:
    """Follow-up times first, then suspects. None has a topic, so a summary never shortens their lists."""
    times = [name for name, sign in leaks.left_out.items() if sign is Sign.FOLLOW_UP]
    notices = [
        Notice(name, _left_out(name, Sign.FOLLOW_UP) + _by_horizon(name) * (name == times[0]), True)
        for name in times
    ]
    for sign, heading in _SUSPECTS.items():
        if names := [name for name, found in leaks.suspects.items() if found is sign]:
            notices.append(Notice(names[0] if len(names) == 1 else "", f"{heading}: {_all(names)}.", True))
    if leaks.suspects:
        notices.append(Notice("", REMINDER, True))
    notices += [
        Notice(name, _left_out(name, sign), True)
        for name, sign in leaks.left_out.items()
        if name not in times
    ]
    for name, sign in leaks.kept.items():
        text = f"'{name}' {sign}, but is kept as asked. The figures hold only if it is known beforehand."
        notices.append(Notice(name, text, True))
    if leaks.gaps_alone and leaks.gaps_separate:
        text = f"{_separation(leaks.gaps_alone)} The figures hold only if those gaps precede the outcome."
        notices.insert(0, Notice("", text, True))
    return notices


def refusal(gaps: GapsAlone) -> str:
    """Why a run stops, and the two ways on."""
    return (
        f"{_separation(gaps)} That happens when tests are ordered, or forms are filled in, once the "
        "outcome is known, and such a model fails on new patients.\n"
        f"To leave these columns out, add: --drop {quoted(','.join(gaps.columns))}\n"
        "If their gaps are truly known at the moment of prediction, add: --accept-gaps"
    )


def _left_out(name: str, sign: Sign) -> str:
    return f"'{name}' {sign}, so it is left out; --keep {quoted(name)} brings it back."


def _by_horizon(time: str) -> str:
    return (
        f" If some patients left early, predict the event by a fixed time: --time {quoted(time)} --horizon T."
    )


def _separation(gaps: GapsAlone) -> str:
    return (
        "Which cells are blank nearly gives the outcome away: a model of the gaps alone has a validated "
        f"AUC of {gaps.auc.value:.2f}, mostly through {_all(gaps.columns)}."
    )


def _all(names: Iterable[str]) -> str:
    names = list(names)
    return listed(names, len(names))
