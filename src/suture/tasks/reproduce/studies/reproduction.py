"""What a study returns: tables of figures, and what to draw of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from suture.base.arrays import Matrix, Vector

PUBLISHED, REPRODUCED, UNSEEN = "published", "reproduced", "unseen"
UNKNOWN = float("nan")


@dataclass(frozen=True)
class Plot:
    """Each column of ``table`` as a series of bars or a line over its rows, or the whole as a heat map."""

    kind: Literal["bars", "lines", "heat"]
    table: pd.DataFrame
    caption: str


@dataclass(frozen=True)
class Histograms:
    """For each column, the ``edges`` of its bins, and their heights under each name."""

    edges: Mapping[str, Vector]
    columns: Mapping[str, Mapping[str, Vector]]
    caption: str


@dataclass(frozen=True)
class Dendrogram:
    """``linkage`` is in SciPy's form."""

    linkage: Matrix
    names: list[str]
    caption: str


Chart = Plot | Histograms | Dendrogram

_DIGITS = dict.fromkeys(["AUC", "kappa", "Brier", "seconds"], 3)
_DIGITS |= dict.fromkeys(["mis-clustered", "rows scored", "rank", "wrong", "within 1 SD"], 0)


@dataclass(frozen=True)
class Finding:
    """One experiment. ``table`` has NaN where there is no figure, and is shown to ``digits`` decimals.

    The main one has the study's ``verdict``.
    """

    title: str
    note: str
    table: pd.DataFrame
    digits: int = 2
    charts: tuple[Chart, ...] = ()
    verdict: tuple[str, ...] = ()

    def digits_under(self, *labels: Any) -> int:
        """The decimals of a cell with these row and column labels: some figures always have their own."""
        return next((_DIGITS[label] for label in labels if label in _DIGITS), self.digits)


@dataclass(frozen=True)
class Reproduction:
    """What `reproduce` found.

    Attributes
    ----------
    paper : str
        The paper's citation.
    notes : tuple of str
        Which tables the study ran on, and what was decided about them.
    findings : mapping of str to Finding
        The experiments by title, with the main one first. Each has a ``table`` and a ``note``.
    verdict : list of str
        What the paper's method achieves on unseen patients, and what to do next.
    """

    paper: str
    notes: tuple[str, ...]
    findings: Mapping[str, Finding]

    @property
    def verdict(self) -> list[str]:
        return [line for finding in self.findings.values() for line in finding.verdict]


def tabulate(rows: Mapping[Any, Mapping[Any, Any]], *names: str) -> pd.DataFrame:
    """A table in the order given, without its empty columns. Tuples make levels; ``names`` name the rows'."""
    table = pd.DataFrame([dict(cells) for cells in rows.values()], pd.Index(list(rows)), dtype=float)
    table.columns = pd.Index(list(table.columns))
    table.index.names = list(names)
    return table.dropna(axis="columns", how="all")
