"""Names wrapped or shortened to fit a plot. All lengths are in inches."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from suture.base.arrays import Vector

FONT_SIZE = 9
LINE = 0.155
"""The height of a line of text."""

_WORD = re.compile(r"[^\s_/-]+[\s_/-]*|[\s_/-]+")


def text_width(text: str) -> float:
    """In matplotlib's font. The fonts that a browser would take in its place are narrower."""
    return max(sum(map(_letter_width, line)) for line in text.split("\n"))


def text_height(text: str) -> float:
    return LINE * (text.count("\n") + 1)


def fitted(names: Iterable[object], width: float, lines: int = 1) -> list[str]:
    """Each name wrapped to ``width``, and no two alike. One too long loses the words that its like share."""
    words = [_words(" ".join(str(name).split()), width) for name in names]
    labels, seen = [_shortened(own, words, width, lines) for own in words], Counter[str]()
    for at, label in enumerate(labels):
        seen[label] += 1
        if seen[label] > 1:
            number = f" ({seen[label]})"
            labels[at] = _shortened(words[at], words, width - text_width(number), lines) + number
    return labels


def row_labels(names: Sequence[object], width: float, height: float, gap: float) -> tuple[list[str], Vector]:
    """Labels on as many lines as ``height`` allows, and the edges of their rows from the top down."""
    for lines in (4, 3, 2, 1):
        labels = fitted(names, width, lines)
        edges = np.cumsum([0, *(text_height(label) + gap for label in labels)])
        if edges[-1] <= height:
            break
    return labels, edges


def _words(name: str, width: float) -> list[str]:
    """A word that would fill a line is cut into pieces."""
    return [
        piece
        for word in _WORD.findall(name)
        for piece in ([word] if text_width(f"{word}…") <= width else re.findall(".{1,4}", word))
    ]


def _shortened(words: list[str], everyone: list[list[str]], width: float, lines: int) -> str:
    if (label := _wrapped(words, width)).count("\n") < lines:
        return label
    shared = [{*words} & {*other} for other in everyone]

    def worth(at: int) -> tuple[int, float]:
        """How alike the names are from which the word sets this one apart, and how near an end it is."""
        likeness = max((len(same) for same in shared if words[at] not in same), default=0)
        return likeness, abs(at - len(words) / 2)

    kept = list(words)
    for at in sorted(range(len(words)), key=worth)[:-1]:
        kept[at] = "…"
        label = _wrapped(_words(re.sub(r"[\s_]*…+", "…", "".join(kept)), width), width)
        if label.count("\n") < lines:
            break
    return label


def _wrapped(words: list[str], width: float) -> str:
    lines = [""]
    for word in words:
        if lines[-1] and text_width(lines[-1] + word.rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return "\n".join(line.rstrip() for line in lines)


@cache
def _letter_width(letter: str) -> float:
    """A letter that the font lacks is taken to be square, as Chinese ones are."""
    font = _font()
    points = font.load_char(ord(letter)).linearHoriAdvance / 2**16 if font.get_char_index(ord(letter)) else 0
    return (points or FONT_SIZE) / 72


@cache
def _font() -> Any:
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    font = FT2Font(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf")
    font.set_size(FONT_SIZE, 72)
    return font
