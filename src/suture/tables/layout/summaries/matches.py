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
_NO_EVIDENCE = 0.25


class Hit(NamedTuple):
    """A cell that equals a statistic, and the ``chance`` that a patient's value would.

    A total ``is_far`` beyond all values. A mean ``is_finer`` if it has decimals where no value has.
    """

    statistic: str
    chance: float
    is_far: bool
    is_finer: bool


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
        """``cells`` pairs the row's numbers with their columns' tallies, and is left after a few misses."""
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
        """Roughly how likely a patient is to match as well. Common values add nothing: they go together."""
        chances = (hit.chance * (1 if self.is_uniform or hit.is_far else _RIVALS) for hit in self.hits)
        return min(1.0, prod(chance for chance in chances if chance < _NO_EVIDENCE) * 10**self.misses)


def _hits(text: str, tally: Tally) -> Iterator[Hit]:
    for value, step in _readings(text):
        for statistic in tally.statistics:
            slack = (
                _ROUNDING[statistic.kind]
                * abs(value)
                * (statistic.kind != "total" or statistic.name == "sum")
            )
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
        return Hit(statistic.name, 1 / (tally.rows + 1), statistic.kind == "total" and value > 1, False)
    beyond = max(value - tally.high, tally.low - value)
    if (
        statistic.kind == "total"
        and tally.count > 1
        and abs(value) > 1
        and beyond > (tally.high - tally.low) / 2
    ):
        return Hit(
            statistic.name,
            min(1, width / beyond) / (tally.count + 1),
            value > 0 or value < tally.low < 0,
            False,
        )
    chance = min(1.0, width / (2.5 * tally.sd)) if tally.sd else 1.0  # The peak of a normal density.
    ties = tally.sketch.searchsorted(value, "right") - tally.sketch.searchsorted(value)
    is_finer = tally.count >= 5 and value % 1 != 0 and not (tally.sketch % 1).any()
    chance = chance / (tally.count + 1) if is_finer else max(chance, (ties - 1) / len(tally.sketch))
    return Hit(statistic.name, chance, False, is_finer)
