"""Arrays of any number of dimensions as the strided batches of the C interface."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from ._places import Array, Place
from ._values import dtype_code

if TYPE_CHECKING:
    from ._native import Matrix

Shape = tuple[int, ...]


class Layout(NamedTuple):
    """Where an array's elements lie. Strides are in bytes, and 0 along an extent of 1."""

    dtype: int
    item_bytes: int
    address: int
    shape: Shape
    strides: Shape

    def with_axis(self, axis: int) -> Layout:
        """With an extent of 1 inserted at `axis`."""
        shape, strides = self.shape, self.strides
        return self._replace(shape=(*shape[:axis], 1, *shape[axis:]), strides=(*strides[:axis], 0, *strides[axis:]))

    def broadcast_to(self, shape: Shape) -> Layout:
        return self._replace(shape=shape, strides=(0,) * (len(shape) - len(self.shape)) + self.strides)

    def is_aligned(self) -> bool:
        """False for a field of packed records, say, which no kernel can address."""
        offsets = self.address
        for stride in self.strides:
            offsets |= stride
        return offsets % self.item_bytes == 0 or 0 in self.shape

    def may_overlap_itself(self) -> bool:
        """Exact for all that slicing, transposing and broadcasting can make."""
        span = self.item_bytes
        for stride, extent in sorted(zip(map(abs, self.strides), self.shape, strict=True)):
            if extent > 1 and stride < span:
                return 0 not in self.shape
            span += stride * (extent - 1)
        return False

    def matrix(self, offset_bytes: int, batch: int, batch_stride_bytes: int) -> Matrix:
        dtype, size, address, shape, strides = self
        steps = strides[-2] // size, strides[-1] // size
        return dtype, address + offset_bytes, shape[-2], shape[-1], *steps, batch, batch_stride_bytes // size


def layout_of(name: str, array: Array, place: Place) -> Layout:
    shape, strides = array.shape, array.strides
    if 1 in shape:
        strides = tuple(0 if extent == 1 else stride for extent, stride in zip(shape, strides, strict=True))
    return Layout(dtype_code(name, array.dtype), array.itemsize, place.address(array), shape, strides)


class _Axis(NamedTuple):
    extent: int
    strides: Shape  # one for each layout


def _merged_axes(layouts: Sequence[Layout]) -> list[_Axis]:
    """The batch axes, with those joined that every layout walks by a single stride."""
    batch = layouts[0].shape[:-2]
    strides = [((0,) * len(batch) + layout.strides[:-2])[len(layout.shape) - 2 :] for layout in layouts]
    axes = [_Axis(extent, tuple(steps)) for extent, *steps in zip(batch, *strides, strict=True) if extent != 1]
    merged: list[_Axis] = []
    for axis in sorted(axes, key=lambda axis: abs(axis.strides[0])):
        if merged and axis.strides == tuple(merged[-1].extent * stride for stride in merged[-1].strides):
            merged[-1] = _Axis(merged[-1].extent * axis.extent, merged[-1].strides)
        else:
            merged.append(axis)
    return merged


def strided_batches(layouts: Sequence[Layout]) -> list[list[Matrix]]:
    """One matrix for each layout, in as few calls as cover the batch dimensions of the first layout.

    The others broadcast to those. The longest axis is the batch of every call, and the rest are looped over.
    """
    if len(layouts[0].shape) == 2:
        return [[layout.matrix(0, 1, 0) for layout in layouts]]
    if 0 in layouts[0].shape:
        return [[layout.matrix(0, 0, 0) for layout in layouts]]
    *outer, inner = sorted([_Axis(1, (0,) * len(layouts)), *_merged_axes(layouts)])

    def matrix(which: int, index: Shape) -> Matrix:
        offset = sum(map(operator.mul, index, (axis.strides[which] for axis in outer)))
        stride = inner.strides[which]
        return layouts[which].matrix(offset, 1 if which > 0 and stride == 0 else inner.extent, stride)

    indices = itertools.product(*(range(axis.extent) for axis in outer))
    return [[matrix(which, index) for which in range(len(layouts))] for index in indices]
