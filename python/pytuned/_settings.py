import os
from collections.abc import Iterable
from typing import Literal

from . import _native
from ._values import INT64_MAX, integer, position, text

Path = str | os.PathLike[str]


def configure(
    *,
    database: Path | None = None,
    shipped: Path | Iterable[Path] = (),
    mode: Literal["tune", "lookup", "strict"] | None = None,
    variant: str | None = None,
    workspace_limit_bytes: int | None = None,
    check: bool | None = None,
    log: bool | None = None,
    stored_cubins: bool | None = None,
) -> None:
    """Replaces all settings, and forgets the plans found so far. What is not given comes from the environment."""
    if workspace_limit_bytes is not None:
        workspace_limit_bytes = integer("workspace_limit_bytes", workspace_limit_bytes, 0, INT64_MAX)
    paths = [shipped] if isinstance(shipped, (str, os.PathLike)) else shipped
    _native.configure(
        position("mode", mode, (None, "tune", "lookup", "strict")),
        b"" if database is None else os.fsencode(database),
        [os.fsencode(path) for path in paths],
        text("variant", variant),
        workspace_limit_bytes,
        check,
        log,
        stored_cubins,
    )


def release_memory() -> None:
    """Gives idle workspace back to the driver."""
    _native.release_memory()
