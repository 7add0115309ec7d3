"""Names and levels that suggest an outcome or follow-up. The words are listed for users in docs/leaks.md."""

import re
from collections.abc import Iterable

from suture.tables.column_inference.vocabulary import words

_UNIT = r"(time|days?|weeks?|months?|years?|yrs?|duration)"
_CAPPED = rf"(time|days|weeks|months) \d+ (y|{_UNIT})"
_ENDPOINT = r"(os|pfs|dfs|rfs|efs|dss|fu|surv|obs|observation|event|censor\w*|study)"
_FOLLOW_UP = re.compile(
    rf"\b(follow ?(up|ed)|fup?|futime|survival|length of stay|los|person {_UNIT}"
    rf"|{_ENDPOINT} ?{_UNIT}|{_UNIT} (to|until|till|alive|survived|at risk|{_ENDPOINT})"
    r"|last (contact|seen))\b"
    rf"|^(\w )?time( {_UNIT})?$|^(days|weeks|months|years|surv|tte)$|^{_CAPPED}$"
)
_TIME_WORDS = rf"({_UNIT}|period|length|d|m|mo|y|total|overall|of|in|to|until|till|at)"
_UNTIL_THE_END = (
    r"(follow ?(up|ed)|fup?|surv|survival|survived|alive|os|pfs|dfs|rfs|efs|dss|obs|observation"
    r"|death|event|censor\w*|last|last (contact|seen)|person|risk)"
)
_ONLY_FOLLOW_UP = re.compile(rf"(({_TIME_WORDS}|{_UNTIL_THE_END}{_UNIT}?) )+((from|after) .*)?")
_ONLY_A_TIME = re.compile(rf"(\w |study ?)?{_UNIT}( {_UNIT})?|fup?|surv|tte|{_CAPPED}")
_DEATH = r"\w*death|\w*dead|died|deceased|expired|mortality|alive|survived"
_OUTCOME = re.compile(
    rf"\b({_DEATH}|fatal|lethal|survivor|autopsy|post ?mortem"
    r"|outcome|end ?point|censor(ed|ing)?|vital status|discharged?|disposition|exit|final diagnosis)\b"
    r"|^(status|event|target|label|os|pfs|dfs|rfs)( status| event)?$"
)
_EARLIER = re.compile(
    r"\b(family|father|mother|parents?|sibling|spouse|history|hx|prior|previous|past|baseline|since|onset"
    r"|predicted|expected|estimated?|probability|door|nipple|vaginal|ear|nasal|space)\b"
)
_AT_THE_START = re.compile(
    r"\b(pre|pre ?(op|treatment|test)\w*|before|base|bl|initial|first|entry|screening|admission|start|0)\b"
)
_WHEN = re.compile(
    r"(?<!min )(?<!min 1 )(?<!73 m )\b\d{1,3}\b|\b(?:post|peak|last|final|follow|fu|discharge)"
)
_FILTRATION = re.compile(r"\b(e ?gfr|gfr|mdrd|ckd epi|cockcroft|cr ?cl|creatinine clearance)\b")
_CREATININE = re.compile(r"\b(creat\w*|crea|s?cr)\b")
_VITAL_STATUS = re.compile(r"^(dead|died|death|deceased|expired|alive|survived|censored)\b")
_END = re.compile(
    rf"\b({_DEATH}|last|follow ?up|fup?|lfu|censor\w*|exit|end|stop|event|outcome|status|dod|relapse"
    r"|recurrence|progression)\b"
)
_OTHER_END = re.compile(
    r"\b(dose|drug|treatment|therapy|menstrua\w+|period|meal|modified|updated?|edit(ed)?|login|vaccin\w+|next)\b"
)
_START = re.compile(
    r"\b(start|entry|enroll?\w*|inclu\w+|recruit\w*|random\w*|baseline|index|surgery|op|operation"
    r"|transplant\w*|diagnos\w+|dx|admi\w+)\b"
)
_STOP_WORDS = frozenset(
    ["of", "in", "at", "by", "to", "is", "has", "the", "and", "day", "days", "year", "years"]
)


