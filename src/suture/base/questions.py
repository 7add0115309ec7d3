"""Questions that only the user can settle. A task gathers them all, and stops once."""

import warnings
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from typing import Any

from suture.base.errors import SutureError, SutureWarning
from suture.base.notices import Notice, merged


class OpenQuestions(SutureError):
    """No reading of the table is safe. Each of ``questions`` names a cause, and what settles it."""

    def __init__(self, questions: Iterable[Notice]) -> None:
        self.questions = tuple(dict.fromkeys(questions))
        texts = [one.text for one in self.questions]
        numbered = (f"{number}. {text}" for number, text in enumerate(texts, 1))
        heading = f"{len(texts)} questions need an answer first."
        super().__init__(texts[0] if len(texts) == 1 else "\n".join([heading, *numbered]))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.questions,)


def question(column: str, finding: str, **parts: Any) -> Notice:
    """An open question about a column or, if ``column`` is empty, about the whole table. See `Notice`."""
    return Notice(column, finding, doubtful=True, is_open=True, **parts)


def questions_about(notices: Iterable[Notice], columns: Collection[str | None]) -> list[Notice]:
    """The open questions about the whole table, or about one of the ``columns`` that a task uses."""
    return [one for one in notices if one.is_open and (not one.column or one.column in columns)]


def stop_for(notices: Iterable[Notice]) -> None:
    """Stop if any of the notices is an open question."""
    if questions := [one for one in notices if one.is_open]:
        raise OpenQuestions(questions)


class NoticeWarning(SutureWarning):
    """A notice from an estimator. A task that lists its notices itself silences these."""


def without_notices() -> AbstractContextManager[Any]:
    return warnings.catch_warnings(action="ignore", category=NoticeWarning)


def heed(notices: Iterable[Notice]) -> None:
    """Stop for the open questions among some notices, or else warn of each."""
    stop_for(notices := list(notices))
    for notice in merged(notices):
        warnings.warn(notice.text, NoticeWarning, stacklevel=3)
