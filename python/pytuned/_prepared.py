from __future__ import annotations

from collections.abc import Callable

from . import _native
from ._layout import layout_of, strided_batches
from ._places import Array, place_of
from ._values import INT64_MAX, integer


class Prepared:
    """A constant operand, for either side of `matmul`. It keeps its array alive, and does not copy it."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._place = place_of("the operand", array)
        layout = layout_of("the operand", array, self._place)
        if array.ndim < 2:
            raise ValueError(f"a prepared operand needs two dimensions or more, but its shape is {array.shape}")
        batches = strided_batches([layout, layout])  # the second is cut as an input is
        if len(batches) > 1 or not layout.is_aligned():
            raise ValueError(
                f"an operand with the shape {array.shape} and the strides {array.strides} is not one aligned, "
                "evenly spaced batch; prepare a copy of it"
            )
        self._matrix = batches[0][1]
        with self._place.current():
            self._handle = _native.Handle(self._matrix)

    @property
    def array(self) -> Array:
        return self._array

    @property
    def memory_bytes(self) -> int:
        """The memory that its packed forms hold."""
        return self._handle.memory_bytes()

    def refresh_rows(self, first: int, count: int) -> None:
        """Packs these rows again, on the current stream, after they have changed."""
        self._refresh(self._handle.refresh_rows, first, count)

    def refresh_cols(self, first: int, count: int) -> None:
        """Packs these columns again, on the current stream, after they have changed."""
        self._refresh(self._handle.refresh_cols, first, count)

    def _refresh(self, refresh: Callable[[int, int, int], None], first: int, count: int) -> None:
        with self._place.current():
            refresh(integer("first", first, 0, INT64_MAX), integer("count", count, 0, INT64_MAX), self._place.stream())

    def _operand(self, matrix: _native.Matrix) -> _native.Operand:
        """The handle, unless broadcasting has cut the batch in another way than it was packed."""
        return self._handle if matrix == self._matrix else matrix


def prepare(array: Array) -> Prepared:
    """Marks an operand as constant, so that it is packed once, at its first use."""
    return Prepared(array)
