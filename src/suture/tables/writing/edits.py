"""A columns file is written to be edited, so a new one replaces only one that never was."""

import hashlib
import shutil
import tomllib
from contextlib import suppress
from pathlib import Path

from suture.base.errors import SutureError
from suture.base.settings import Setting


def keep_edits(output: Path, scratch: Path) -> None:
    """Stamp the new columns file at ``scratch``, or refuse if it would discard edits at ``output``."""
    fresh = scratch.read_text(encoding="utf-8")
    earlier = output.read_text(encoding="utf-8-sig", errors="replace") if output.exists() else ""
    if not earlier or earlier == _stamped(earlier.partition("\n")[2]):
        scratch.write_text(_stamped(fresh), encoding="utf-8")
    elif _has_same_settings(earlier, fresh):
        shutil.copyfile(output, scratch)  # Its comments stay.
    else:
        raise SutureError(
            f"{output} may hold your edits, which would be lost. "
            "To start again, delete it or choose another output name.",
            Setting("columns", str(output), effect="uses the edits"),
        )


def _stamped(text: str) -> str:
    digest = hashlib.sha256(text.encode()).hexdigest()[:12]
    return f"# Once edited, this file is never overwritten (checksum {digest}).\n{text}"


def _has_same_settings(earlier: str, fresh: str) -> bool:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(earlier) == tomllib.loads(fresh)
    return False
