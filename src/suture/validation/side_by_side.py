"""How a result with several tables of figures shows itself, in a terminal and in a notebook."""

from abc import ABC, abstractmethod

import pandas as pd

from suture.validation.held_out import HeldOut


class SideBySide(ABC):
    scored: HeldOut

    @abstractmethod
    def _shown(self) -> dict[str, pd.DataFrame]:
        """The tables of figures, by heading."""

    def _joined(self) -> pd.DataFrame:
        labels = {name: metric.label for name, metric in self.scored.outcome.kind.metrics().items()}
        return pd.concat(self._shown(), axis="columns").rename(index=labels).round(3)

    def __repr__(self) -> str:
        return self._joined().to_string()

    def _repr_html_(self) -> str:
        return self._joined().to_html()
