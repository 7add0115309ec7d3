"""The folders of `fit`, `validate`, `pool`, `compare` and `reproduce`. A run replaces only its own files."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from suture.base.errors import SutureError, listed
from suture.base.outputs import PathLike, Stage, check_outputs, paths_among, staged_outputs
from suture.base.ownership import OwnFiles, ledger_entry, ledger_of

MODEL, PAGE, RESULTS, PREDICTIONS = "model.suture", "report.html", "results.json", "predictions.csv"
WORD, ESTIMATES, STUDY_RESULTS = "report.docx", "estimates.csv", "results.csv"
WORD_MARK = b"Made with suture"  # The last bytes of a Word file that nobody has edited.

_MODEL_FILES = (PAGE, WORD, MODEL, RESULTS, PREDICTIONS)
_OTHER_FILES = {"pool": (PAGE, WORD, ESTIMATES), "reproduce": (PAGE, STUDY_RESULTS)}


def check_folder(folder: Path, command: str, inputs: Iterable[object]) -> None:
    """Refuse a folder with another command's results: the file names are shared, so they would be lost."""
    check_run(folder, _OTHER_FILES.get(command, _MODEL_FILES), inputs)
    if _last_command(folder) not in (None, command):
        raise SutureError(
            f"{folder} holds another command's results, which would be lost. Choose another folder."
        )


def check_run(folder: Path, names: Sequence[str], inputs: Iterable[object]) -> None:
    """Refuse a run whose files would replace anything but suture's own. The first name is its page's."""
    paths = [folder / name for name in names]
    check_outputs([*paths, ledger_of(paths[0])], inputs)
    own = OwnFiles.beside(paths[0])
    if others := [str(path.relative_to(folder)) for path in paths if _is_foreign(path, own)]:
        raise SutureError(
            f"{folder} holds {listed(others)}, which suture did not write there or which was changed since, "
            "and would be lost. Move it away, or choose another folder."
        )


@contextmanager
def writing_run(page: Path, html: str, inputs: Sequence[object]) -> Iterator[Stage]:
    """Stage a run's page, and yield the function that stages its other files. All appear together.

    Then the earlier run's figures and tables that this one lacks are removed.
    """
    folder, staged = page.parent, dict[Path, Path]()
    with staged_outputs(inputs) as stage:

        def stage_in_folder(path: PathLike) -> Path:
            return staged.setdefault(Path(path), stage(path))

        stage_in_folder(page).write_text(html, encoding="utf-8")
        yield stage_in_folder
        check_run(folder, [str(path.relative_to(folder)) for path in staged], inputs)
        kept = {path.resolve() for path in (*staged, *paths_among(inputs))}
        own = OwnFiles.beside(page)
        earlier = (path for part in {path.parent for path in staged} - {folder} for path in part.glob("*"))
        stale = [path for path in earlier if path.resolve() not in kept and own.records(path)]
        entries = "".join(f"{ledger_entry(scratch)}\n" for scratch in staged.values())
        stage(ledger_of(page)).write_text(entries, encoding="utf-8")
    for path in stale:
        with suppress(OSError):
            path.unlink()


def _is_foreign(path: Path, own: OwnFiles) -> bool:
    if not path.exists():
        return False
    if path.name == WORD and not own.records(own.page):  # A copy of a folder may lack the ledger.
        return not path.read_bytes().endswith(WORD_MARK)
    return path not in own


def _last_command(folder: Path) -> str | None:
    own = OwnFiles.beside(folder / PAGE)
    if folder / RESULTS in own:
        with suppress(ValueError):
            return json.loads((folder / RESULTS).read_bytes()).get("command", "fit")
    if folder / MODEL in own:
        return "fit"
    return next((command for command, names in _OTHER_FILES.items() if folder / names[-1] in own), None)
