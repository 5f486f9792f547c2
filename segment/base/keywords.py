"""A verb declares its keywords so that an editor can complete them, and then hands them on as one dict."""

from collections.abc import Mapping
from typing import Any


def stated(arguments: Mapping[str, Any], *own: str) -> dict[str, Any]:
    """A verb's `locals()`, with `settings` spread out, less `data`, its `own` names and those left at None."""
    given = {name: value for name, value in arguments.items() if name not in ("data", "settings", *own)}
    return {name: value for name, value in given.items() if value is not None} | dict(arguments.get("settings", {}))
