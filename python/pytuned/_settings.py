from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Literal, TypedDict

from . import _native
from ._values import INT64_MAX, integer, position, text

Path = str | os.PathLike[str]


class Settings(TypedDict, total=False):
    """What is not given, or None, comes from the environment."""

    database: Path | None
    shipped: Path | Iterable[Path] | None
    mode: Literal["tune", "lookup", "strict"] | None
    variant: str | None
    workspace_limit_bytes: int | None
    check: bool | None
    log: bool | None
    stored_cubins: bool | None


def _switch(on: bool | None) -> bool | None:
    return None if on is None else bool(position("a switch", on, (False, True)))


def native_settings(given: Settings) -> _native.Settings:
    if unknown := given.keys() - Settings.__annotations__.keys():
        raise TypeError(f"there is no setting {min(unknown)!r}; there are {', '.join(Settings.__annotations__)}")
    shipped, limit_bytes = given.get("shipped") or (), given.get("workspace_limit_bytes")
    return (
        position("mode", given.get("mode"), (None, "tune", "lookup", "strict")),
        os.fsencode(given.get("database") or ""),
        [os.fsencode(path) for path in ([shipped] if isinstance(shipped, (str, os.PathLike)) else shipped)],
        text("variant", given.get("variant")),
        None if limit_bytes is None else integer("workspace_limit_bytes", limit_bytes, 0, INT64_MAX),
        _switch(given.get("check")),
        _switch(given.get("log")),
        _switch(given.get("stored_cubins")),
    )