def names_follow_up(name: str) -> bool:
    return _matches(_FOLLOW_UP, name)


def names_only_a_time(name: str) -> bool:
    """Whether a name, such as "time" or "weeks", leaves open what was timed."""
    return bool(_ONLY_A_TIME.fullmatch(words(name)))


def names_only_follow_up(name: str, target: str) -> bool:
    """Whether a name says that it times the follow-up, or the wait for ``target``, and says nothing else.

    "time_to_treatment", "length_of_stay" and "follow_up_weight" do not.
    """
    own = words(target).split() if contains_target(name, target) else []
    said = "".join("event " if word in own else f"{word} " for word in words(name).split())
    return names_follow_up(name) and not names_only_a_time(name) and bool(_ONLY_FOLLOW_UP.fullmatch(said))


def names_an_end(name: str, target: str) -> bool:
    """Whether a date is named for the last contact or for the outcome."""
    return (_matches(_END, name) or contains_target(name, target)) and not _OTHER_END.search(words(name))


def names_a_start(name: str) -> bool:
    return bool(_START.search(words(name)))


def names_birth(name: str) -> bool:
    return bool(re.search(r"birth|\b(dob|born|geb\w*|naissance|nacimiento)\b", words(name)))


def names_a_stay(name: str) -> bool:
    """Whether a time or a date is that of a stay in hospital, by whose end the outcome is known."""
    return bool(re.search(r"\b(disch\w*|stay|los)\b", words(name)))


def names_a_period(target: str) -> bool:
    """Whether an outcome has its own period, as death in hospital or within 30 days has."""
    return bool(re.search(rf"hosp|\b(icu|inpatient)\b|\d ?([dmy]|{_UNIT})\b", words(target)))


def names_only_death(name: str) -> bool:
    return bool(re.fullmatch(r"(is )?(death|dead|died|deceased|alive)( (status|event|flag))?", words(name)))


def names_a_moment(name: str) -> bool:
    return bool(re.search(rf"\b(age|date|{_UNIT})\b", words(name)))


def names_survival(event: str) -> bool:
    return bool(re.search(r"\b(surviv\w+|alive|lived)\b", words(event)))


def names_death(name: str) -> bool:
    return _matches(re.compile(rf"\b({_DEATH})\b"), name)


def names_outcomes(name: str, levels: Iterable[object]) -> bool:
    """Whether a column is called like an outcome, or has levels such as "expired"."""
    has_status = any(_VITAL_STATUS.search(words(level)) for level in levels if isinstance(level, str))
    return _matches(_OUTCOME, name) or (has_status and not _EARLIER.search(words(name)))


def contains_target(name: str, target: str) -> bool:
    """Whether a name holds the keywords of the target's, as "relapse_code" does of "relapse"."""
    keywords = set(words(target).split()) - _STOP_WORDS
    return bool(keywords) and keywords <= set(words(name).split())


def names_an_earlier_value(name: str) -> bool:
    return bool(_EARLIER.search(words(name)) or _AT_THE_START.search(words(name)))


def names_a_form_of(name: str, target: str) -> bool:
    """Whether a name is the target's and more, as "crp_log" is of "crp", but not "crp_baseline"."""
    return contains_target(name, target) and not names_an_earlier_value(name)


def names_filtration(name: str) -> bool:
    return bool(_FILTRATION.search(words(name)))


def are_creatinine_and_filtration(*pair: str) -> bool:
    """Whether two names are those of a creatinine and of a GFR, and say nothing of different times."""
    rates = [name for name in pair if names_filtration(name)]
    creatinines = [name for name in pair if name not in rates and _CREATININE.search(words(name))]
    times = {(names_an_earlier_value(name), *_WHEN.findall(words(name))) for name in pair}
    return len(rates) == len(creatinines) == len(times) == 1


def names_a_time_to_event(name: str) -> bool:
    is_time = names_follow_up(name) or bool(re.fullmatch(r"[a-z]time", words(name)))
    return is_time and not names_a_stay(name)


def _matches(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(words(name))) and not _EARLIER.search(words(name))
