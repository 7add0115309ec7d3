"""Which column weighs another cohort's rows."""

from suture.base.notices import Notice
from suture.base.settings import Setting
from suture.estimators.model import PredictionModel
from suture.tables.reading.table import Table
from suture.tables.sheets.names import as_spelled, find_column

NONE = "none"


def weights_for(model: PredictionModel, table: Table, given: str | None) -> tuple[str | None, list[Notice]]:
    """The column ``given``, or else the model's own if the table has it; and what to say of that."""
    names, own = table.frame.columns, model.card.weights if model.card else None
    if given:
        return None if given == NONE else find_column(given, names), []
    if own is None:
        return None, []
    if (name := as_spelled(own, names)) in names:
        text = f"The rows are weighted by '{name}', as the model's own were"
        return name, [Notice("", text, settings=(Setting("weights", NONE, effect="counts each alike"),))]
    text = f"The model's rows were weighted by '{own}', which this table lacks, so these are not"
    return None, [Notice("", text, True, settings=(Setting("weights", "COL", effect="names its weights"),))]
