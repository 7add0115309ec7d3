"""Which spellings are one level: Yes, YES and y; but not the genotypes AA, Aa and aa."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

_YES_NO = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), "1"),
    **dict.fromkeys(("no", "n", "false", "f", "0"), "0"),
    **dict.fromkeys(("ja", "j", "oui", "sí", "sì", "si", "sim", "wahr", "vrai", "verdadero", "vero"), "1"),
    **dict.fromkeys(("nein", "nee", "nej", "non", "não", "nao", "falsch", "faux", "falso"), "0"),
}
_SEXES = {**dict.fromkeys(("male", "m", "man"), "m"), **dict.fromkeys(("female", "f", "woman"), "f")}
_RESULTS = {**dict.fromkeys(("positive", "pos", "+"), "+"), **dict.fromkeys(("negative", "neg", "-"), "-")}
_SHORT_FOR = {"y": "yes", "n": "no", "m": "male", "f": "female", "pos": "positive", "neg": "negative"}
_NEUTRAL = {"unknown", "other", "unsure", "not known"}
_DRESSED = re.compile(r"(-?\d+)[.,]0{1,2}|(.*[^\W\d])\.|\*\*(\w.*)\*\*|<[a-z]+>([^<]+)</[a-z]+>")
_PLAIN_PUNCTUATION = str.maketrans("‘’“”„‐–—−", '\'\'"""----')
_NUMERAL = re.compile(r"-?\d+([.,]\d+)?", re.ASCII)


def fold(text: str) -> str:
    """A spelling without its case, extra spaces, emphasis, curly quotes, full stop or zero decimals."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN_PUNCTUATION).split())
    match = _DRESSED.fullmatch(folded)
    return next(filter(None, match.groups())) if match else folded


def as_bit(text: str) -> float | None:
    """1 for any spelling of yes, 0 for no, and None for anything else."""
    bit = _YES_NO.get(fold(text))
    return None if bit is None else float(bit)


def choose_levels(counts: Mapping[str, int]) -> tuple[str, ...]:
    """The commonest spelling of each level, from common to rare."""
    key = _key(counts)
    levels: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        levels.setdefault(key(text), text)
    return tuple(levels.values())


def speller(levels: Sequence[str]) -> Callable[[str], str]:
    """The function that respells a cell as one of ``levels``. A new level stays as it is."""
    key = _key(levels)
    by_key = {key(level): level for level in levels}
    by_value = {_value(level): level for level in reversed(levels) if _NUMERAL.fullmatch(level)}

    def respell(text: str) -> str:
        if key(text) in by_key:
            return by_key[key(text)]
        return by_value.get(_value(text), text) if _NUMERAL.fullmatch(text) else text

    return respell


def _value(numeral: str) -> float:
    return float(numeral.replace(",", "."))


def _key(texts: Iterable[str]) -> Callable[[str], str]:
    spellings = set(texts)
    if any(re.fullmatch(r"[A-Z][a-z]", text) and text[0].lower() == text[1] for text in spellings):
        return str
    folded = {fold(text) for text in spellings} - _NEUTRAL
    # A lone F is taken for female rather than false.
    family = next((family for family in (_SEXES, _YES_NO, _RESULTS) if folded <= family.keys()), None)
    if family and len(folded) > 1 and len({family[text] for text in folded}) == max(map(len, folded)) == 1:
        family = None  # T and J, with no word and no opposite, are two codes rather than two ways to agree.
    synonyms = family or _abbreviations(folded)
    return lambda text: synonyms.get(fold(text), fold(text))


def _abbreviations(levels: set[str]) -> dict[str, str]:
    """Beside other levels, N is short for "no" unless one of them, such as "never", starts so too."""
    return {
        short: word
        for short, word in _SHORT_FOR.items()
        if all(level in (short, word) for level in levels if level.startswith(short))
    }
