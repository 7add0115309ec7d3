"""How a result with several tables of figures shows itself, in a terminal and in a notebook."""

from abc import ABC, abstractmethod

import pandas as pd

from suture.base.measurements import decimals_for
from suture.validation.held_out import HeldOut


class SideBySide(ABC):
    scored: HeldOut

    @abstractmethod
    def _shown(self) -> dict[str, pd.DataFrame]:
        """The tables of figures, by heading."""

    def _joined(self) -> pd.DataFrame:
        metrics, joined = self.scored.outcome.kind.metrics(), pd.concat(self._shown(), axis="columns")
        for name, row in joined.iterrows():
            joined.loc[name] = row.round(decimals_for(*row) if metrics[name].has_unit else 3)
        return joined.rename(index={name: metric.label for name, metric in metrics.items()})

    def __repr__(self) -> str:
        return self._joined().to_string()

    def _repr_html_(self) -> str:
        return self._joined().to_html()
