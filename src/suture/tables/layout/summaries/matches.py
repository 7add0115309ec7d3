"""How well a row's numbers match the statistics of other rows, and how easily a patient's would."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from suture.tables.cell_parsers.numbers import parse_number
from suture.tables.layout.summaries.tallies import Statistic, Tally

# A number alone, or as in n = 20, 45%, 53.5 (2.4) and 53.5 ± 2.4.
NUMBER = re.compile(
    r"(?:[nN] ?= ?)?([-−]?[.,]?\d[\d.,' \u00a0]*?(?:[eE][-+]?\d+)?) ?%?(?: ?(?:[(\[±]|\+/-).*)?"
)
_MOST_MISSES = 2
_ROUNDING = {"total": 1e-3, "moment": 1e-4, "order": 1e-9}  # A file may show fewer decimals than were summed.
_RIVALS = 8  # About how many statistics lie among a column's values.
_NO_EVIDENCE = 0.25  # A hit that is likelier than this by chance is not counted.


class Hit(NamedTuple):
    """A cell that equals a statistic, and the ``chance`` that a patient's value would.

    A total ``is_far`` beyond all values. A mean ``is_finer`` if it has decimals where no value has.
    """

    statistic: str
    chance: float
    is_far: bool = False
    is_finer: bool = False


@dataclass(frozen=True)
class Match:
    """A row against some rows: the ``hits`` among its numbers, and how many are ``misses``.

    It ``is_uniform`` if one statistic explains all hits, and ``adds_up`` if each number is its column's sum.
    """

    hits: tuple[Hit, ...] = ()
    misses: int = 0
    is_uniform: bool = False
    adds_up: bool = False

    @classmethod
    def of(cls, cells: Iterable[tuple[str, Tally]]) -> "Match":
        """``cells`` pairs the row's numbers with their columns' tallies, and is read until a few miss."""
        found, misses = list[dict[str, Hit]](), 0
        for text, tally in cells:
            hits = sorted(_hits(text, tally), key=lambda hit: -hit.chance)
            found += [{hit.statistic: hit for hit in hits}] * bool(hits)
            if (misses := misses + (not hits)) > _MOST_MISSES:
                return cls()
        if len(found) < max(1, 2 * misses):
            return cls()
        shared = sorted(set.intersection(*map(set, found)))
        adds_up = "sum" in shared and not misses
        choices = [cls(tuple(hits[name] for hits in found), misses, True, adds_up) for name in shared]
        mixed = cls(tuple(min(hits.values(), key=lambda hit: hit.chance) for hits in found), misses)
        return min([*choices, mixed], key=lambda match: match.chance)

    @property
    def far(self) -> int:
        return sum(hit.is_far for hit in self.hits)

    @property
    def is_computed(self) -> bool:
        """Whether some number is unlike any patient's."""
        return any(hit.is_far or hit.is_finer for hit in self.hits)

    @property
    def chance(self) -> float:
        """Roughly the probability that a patient would match as well. Likely hits are left out of it."""
        chances = (hit.chance * (1 if self.is_uniform or hit.is_far else _RIVALS) for hit in self.hits)
        return min(1.0, prod(chance for chance in chances if chance < _NO_EVIDENCE) * 10**self.misses)


@dataclass(frozen=True)
class Candidate:
    """A row that may be a summary. The thresholds below are on its match's ``chance``.

    It ``is_worded`` if a word stands in place of its key, and ``is_unnamed`` if a blank does. It ``has_key``
    if its key is shaped like a patient's, and ``has_words`` if it holds answers or dates beside its label.
    """

    row: int
    match: Match
    is_worded: bool
    is_unnamed: bool
    has_key: bool = False
    has_words: bool = False

    def is_proven(self, is_last: bool) -> bool:
        """Whether the row is a summary on its own evidence."""
        match = self.match
        if self.is_worded and is_last and match.adds_up and not self.has_words:
            return True  # Even if each sum is zero.
        if self.is_worded:
            is_telling = match.is_uniform and not self.has_words and (is_last or len(match.hits) > 1)
            return (match.is_computed or is_telling) and match.chance <= (0.05 if is_last else 0.01)
        if match.misses and match.far < 3:
            return False
        if self.has_key or (self.has_words and not self.is_unnamed):
            return match.far > 1 and match.chance <= 1e-6
        if match.is_computed:
            return match.chance <= (1e-2 if is_last else 1e-3 if self.is_unnamed else 1e-4)
        is_bare = self.is_unnamed and match.is_uniform and not self.has_words and len(match.hits) > 1
        return is_bare and match.chance <= (1e-3 if is_last else 1e-6)

    def is_plausible(self, follows_one: bool) -> bool:
        """Whether the row is a summary if its neighbour is, as a minimum or an interval below a mean."""
        match = self.match
        if self.is_worded:
            return match.is_computed or (not self.has_words and (follows_one or bool(match.hits)))
        is_telling = match.is_computed or (match.is_uniform and len(match.hits) > 1)
        return is_telling and not (match.misses or self.has_key or self.has_words) and match.chance <= 0.05


def _hits(text: str, tally: Tally) -> Iterator[Hit]:
    for value, step in _readings(text):
        for statistic in tally.statistics:
            is_count = statistic.kind == "total" and statistic.name != "sum"
            slack = 0 if is_count else _ROUNDING[statistic.kind] * abs(value)
            if statistic.low - step / 2 - slack <= value <= statistic.high + step / 2 + slack:
                yield _hit(statistic, value, step + 2 * slack + statistic.high - statistic.low, tally)


def _readings(text: str) -> set[tuple[float, float]]:
    """A cell's number by either decimal mark, with the step of its last digit."""
    digits = match[1] if (match := NUMBER.fullmatch(text)) else ""
    numbers = {number.value for mark in ".," if (number := parse_number(digits, mark))}
    decimals = len(last[1]) if (last := re.search(r"[.,](\d+)$", digits)) else 0
    return {(value, 1.0 if value % 1 == 0 and decimals in (0, 3) else 0.1**decimals) for value in numbers}


def _hit(statistic: Statistic, value: float, width: float, tally: Tally) -> Hit:
    """``width`` is that of the interval in which a value would have matched."""
    if not tally.count:  # A count below words.
        return Hit(statistic.name, 1 / (tally.rows + 1), is_far=statistic.kind == "total" and value > 1)
    beyond = max(value - tally.high, tally.low - value)
    is_total = statistic.kind == "total" and tally.count > 1 and abs(value) > 1
    if is_total and beyond > (tally.high - tally.low) / 2:
        chance = min(1, width / beyond) / (tally.count + 1)
        return Hit(statistic.name, chance, is_far=value > 0 or value < tally.low < 0)
    chance = min(1.0, width / (2.5 * tally.sd)) if tally.sd else 1.0  # The peak of a normal density.
    ties = tally.sketch.searchsorted(value, "right") - tally.sketch.searchsorted(value)
    is_finer = tally.count >= 5 and value % 1 != 0 and not (tally.sketch % 1).any()
    chance = chance / (tally.count + 1) if is_finer else max(chance, (ties - 1) / len(tally.sketch))
    return Hit(statistic.name, chance, is_finer=is_finer)
