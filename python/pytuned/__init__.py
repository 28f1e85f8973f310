"""Exact, autotuned matrix and element-wise multiplication for NumPy and CuPy arrays."""

from . import _native
from ._choice import Choice
from ._matmul import explain, matmul, workspace_bytes
from ._multiply import explain_multiply, explain_multiply_wide, multiply, multiply_wide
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
    "explain_multiply",
    "explain_multiply_wide",
    "matmul",
    "multiply",
    "multiply_wide",
    "prepare",
    "release_memory",
    "workspace_bytes",
]
