"""A setting as it is typed on the command line."""

import re

from suture.base.settings import OWN_TRUST, Setting

_SPELLINGS = {"groups": "group", "costs": "cost", "estimator": "model", OWN_TRUST: "trust"}
_AFTER_A_COLUMN = {"recode": ": ", "not_applicable": ": ", "convert": " "}


def as_flag(setting: Setting) -> str:
    """The flag, with its argument quoted for a shell.

    >>> print(as_flag(Setting("missing", 999, "heart rate")), as_flag(Setting("shrink", False)))
    --missing "heart rate=999" --no-shrink
    """
    name, value = _SPELLINGS.get(setting.name, setting.name).replace("_", "-"), setting.value
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    if setting.name == "recode":
        value = "CELL=VALUE"
    parts = [str(part) for part in (setting.column or None, value) if part is not None]
    return f"--{name} {_quoted(_AFTER_A_COLUMN.get(setting.name, '=').join(parts))}" if parts else f"--{name}"


def _quoted(argument: str) -> str:
    return argument if re.fullmatch(r"[\w.,=/+-]+", argument) else f'"{argument}"'
