"""States to a zip of JSON and arrays, and back. Nothing in the file is ever run."""

import hashlib
import io
import json
import zipfile
import zlib
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from suture.base.errors import SutureError
from suture.base.format_1 import migrated
from suture.base.states import STATES, TAGS, UNSAVED, require

FORMAT = 2
LARGEST_UNPACKED = 4 * 2**30

_HEADER, _STATE = "suture.json", "state.json"
MISFITS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
"""What states raise when their parts do not fit together."""
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, *MISFITS)


def write_archive(root: object, path: Path) -> None:
    """Store a state and all that it holds. Equal states give equal bytes."""
    members: dict[str, bytes] = {}
    members[_STATE] = json.dumps(_flatten(root, members, {})).encode()
    header = {"format": FORMAT, "written_by": version("suture"), "sha256": _digest(members)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {_HEADER: json.dumps(header, indent=1).encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: Path) -> Any:
    """Rebuild the state in a file, or say why it is damaged, foreign or too new."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise SutureError(
            f"Cannot open {path}: {error.strerror}. Give the path of a model.suture file."
        ) from error
    foreign = SutureError(f"{path} is not a suture model. Give the model.suture that `suture fit` wrote.")
    with file:
        if file.read(2) != b"PK":
            raise foreign
        try:
            with zipfile.ZipFile(file) as archive:
                if _HEADER not in archive.namelist():
                    raise foreign
                return _unpack(archive, path)
        except SutureError:
            raise
        except _DAMAGE as error:
            raise damaged(path, error) from error


def damaged(path: Path, cause: Exception) -> SutureError:
    return SutureError(f"{path} is damaged ({cause}). Copy it again, or fit the model again.")


def _unpack(archive: zipfile.ZipFile, path: Path) -> Any:
    require(
        sum(item.file_size for item in archive.infolist()) <= LARGEST_UNPACKED, "it unpacks to over 4 GiB"
    )
    header = json.loads(archive.read(_HEADER))
    if header["format"] > FORMAT:
        raise SutureError(
            f"{path} has model format {header['format']}, and this suture reads up to {FORMAT}. "
            "Upgrade suture."
        )
    members = {name: archive.read(name) for name in archive.namelist() if name != _HEADER}
    require(_digest(members) == header["sha256"], "its contents were changed after saving")
    tree = json.loads(members[_STATE])
    return _rebuild(migrated(tree) if header["format"] == 1 else tree, members)


def _digest(members: dict[str, bytes]) -> str:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(name.encode())
        digest.update(members[name])
    return digest.hexdigest()


def _flatten(value: Any, members: dict[str, bytes], stored: dict[int, str]) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        if id(value) not in stored:
            stored[id(value)] = f"arrays/{len(stored)}.npy"
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            members[stored[id(value)]] = buffer.getvalue()
        return {"array": stored[id(value)]}
    if isinstance(value, tuple):
        return [_flatten(item, members, stored) for item in value]
    if isinstance(value, dict):
        return {"dict": {key: _flatten(item, members, stored) for key, item in value.items()}}
    if type(value) not in TAGS:
        raise SutureError(
            f"A model file cannot hold {value!r}: it stores suture's own methods only, as arrays. "
            "Name one of those, or keep this model with joblib."
        )
    saved = (field for field in fields(value) if field.metadata != UNSAVED)
    content = {field.name: _flatten(getattr(value, field.name), members, stored) for field in saved}
    return {"state": TAGS[type(value)], "fields": content}


def _rebuild(node: Any, members: dict[str, bytes]) -> Any:
    match node:
        case list():
            return tuple(_rebuild(item, members) for item in node)
        case {"array": name}:
            return np.load(io.BytesIO(members[name]), allow_pickle=False)
        case {"dict": items}:
            return {key: _rebuild(item, members) for key, item in items.items()}
        case {"state": tag, "fields": content}:
            require(tag in STATES, f"it holds a part unknown to this version, '{tag}'")
            return STATES[tag](**{name: _rebuild(item, members) for name, item in content.items()})
    require(not isinstance(node, dict), "it holds an entry of no known form")
    return node
