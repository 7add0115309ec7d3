"""A nomogram's axes. Points are those of R's rms: each item's least is 0, and the widest item spans 100."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import bisect

from suture.base.arrays import Mask, Matrix, Vector
from suture.base.errors import listed
from suture.base.labels import Labels
from suture.methods.default.additive import Additive
from suture.methods.default.effects import level_order, shown_value
from suture.tables.matrix.schema import Column

MOST_AXES = 16
LETTERS = 86
"""How many letters of a label would fill the whole length of an axis."""

_GRID, _LEAST_RUN = 400, 0.5  # A turn of a spline that is worth fewer points gets no axis of its own.
_MOST_STEPS = 4
_RISKS = (50, 10, 90, 1, 99, 30, 70, 5, 95, 20, 80, 40, 60, 2, 98, 0.5, 0.1, 15, 25, 3, 0.2)


class Mark(NamedTuple):
    text: str
    points: float


@dataclass(frozen=True)
class Axis:
    name: str
    marks: list[Mark]


@dataclass(frozen=True)
class Nomogram:
    """The ``items`` give points. The ``total`` of those, and then the ``readings``, are on a second scale."""

    items: list[Axis]
    total: Axis
    readings: list[Axis]

    @property
    def marks(self) -> list[tuple[str, str, float]]:
        """Each mark's axis, text and points."""
        axes = (*self.items, *self.readings)
        return [(axis.name.replace("\n", ", "), *mark) for axis in axes for mark in axis.marks]

    def under(self, labels: Labels) -> "Nomogram":
        """An item's name is its column, with any conditions on further lines."""

        def labelled(axis: Axis) -> Axis:
            column, *conditions = axis.name.split("\n")
            return replace(axis, name="\n".join([labels(column), *map(labels.in_term, conditions)]))

        return replace(self, items=[*map(labelled, self.items)])


class NoNomogram(Exception):
    """Its text says why."""


@dataclass(frozen=True)
class _Effect:
    """What one column adds to the score at some of its values, ``where`` its partners have some levels."""

    column: Column
    where: str
    at: Callable[[Vector], Vector]
    codes: list[int]

    @property
    def values(self) -> Vector:
        column = self.column
        if column.is_category:
            return np.array(self.codes, dtype=float)
        if _has_few_steps(column):
            return np.array(column.steps)
        spaced = np.linspace(*_rounded_inwards(column), _GRID)
        spaced = np.union1d(spaced, _round_values(spaced[0], spaced[-1]))
        spaced = np.unique(spaced.round()) if column.kind == "whole" else spaced
        return spaced[~np.isnan(self.at(spaced))]


def make_nomogram(form: Additive, *, of_risks: bool, hidden: Collection[tuple[str, int]] = ()) -> Nomogram:
    """The ``hidden`` levels, by column and code, get no mark and no axis."""
    if len(form.constants) > 1:
        raise NoNomogram(
            f"each risk depends on {len(form.constants)} scores, and a nomogram adds up only one"
        )
    groups = [list(_effects(form, columns, hidden)) for columns in _interacting(form)]
    _check_room(sum(map(len, groups)))
    scores = [np.concatenate([one.at(one.values) for one in group]) for group in groups]
    if not (widest := max(map(np.ptp, scores), default=0)) > 0:
        raise NoNomogram("no column changes the score")
    items = [
        axis
        for group, own in zip(groups, scores, strict=True)
        for effect in group * bool(np.ptp(own))
        for axis in _axes(effect, own.min(), 100 / widest)
    ]
    _check_room(len(items))
    totals = np.linspace(0, sum(map(np.ptp, scores)) * 100 / widest, 10 * _GRID)
    outputs = form.link.outputs((form.constants + sum(map(np.min, scores)) + totals * widest / 100)[:, None])
    readings = form.link.readings(outputs)
    # Totals whose risks are all near 0 or 1 would only crowd the others.
    risks = np.array([*readings.values()])
    telling = totals[((risks > 0.005) & (risks < 0.995)).any(axis=0)] if of_risks else totals
    low, high = (telling if len(telling) > 1 else totals)[[0, -1]]
    ticks = _even_ticks(low, high, 12, outwards=True)
    shown, length = (ticks[0] <= totals) & (totals <= ticks[-1]), np.ptp(ticks)
    return Nomogram(
        items,
        Axis("Total points", [Mark(f"{tick:g}", tick) for tick in ticks.tolist()]),
        [
            Axis(name, _spaced(_reading_marks(own[shown], totals[shown], of_risks), length))
            for name, own in readings.items()
        ],
    )


