"""The option `modulus`: one number, or a host array of them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from ._native import Layout
from ._place import Array
from ._values import TYPE_CODES, UINT64_MAX, integer, modulus_for

Modulus: TypeAlias = int | Sequence[Any] | Array | None


def are_several(modulus: Modulus) -> bool:
    return isinstance(modulus, (list, tuple, range)) or (type(modulus) is not int and getattr(modulus, "ndim", 0) > 0)


def as_array(moduli: Any) -> Array:
    """Of NumPy's uint64. A list never passes through a float, as it would in `numpy.array`."""
    try:
        values = np.asarray(moduli) if hasattr(moduli, "ndim") else np.array(moduli, dtype=object)
    except TypeError as error:
        raise TypeError("several moduli must be a list, or an array in host memory") from error
    if values.dtype.kind == "O":
        checked = [integer("each modulus", value, 1, UINT64_MAX) for value in values.flat]
        return np.array(checked, np.uint64).reshape(values.shape)
    if values.dtype.kind not in "iu":
        raise TypeError(f"the moduli have the type {values.dtype}, but must be integers")
    if values.dtype.kind == "i" and values.size:
        integer("each modulus", values.min(), 1, UINT64_MAX)
    return values.astype(np.uint64)


def checked(modulus: Modulus, result_code: int) -> tuple[int, Array | None]:
    """One modulus, of which 0 means none, or else several."""
    if modulus is None:
        return 0, None
    if are_several(modulus):
        return 0, as_array(modulus)
    return modulus_for(modulus, result_code == TYPE_CODES["uint64"]) or 0, None


def layout_of(moduli: Array | None) -> Layout | None:
    """The caller keeps the array alive."""
    return None if moduli is None else Layout.from_dlpack(TYPE_CODES["uint64"], moduli)
