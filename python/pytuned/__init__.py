"""Exact, autotuned matrix multiplication for NumPy and CuPy arrays."""

from . import _native
from ._matmul import Choice, explain, matmul, workspace_bytes
from ._native import Error
from ._prepared import Prepared, prepare
from ._settings import configure, release_memory

__version__ = _native.version()
__all__ = [
    "Choice",
    "Error",
    "Prepared",
    "configure",
    "explain",
    "matmul",
    "prepare",
    "release_memory",
    "workspace_bytes",
]