def _check_room(axes: int) -> None:
    if axes > MOST_AXES:
        raise NoNomogram(f"it would need {axes:,} axes or more, and only {MOST_AXES} can be read")


def _interacting(form: Additive) -> list[list[Column]]:
    """The items, in groups that no term crosses. Each starts with its number or its longest category."""
    groups: list[set[str]] = []
    for term in form.terms:
        linked = [group for group in groups if group & {*term.columns}]
        groups = [group for group in groups if group not in linked] + [set(term.columns).union(*linked)]
    columns = [[column for column in form.items if column.name in group] for group in groups]
    columns.sort(key=lambda group: form.items.names.index(group[0].name))
    return [sorted(group, key=lambda column: -(len(column.levels) or math.inf)) for group in columns]


def _effects(form: Additive, columns: list[Column], hidden: Collection[tuple[str, int]]) -> Iterator[_Effect]:
    (main, *others), names = columns, [column.name for column in columns]
    if numbers := [column.name for column in others if not column.is_category]:
        raise NoNomogram(
            f"the numbers {listed([main.name, *numbers])} act together, so none has points of its own"
        )
    if not (main.is_category or main.top_coded):
        raise NoNomogram(f"too few patients differ in '{main.name}' for its range to be shown")
    shown = [[code for code in level_order(one) if (one.name, code) not in hidden] for one in columns]
    if any(column.is_category and not own for column, own in zip(columns, shown, strict=True)):
        raise NoNomogram(f"too few patients have each level of {listed(names)}")
    _check_room(math.prod(map(len, shown[1:])))
    part = replace(
        form, terms=tuple(term for term in form.terms if term.columns[0] in names), constants=np.zeros(1)
    )
    for codes in product(*shown[1:]):

        def at(values: Vector, codes: tuple[int, ...] = codes) -> Vector:
            rows: Matrix = np.zeros((len(values), len(form.items)))
            first, *rest = map(form.items.names.index, names)
            rows[:, first], rows[:, rest] = values, codes
            return part.totals(rows)[:, 0]

        held = (
            f"{column.name} = {shown_value(column, code)}" for column, code in zip(others, codes, strict=True)
        )
        yield _Effect(main, ", ".join(held), at, shown[0])


def _axes(effect: _Effect, least: float, unit: float) -> Iterator[Axis]:
    """One axis or, for a number whose effect turns, one for each stretch in which it only rises or falls."""
    column, values = effect.column, effect.values
    name, points = (
        column.name + f"\nif {effect.where}" * bool(effect.where),
        (effect.at(values) - least) * unit,
    )

    def marks(chosen: Iterable[float]) -> list[Mark]:
        own = np.fromiter(chosen, float)
        return [
            *map(
                Mark,
                (shown_value(column, value) for value in own),
                ((effect.at(own) - least) * unit).tolist(),
            )
        ]

    if column.is_category or _has_few_steps(column):
        yield Axis(name, marks(values))
        return
    steps = np.abs(np.diff(points)) > 1e-9
    if not (steps[1:] & steps[:-1]).any():  # As from I(age > 65).
        yield Axis(name, _bands(effect, values, points, steps))
        return
    round_values = [value for value in _round_values(values[0], values[-1]) if value in values]
    turns = [0, *_turns(points), len(values) - 1]
    ends = [min([*round_values, *values[[0, -1]]], key=lambda value: abs(value - values[at])) for at in turns]
    for low, high in pairwise(dict.fromkeys(ends)):
        inner = [value for value in round_values if low < value < high]
        if np.abs(np.interp(values, values[[0, -1]], points[[0, -1]]) - points).max() < 1e-6:
            inner = _even_values(
                low,
                high,
                inner,
                np.ptp(points),
                len(max((m.text for m in marks([low, *inner, high])), key=len)),
            )
        stretch = marks(sorted({low, high, *inner}))
        span = f"\n{stretch[0].text} to {stretch[-1].text}" * (len(turns) > 2)
        yield Axis(name + span, _spaced(marks(inner), 100, [_end(stretch, 0), _end(stretch, -1)]))


def _has_few_steps(column: Column) -> bool:
    """Whether a number takes so few values, as doses of 0, 5 and 20 do, that each gets a mark."""
    return 1 < len(column.steps) <= _MOST_STEPS


def _end(marks: list[Mark], end: int) -> Mark:
    """The first mark or the last. Where the effect is flat there, as max(age, 60) is, it names that range."""
    alike = [mark.text for mark in marks if abs(mark.points - marks[end].points) < 1e-9]
    return Mark(" to ".join(dict.fromkeys([alike[0], alike[-1]])), marks[end].points)


