"""Scoring an uploaded file, of which nothing is kept."""

import os
import re
import tempfile
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import pandas as pd

from suture.base.arrays import Level
from suture.base.errors import SutureError
from suture.base.notices import merged
from suture.base.questions import stop_for
from suture.tables.files.text import PACKERS
from suture.tables.matrix.encoding import plain
from suture.tables.sheets.limits import check_limit
from suture.tables.writing import write_frame
from suture.tasks.predict.advice.adviser import Adviser
from suture.tasks.predict.models import horizon_doubts
from suture.tasks.predict.table import advice_table
from suture.validation.new_patients import NewPatients
from suture.web.bedside.form import FieldError
from suture.web.bedside.schemas import Note

MOST_ROWS = 20_000

_PREVIEW_ROWS = 10
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_MEMORY = "/dev/shm"


@dataclass(frozen=True)
class ScoredFile:
    """`content` is what `predict` writes, with reasons, in base64. `preview` has its first rows."""

    name: str
    content: str
    rows: int
    columns: list[str]
    preview: list[list[Level | None]]
    notes: list[Note]


def score_file(adviser: Adviser, name: str, content: bytes) -> ScoredFile:
    """The readers need a path, so the file passes through a private folder, in memory where that can be."""
    given = PureWindowsPath(name)  # It knows both kinds of slash.
    stem = PureWindowsPath(given.stem).stem if given.suffix.lower() in PACKERS else given.stem
    ending = given.name.removeprefix(stem)
    if not re.fullmatch(r"(\.\w{1,10})+", ending, re.ASCII):
        ending = ""
    output_name = (
        f"{adviser.model.kind.output_word}s.{'xlsx' if given.suffix.lower() in _WORKBOOKS else 'csv'}"
    )
    parent = _MEMORY if os.access(_MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="suture-", dir=parent) as folder:
        source, output = Path(folder, f"upload{ending}"), Path(folder, output_name)
        source.write_bytes(content)
        try:
            patients = NewPatients.read(source, adviser.model)
            check_limit(len(patients.values), MOST_ROWS, "The file has {} rows", "Use `suture predict`.")
            stop_for(patients.questions())
            risks = advice_table(adviser, patients, explain=True)
            write_frame(risks, output, like=patients.table)
        except SutureError as error:
            message = str(error).replace(str(source), source.name).replace(source.name, given.name)
            raise FieldError("file", message) from None
        written = output.read_bytes()
    notices = merged([*horizon_doubts(adviser.model), *patients.cautions(), *patients.notices])
    preview = risks.head(_PREVIEW_ROWS).itertuples(index=False)
    return ScoredFile(
        name=f"{stem}_{output_name}",
        content=b64encode(written).decode(),
        rows=len(risks),
        columns=list(risks.columns),
        preview=[[None if pd.isna(cell) else plain(cell) for cell in row] for row in preview],
        notes=[Note(notice.column, notice.text, notice.doubtful) for notice in notices],
    )
