"""What a reader sees in place of a column's name. Flags, formulas and data files keep the name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from suture.base.words import short_name

_LONGEST_LABEL, _LONGEST_UNIT = 100, 24


class Labels:
    """Each column's label and unit, by name. A column without a label goes by its name.

    No two look alike: a label that would is followed by its column's name.

    >>> labels = Labels({"sbp": ("Pressure", "mmHg"), "dbp": ("Pressure", "mmHg"), "age": ("Age", "years")})
    >>> labels("age"), labels("sbp"), labels("sex")
    ('Age (years)', 'Pressure [sbp] (mmHg)', 'sex')
    """

    def __init__(self, columns: Mapping[str, tuple[str, str]]) -> None:
        self._units = {name: _printable(unit, _LONGEST_UNIT) for name, (_, unit) in columns.items()}
        self._bare = {name: _printable(label, _LONGEST_LABEL) or name for name, (label, _) in columns.items()}
        self._bare |= {name: f"{self._bare[name]} [{name}]" for name in self._lookalikes()}
        while still_alike := self._lookalikes():
            self._bare |= {name: name for name in still_alike}

    def __call__(self, name: str) -> str:
        """The label with its unit."""
        return f"{self.bare(name)} ({unit})" if (unit := self.unstated_unit(name)) else self.bare(name)

    def bare(self, name: str) -> str:
        return self._bare.get(name, name)

    def unit(self, name: str) -> str:
        return self._units.get(name, "")

    def unstated_unit(self, name: str) -> str:
        """The unit, unless the label says it already, as ``weight_kg`` does."""
        unit = self.unit(name)
        is_stated = re.search(rf"[\s_(\[]{re.escape(unit)}s?($|[\s_)\]])", self.bare(name), re.IGNORECASE)
        return "" if is_stated else unit

    def in_term(self, term: str) -> str:
        """A model's term with its columns labelled. Levels and functions stay, even if named like a column.

        >>> Labels({"arm": ("Treatment", ""), "bili": ("Bilirubin", "")}).in_term("log(bili):arm[bili]")
        'log(Bilirubin):Treatment[bili]'
        """
        if term in self._bare:
            return self.bare(term)
        return self._in_terms.sub(lambda found: self.bare(found[2]) if found[2] else found[0], term)

    def renamed(self, names: Iterable[str]) -> list[str]:
        """Those of the ``names`` that a reader could not tell from their labels."""
        return [name for name in names if _look(self.bare(name)) != _look(name)]

    @cached_property
    def _in_terms(self) -> re.Pattern[str]:
        names = "|".join(map(re.escape, sorted(self._bare, key=len, reverse=True))) or "(?!)"
        level = (
            r"(?<=\S)\[[^\]]*\]|'[^']*'|\"[^\"]*\"|(?<= = ).*?(?= and |, |\]|$)|(?<=, )[^,]* against [^,]*"
        )
        return re.compile(rf"{level}|(?<![\w.])(`?)({names})\1(?![\w.(])")

    def _lookalikes(self) -> list[str]:
        """The labelled columns that look like another, with or without their units."""
        looks = {name: {_look(self.bare(name)), _look(self(name))} for name in self._bare}
        counts = Counter(look for own in looks.values() for look in own)
        labelled = (name for name, label in self._bare.items() if label != name)
        return [name for name in labelled if any(counts[look] > 1 for look in looks[name])]


def _printable(text: str, most: int) -> str:
    """On one line, and without the control characters that a terminal or a page would obey."""
    return short_name("".join(letter if letter.isprintable() else " " for letter in text), most)


def _look(text: str) -> str:
    return " ".join(text.replace("_", " ").casefold().split())


NO_LABELS = Labels({})
