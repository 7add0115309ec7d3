"""The migration of a model file's tree of states from format 1."""

from typing import Any

_MOVED_FROM_THE_CARD = ("target", "levels", "event", "time", "horizon", "competing")


def migrated(root: dict[str, Any]) -> dict[str, Any]:
    """Format 1 spread the outcome over a classifier and its card, and now both hold one kind of outcome."""
    if root["state"] != "classifier":
        return root
    model = root["fields"]
    classes, event = model.pop("classes"), model.pop("event")
    card = (model.get("card") or {}).get("fields", {})
    told = {name: card.pop(name) for name in _MOVED_FROM_THE_CARD if name in card}
    tag = "multiclass"
    kind = {"target": told.get("target", ""), "levels": told.get("levels") or classes, "classes": classes}
    if event is not None:
        tag, kind = "binary", kind | {"event": event, "event_levels": told.get("event", [classes[event]])}
    if told.get("horizon") is not None:
        tag, kind = "horizon", kind | {name: told[name] for name in ("time", "horizon", "competing")}
    model["kind"] = card["kind"] = {"state": tag, "fields": kind}
    return root
