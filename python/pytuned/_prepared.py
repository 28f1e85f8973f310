from . import _native
from ._libraries import place_of
from ._place import Array
from ._values import INT64_MAX, integer


class Prepared:
    """A constant operand, for either side of `matmul`. It keeps its array alive, and does not copy it."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._whereabouts: tuple[object, ...] = ()
        self._follow_array()

    @property
    def array(self) -> Array:
        return self._array

    @property
    def memory_bytes(self) -> int:
        """The memory that its packed forms hold."""
        return self._handle.memory_bytes()

    def refresh_rows(self, first: int, count: int) -> None:
        """Packs these rows again, on the current stream, after they have changed."""
        self._follow_array()
        self._handle.refresh_rows(*_range(first, count), self._place.stream())
        self._note_refresh()

    def refresh_cols(self, first: int, count: int) -> None:
        """Packs these columns again, on the current stream, after they have changed."""
        self._follow_array()
        self._handle.refresh_cols(*_range(first, count), self._place.stream())
        self._note_refresh()

    def _follow_array(self) -> None:
        """Starts afresh if the array lies elsewhere, as after `set_` or `resize_`: its old memory may be gone."""
        place = place_of("the operand", self._array)
        layout = place.layout("the operand", self._array)
        whereabouts = (layout.address, layout.dtype, tuple(self._array.shape), layout.strides)
        if whereabouts != self._whereabouts:
            self._handle = _native.Prepared(layout)
            self._place, self._whereabouts, self._version = place, whereabouts, place.version(self._array)

    def _note_refresh(self) -> None:
        """A refresh answers for one change, and a captured one has not happened."""
        is_behind = self._version != self._place.version(self._array)
        if is_behind and self._version is not None and not self._place.is_capturing():
            self._version += 1

    def _current_handle(self) -> _native.Prepared | None:
        """Packs all again if the array's library knows of a change that no refresh has followed."""
        if self._version is None:
            return None
        if (version := self._place.version(self._array)) != self._version:
            self._follow_array()
            self._handle.refresh_rows(0, self._array.shape[-2], self._place.stream())
            if not self._place.is_capturing():
                self._place.synchronize()  # so that any stream may use it, as after the first packing
                self._version = version
        return self._handle


def _range(first: int, count: int) -> tuple[int, int]:
    return integer("first", first, 0, INT64_MAX), integer("count", count, 0, INT64_MAX)


def prepare(array: Array) -> Prepared:
    """Marks an operand as constant, so that it is packed once, at its first use."""
    return Prepared(array)