def _bands(effect: _Effect, values: Vector, points: Vector, steps: Mask) -> list[Mark]:
    """A mark for each stretch of values that have the same points."""
    ends = [f"{values[0]:g}"]
    for low, high in zip(values[:-1][steps], values[1:][steps], strict=True):
        if effect.column.kind == "whole" and high - low == 1:
            ends += [f"{low:.12g}", f"{high:.12g}"]
            continue

        def is_before(value: float, low: float = low) -> bool:
            return bool(np.ptp(effect.at(np.array([low, value]))) < 1e-12)

        edge = f"{bisect(lambda value: is_before(value) - 0.5, low, high, xtol=1e-9 * (high - low)):.8g}"
        ends += [edge, f">{edge}"] if is_before(float(edge)) else [f"<{edge}", edge]
    ends.append(f"{values[-1]:g}")
    texts = (" to ".join(dict.fromkeys(span)) for span in zip(ends[::2], ends[1::2], strict=True))
    return [*map(Mark, texts, points[np.append(True, steps)].tolist())]


def _turns(points: Vector) -> list[int]:
    """Where the points stop rising and start to fall, or the reverse."""
    moving = np.flatnonzero(np.abs(steps := np.diff(points)) > 1e-9)
    turns = [0, *moving[1:][np.diff(np.sign(steps[moving])) != 0].tolist(), len(points) - 1]
    return [
        at
        for before, at, after in zip(turns, turns[1:], turns[2:], strict=False)
        if np.abs(points[[before, after]] - points[at]).min() >= _LEAST_RUN
    ]


def _reading_marks(readings: Vector, totals: Vector, of_risks: bool) -> list[Mark]:
    low, high = readings[[0, -1]]
    if not of_risks:
        values = _even_ticks(low, high, 10)
        return [Mark(f"{value:z,.10g}", float(np.interp(value, readings, totals))) for value in values]
    shares = [risk for risk in _RISKS if low <= risk / 100 <= high]
    shares += _even_ticks(100 * low, 100 * high, 6).tolist() if len(shares) < 4 else []
    return [Mark(f"{share:.3g}%", float(np.interp(share / 100, readings, totals))) for share in shares]


def _spaced(candidates: Iterable[Mark], length: float, needed: Iterable[Mark] = ()) -> list[Mark]:
    """The ``needed`` marks, and each candidate in turn whose label has room on an axis of this ``length``."""
    marks = list(needed)
    for mark in candidates:
        room = (
            abs(mark.points - other.points) / length * LETTERS - len(mark.text + other.text) / 2
            for other in marks
        )
        if min(room, default=1) >= 1:
            marks.append(mark)
    return sorted(marks, key=lambda mark: mark.points)


def _even_values(low: float, high: float, allowed: list[float], points: float, letters: int) -> list[float]:
    """Evenly spaced values for a straight axis."""
    most = int(min(points / 100 * LETTERS / (letters + 2), 10))
    return [value for value in _even_ticks(low, high, max(most, 1)).tolist() if value in allowed]


def _even_ticks(low: float, high: float, most: int, *, outwards: bool = False) -> Vector:
    """Multiples of 1, 2 or 5 times a power of ten, at most about ``most`` of them."""
    if not low < high:
        return np.array([low])
    power = math.floor(math.log10(least := (high - low) / most))
    step = next(size * 10.0**power for size in (1, 2, 5, 10) if size * 10.0**power >= least * (1 - 1e-9))
    first, last = np.round([low / step, high / step], 9)
    ends = (math.floor(first), math.ceil(last)) if outwards else (math.ceil(first), math.floor(last))
    return np.array([round(count * step, -power) for count in range(ends[0], ends[1] + 1)])


def _round_values(low: float, high: float) -> list[float]:
    """Values to label within a range, roundest first. Small ones serve a logarithm."""
    top = math.ceil(math.log10(max(abs(low), abs(high)) or 1))
    small = [float(f"{digit}e{power}") for digit in (1, 5, 2, 3) for power in range(top - 4, top)]
    even = [value for most in range(1, 51) for value in _even_ticks(low, high, most).tolist()]
    found = dict.fromkeys(value for value in (*small, *even) if low <= value <= high)

    def length(value: float) -> float:
        digits = f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0")
        return len(digits) - 0.5 * (len(digits) > 1 and digits.endswith("5"))

    return sorted(found, key=length)


def _rounded_inwards(column: Column) -> tuple[float, float]:
    """A number's range, between the outermost of its round values."""
    values = _round_values(column.low, column.high)
    values = [value for value in values if column.kind != "whole" or value.is_integer()]
    return (min(values), max(values)) if len(values) > 1 else (column.low, column.high)
