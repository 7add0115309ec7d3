"""A table that is worked on in parts: one for a small table, and many for a file that may exceed memory."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from suture.base import progress
from suture.base.errors import counted
from suture.base.notices import Notice
from suture.base.outputs import PathLike
from suture.base.parallel import stream_map
from suture.base.settings import Setting
from suture.tables.column_inference.decisions import Decisions
from suture.tables.files.streams import is_large, row_size
from suture.tables.reading.chunks import read_chunks, read_patients, read_sample
from suture.tables.reading.interpreting import WHERE, read_table
from suture.tables.reading.table import Table
from suture.tables.settings.options import ReadOptions
from suture.tables.writing.appending import appendable

Result = TypeVar("Result")

SAMPLE_CELLS, CHUNK_CELLS = 3_000_000, 1_000_000


@dataclass(frozen=True)
class Source:
    """``sample`` is the whole table or, if it is streamed from ``path``, rows from all over it."""

    sample: Table
    reading: ReadOptions
    path: Path | None = None
    chunk_rows: int = 0

    @classmethod
    def open(
        cls,
        table: Any,
        reading: ReadOptions | None,
        outputs: list[PathLike],
        decisions: Decisions | None = None,
        whole_patients: bool = False,
    ) -> "Source":
        """A large file is streamed if the results go to files that can be written in chunks."""
        reading = reading or ReadOptions()
        can_stream = isinstance(table, str | os.PathLike) and outputs and all(map(appendable, outputs))
        if not (can_stream and is_large(Path(table))):
            return cls(read_table(table, reading, decisions), reading)
        path = Path(table)
        size = row_size(path, reading, decisions.names if decisions else ())
        sample_rows, chunk_rows = max(1, SAMPLE_CELLS // size), max(1, CHUNK_CELLS // size)
        with progress.task("Sampling the rows", None):
            if whole_patients:
                sample = read_patients(path, reading, sample_rows, chunk_rows)
            else:
                sample = read_sample(path, reading, sample_rows, decisions, chunk_rows)
        return cls(sample, reading, path, chunk_rows)

    @property
    def is_streamed(self) -> bool:
        return self.path is not None

    def run(
        self, work: Callable[..., Result], take: Callable[[Result], None], label: str, *beside: Iterable[Any]
    ) -> None:
        """Do ``work`` on each part, perhaps on a cluster, and ``take`` the results here, in order.

        For a chunk, ``work`` is also given the next item of any series ``beside`` them.
        """
        if self.path is None:
            take(work(self.sample))
            return
        chunks = read_chunks(self.path, self.reading, self.sample.decisions, self.chunk_rows)
        total, done = self.sample.rows_in_file, 0
        results = stream_map(
            lambda given: (len(given[0].frame), work(*given)), zip(chunks, *beside, strict=True)
        )
        with progress.task(f"{label} (%)", 100) as advance, closing(results):
            for count, result in results:
                take(result)
                for _ in range(100 * done // total, 100 * (done + count) // total):
                    advance()
                done += count

    def notices(self, of_parts: "PartNotices", of_sample: Iterable[Notice]) -> tuple[Notice, ...]:
        """What the parts showed, and what only the sample did, since it decided how they are read."""
        if not self.is_streamed:
            return tuple(of_parts)
        sampled, rows = len(self.sample.frame), self.sample.rows_in_file
        chosen = f" that meet {Setting('where')}" if self.reading.where else ""
        scope = f"{rows:,} rows{chosen} were streamed; a sample of {sampled:,} showed how to read them."
        decided = (
            replace(notice, finding=f"In the sample, {notice.finding}")
            if notice.rows or notice.count
            else notice
            for notice in of_sample
            if notice not in of_parts
        )
        return (Notice("", scope), *(notice for notice in of_parts if notice.code != WHERE), *decided)


class PartNotices:
    """The notices of a table's parts. Of each kind, those of the first part that has any stay."""

    def __init__(self) -> None:
        self._first: dict[object, list[Notice]] = {}
        self._later = Counter[object]()  # The parts that have other notices of that kind.

    def add(self, notices: Iterable[Notice]) -> None:
        """Take the notices of the next part."""
        found: dict[object, list[Notice]] = {}
        for notice in notices:
            found.setdefault(_kind(notice), []).append(notice)
        for kind, alike in found.items():
            first = self._first.setdefault(kind, alike)
            self._later[kind] += first is not alike and (first != alike or alike[0].count > 0)

    def __contains__(self, notice: Notice) -> bool:
        return _kind(notice) in self._first

    def __iter__(self) -> Iterator[Notice]:
        for kind, alike in self._first.items():
            more = f"That is in one chunk; the like is in {counted(self._later[kind], 'later chunk')}."
            for notice in alike:
                yield replace(notice, note=f"{more} {notice.note}".strip()) if self._later[kind] else notice


def _kind(notice: Notice) -> object:
    """A notice that counts or locates cells needs a code or a topic, or else each part's own is listed."""
    return notice.column, notice.doubtful, notice.code or notice.topic or notice.finding
