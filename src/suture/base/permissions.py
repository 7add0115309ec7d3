"""Who may read an output: nobody who cannot read every input."""

import stat
from collections.abc import Iterable
from pathlib import Path

_OWNER, _GROUP, _EVERYBODY = 0o600, 0o660, 0o666


def widest_mode(inputs: Iterable[Path], folder: Path) -> int:
    """The most permissive mode for a new file in ``folder``. An input folder's files count as inputs."""
    mode, group = _EVERYBODY, folder.stat().st_gid
    for source in (path.resolve() for path in inputs if path.exists()):
        for part in (source, *source.rglob("*")):
            mode &= _allowed(part, stat.S_IRGRP, stat.S_IROTH, group)
        # A parent that others cannot enter protects the input. One shared with the output protects both.
        for parent in set(source.parents) - set(folder.parents):
            mode &= _allowed(parent, stat.S_IXGRP, stat.S_IXOTH, group)
    return mode


def _allowed(path: Path, group_bit: int, others_bit: int, group: int) -> int:
    status = path.stat()
    if not status.st_mode & group_bit:
        return _OWNER
    if status.st_mode & others_bit:
        return _EVERYBODY
    return _GROUP if status.st_gid == group else _OWNER
