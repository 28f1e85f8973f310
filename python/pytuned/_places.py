"""All that differs between array libraries. Another library is one more Place, and a line in place_of."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

Array: TypeAlias = Any


class Place(Protocol):
    """A library and one of its devices. The arrays of one call must have equal places."""

    def current(self) -> AbstractContextManager[Any]:
        """Makes the device current."""

    def stream(self) -> int: ...
    def address(self, array: Array) -> int: ...
    def is_writable(self, array: Array) -> bool: ...
    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array: ...


class _NumPy:
    def __str__(self) -> str:
        return "a NumPy array"

    def current(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def stream(self) -> int:
        return 0

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def is_writable(self, array: Array) -> bool:
        return bool(array.flags.writeable)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return np.empty(shape, dtype)


@dataclass(slots=True)
class _CuPy:
    cupy: Any
    device: int

    def __str__(self) -> str:
        return f"a CuPy array on GPU {self.device}"

    def current(self) -> Any:
        return self.cupy.cuda.Device(self.device)

    def stream(self) -> int:
        return int(self.cupy.cuda.get_current_stream(self.device).ptr)

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def is_writable(self, array: Array) -> bool:
        return True  # CuPy has no read-only arrays

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        return self.cupy.empty(shape, dtype)


_NUMPY = _NumPy()


def place_of(name: str, array: Array) -> Place:
    if isinstance(array, np.ndarray):
        return _NUMPY
    cupy = sys.modules.get("cupy")  # whoever has one of its arrays has imported it
    if cupy is not None and isinstance(array, cupy.ndarray):
        return _CuPy(cupy, array.data.device_id)
    raise TypeError(f"{name} must be a NumPy or CuPy array, not {type(array).__name__}")
