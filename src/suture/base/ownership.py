"""Which files in an output folder suture wrote, and are unchanged since."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

_SIGNATURES = {
    ".html": rb"(?s).*<footer>Made with suture ",
    ".json": rb'\{\s*"suture": ',
    ".suture": rb"(?s)PK.{28}suture\.json",
    ".csv": rb"(.*,)?(row,outcome|experiment,row|figure,value|imputer),",
}


@dataclass(frozen=True)
class OwnFiles:
    """The files of the run that wrote ``page``. Its ledger lists each one's SHA-256 digest and name.

    Release 0.1.0 listed only a report's figures and tables, so its other files are recognised by content.
    """

    page: Path
    entries: frozenset[str]

    @classmethod
    def beside(cls, page: Path) -> "OwnFiles":
        ledger = ledger_of(page)
        text = ledger.read_text(encoding="utf-8", errors="replace") if ledger.is_file() else ""
        return cls(page, frozenset(text.splitlines()))

    def __contains__(self, path: Path) -> bool:
        if self.records(path):
            return True
        if any(entry.endswith(f"  {self.page.name}") for entry in self.entries):
            return False
        if not (_has_signature(self.page) or _has_signature(self.page.with_name("results.json"))):
            return False
        # A copy of a folder may lack the ledger, which is a hidden file.
        return _has_signature(path) if path.parent == self.page.parent else not self.entries

    def records(self, path: Path) -> bool:
        return path.is_file() and ledger_entry(path) in self.entries


def ledger_of(page: Path) -> Path:
    return page.with_name(f".{page.stem}-files")


def ledger_entry(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}"


def _has_signature(path: Path) -> bool:
    return path.is_file() and bool(re.match(_SIGNATURES[path.suffix], path.read_bytes()))
