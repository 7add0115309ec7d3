"""Work on whole patients of a streamed file, whose rows may lie anywhere in it."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from suture.base import progress
from suture.base.parallel import stream_map
from suture.tables.patients.keys import patient_hashes
from suture.tables.reading.chunks import read_chunks
from suture.tables.reading.streaming import Source

_MOST_BATCHES = 256


@contextmanager
def by_patient(
    source: Source,
    key: str,
    columns: Sequence[str],
    work: Callable[[pd.DataFrame], pd.DataFrame],
    folder: Path,
) -> Iterator[Iterator[pd.DataFrame]]:
    """Do ``work`` on some ``columns`` of batches of whole patients, and give its rows back chunk by chunk.

    Meanwhile they wait in nameless files in ``folder``. A batch keeps the file's order.
    """
    assert source.path is not None
    batches = min(-(-source.sample.rows_in_file // source.chunk_rows), _MOST_BATCHES)
    with tempfile.TemporaryFile(dir=folder) as first, tempfile.TemporaryFile(dir=folder) as second:
        waiting, done, ends = _Piles(first), _Piles(second), [0]
        with progress.task("Gathering each patient's rows", None):
            for chunk in read_chunks(source.path, source.reading, source.sample.decisions, source.chunk_rows):
                ends.append(ends[-1] + len(chunk.frame))
                frame = chunk.frame[list(columns)].set_axis(range(*ends[-2:]))
                waiting.deal(frame, (patient_hashes(frame[key], ends[-2]) * batches).astype(int))
        results = stream_map(work, waiting)
        with progress.task("Filling from each patient's visits", batches) as advance, closing(results):
            for result in results:
                done.deal(result, np.searchsorted(ends, result.index, side="right"))
                advance()
        yield (frame.reset_index(drop=True) for frame in done)


class _Piles:
    """Rows dealt onto numbered piles in a file that only this process can reach."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._offsets = file, defaultdict[int, list[int]](list)

    def deal(self, frame: pd.DataFrame, piles: np.ndarray) -> None:
        for pile, rows in frame.groupby(piles):
            self._offsets[int(pile)].append(self._file.tell())
            pickle.dump(rows, self._file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Each pile in turn, in the order of its index."""
        for _, offsets in sorted(self._offsets.items()):
            yield pd.concat(map(self._read, offsets)).sort_index()

    def _read(self, offset: int) -> pd.DataFrame:
        self._file.seek(offset)
        return pickle.load(self._file)
