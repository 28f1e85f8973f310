"""Python's values as those of the C interface, without loss."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

# The values of tuned_dtype.
_INTEGERS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
_DTYPES = {np.dtype(name): code for code, name in enumerate(_INTEGERS, start=1)}
_DTYPES |= {np.dtype("float16"): 9, np.dtype("float32"): 11, np.dtype("float64"): 12}
_BFLOAT16 = 10  # NumPy has none; that of ml_dtypes, which CuPy uses too, is known by its name

INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1


def dtype_code(name: str, dtype: np.dtype[Any]) -> int:
    code = _DTYPES.get(dtype)
    if code is None and dtype.name == "bfloat16" and dtype.isnative:
        return _BFLOAT16
    if code is None:
        raise TypeError(f"{name} has the type {dtype}; it must be an integer or float type in native byte order")
    return code


def integer(name: str, value: Any, lowest: int, highest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return number


def factor(name: str, value: Any) -> float:
    """An integer stays one: it never passes through a float."""
    if isinstance(value, (float, np.float32, np.float16)):
        return float(value)
    return integer(name, value, -INT64_MAX - 1, UINT64_MAX)


def position(name: str, value: Any, choices: Sequence[Any]) -> int:
    """The value of a C enum whose names are `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def text(name: str, value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value or ""
