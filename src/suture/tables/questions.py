"""Questions that only the user can settle. A task gathers them all, and stops once."""

from collections.abc import Collection, Iterable

from suture.base.errors import SutureError
from suture.tables.decisions import Notice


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


def question(column: str, text: str) -> Notice:
    """An open question about a column or, if ``column`` is empty, about the whole table."""
    return Notice(column, text, doubtful=True, is_open=True)


def questions_about(notices: Iterable[Notice], columns: Collection[str | None]) -> list[Notice]:
    """The open questions about the whole table, or about one of the ``columns`` that a task uses."""
    return [one for one in notices if one.is_open and (not one.column or one.column in columns)]


def stop_for(notices: Iterable[Notice]) -> None:
    """Stop if any of the notices is an open question."""
    if questions := [one for one in notices if one.is_open]:
        raise OpenQuestions(questions)
