"""`suture profile`: what is in a table, what is missing, and what looks wrong."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from suture.base.errors import SutureError
from suture.base.outputs import check_outputs, staged_outputs
from suture.base.settings import Setting
from suture.outcomes.horizons import Horizons
from suture.tables.checks.stray_cells import StrayCells, stray_notices
from suture.tables.reading.interpreting import read_table
from suture.tables.settings.columns_file import write_columns_file
from suture.tables.settings.options import ReadOptions, several
from suture.tables.writing.edits import keep_edits
from suture.tasks.profile.as_json import profile_json
from suture.tasks.profile.page import profile_page
from suture.tasks.profile.table_profile import Profile
from suture.validation.cohort import CohortOptions, examine_cohort


def profile(
    table: Any,
    output: Any = (),
    *,
    target: str | None = None,
    reading: ReadOptions | None = None,
    seed: int = 0,
    event: Any = (),
    drop: Sequence[str] = (),
    use: Sequence[str] = (),
    group: str | None = None,
    time: str | None = None,
    since: str | None = None,
    horizon: Horizons = None,
    competing: Any = (),
    censored: Any = (),
    accept_gaps: bool = False,
    weights: str | None = None,
) -> Profile:
    """Do what ``suture profile`` does: say what is in a table, what is missing, and what looks wrong.

    Parameters
    ----------
    table : path or DataFrame
        The table to study.
    output : path or list of paths, default=()
        What to write: a page (.html), the findings (.json), or the columns file (.toml).
    target : str, optional
        The outcome's column. With it, the columns that give the outcome away are found too.
    reading : ReadOptions, optional
        How to read the table.
    seed : int, default=0
        Chooses the sample of a long table in which columns are compared.
    event, drop, use, group, time, since, horizon, competing, censored, accept_gaps, weights
        As in `suture.fit`. Each needs ``target``.

    Returns
    -------
    Profile
        The findings, such as ``decisions``, ``patterns``, ``implausible`` and ``leaks``.

    Examples
    --------
    >>> import pandas as pd
    >>> profile(pd.DataFrame({"age": [61, 70, None, 55], "sex": list("FMFM")})).patterns.complete_rows
    3
    """
    reading = reading or ReadOptions()
    writers = {path: _writer(path) for path in (Path(str(path)) for path in several(output))}
    check_outputs(writers, [table, reading.columns])
    options = CohortOptions(
        target or "",
        event=event,
        drop=drop,
        use=use,
        group=group,
        time=time,
        since=since,
        horizon=horizon,
        competing=competing,
        censored=censored,
        accept_gaps=accept_gaps,
        weights=weights,
    )
    if target:
        cohort = examine_cohort(table, options, reading)
        result = Profile.of(cohort.table, cohort.decisions, cohort.notices, cohort.leaks, seed)
    elif given := [name for name, value in vars(options).items() if value]:
        raise SutureError(f"{Setting(given[0])} needs the outcome column: {Setting('target', 'COL')}.")
    else:
        read = read_table(table, reading)
        strays = StrayCells.find(read.frame[read.decisions.predictors], read.decisions.trusted)
        notices = (*read.notices, *read.patients.notices, *stray_notices(strays, sheet=read.sheet))
        result = Profile.of(read, read.decisions, notices, None, seed)
    with staged_outputs([table, reading.columns]) as stage:
        for path, write in writers.items():
            write(result, scratch := stage(path))
            if write is _write_columns:
                keep_edits(path, scratch)
    return result


def _writer(path: Path) -> Callable[[Profile, Path], object]:
    match path.suffix.lower():
        case ".html" | ".htm":
            return lambda result, to: to.write_text(profile_page(result), encoding="utf-8")
        case ".json":
            return lambda result, to: to.write_text(profile_json(result), encoding="utf-8")
        case ".toml":
            return _write_columns
    raise SutureError(f"Cannot tell what to write to {path}. End its name with .html, .json or .toml.")


def _write_columns(result: Profile, path: Path) -> None:
    """The reader's decisions and the leaks. The outcome is not set aside, as that is each command's job."""
    leaks = result.leaks.left_out if result.leaks else {}
    write_columns_file(
        result.table.decisions.leaving_out({name: sign.value for name, sign in leaks.items()}), path
    )
