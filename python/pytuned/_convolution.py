"""Convolution of integer tensors in any number of dimensions, as matrix products over pieces of bounded size."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch

from ._matmul import Keywords, lower
from ._place import Array
from ._runtime import default_runtime

_LARGEST_PIECE_BYTES = 1 << 30
_SMALL_PIECE_BYTES = 1 << 20
_LEAST_LINE = 128  # positions, in all images
_Box = tuple[range, ...]  # of images, and of positions along each axis
_Sizes = tuple[int, ...]
_Walks = list[tuple[int, int]]  # the extent and the stride of each axis of a view


class Axis(NamedTuple):
    """Tap t of a filter at position p meets the element p * stride + t * dilation - padding."""

    taps: int
    stride: int
    padding: int
    dilation: int

    @property
    def reach(self) -> int:
        """The elements from a filter's first tap to its last."""
        return (self.taps - 1) * self.dilation + 1

    def elements(self, positions: range) -> range:
        return range(positions[0] * self.stride - self.padding, positions[-1] * self.stride - self.padding + self.reach)

    def positions_in(self, size: int) -> int:
        return (size + 2 * self.padding - self.reach) // self.stride + 1

    def size_for(self, positions: int, output_padding: int) -> int:
        return (positions - 1) * self.stride + self.reach - 2 * self.padding + output_padding


_Axes = tuple[Axis, ...]


def within_memory(convolution: Callable[[int], None]) -> None:
    """Gives it the bytes of a piece, which leave room for a product's workspace; and fewer, if the GPU lacks them."""
    limit_bytes = default_runtime()._workspace_limit_bytes
    piece_bytes = _LARGEST_PIECE_BYTES if limit_bytes is None else limit_bytes // 4
    while piece_bytes > _SMALL_PIECE_BYTES:
        with contextlib.suppress(torch.cuda.OutOfMemoryError):
            return convolution(piece_bytes)
        piece_bytes //= 4
    return convolution(piece_bytes)


@functools.lru_cache(maxsize=256)
def _box_sizes(sizes: _Sizes, axes: _Axes, channels: int, other_channels: int, most_elements: int) -> _Sizes:
    def elements(counts: Sequence[int]) -> int:
        """Of the padded window, of what the filters meet in it, and of the product."""
        window = counts[0] * math.prod(len(axis.elements(range(n))) for axis, n in zip(axes, counts[1:], strict=True))
        met = math.prod(counts) * math.prod(axis.taps for axis in axes)
        return channels * (window + met) + math.prod(counts) * other_channels

    room = max(most_elements, 2 * elements([1] * len(sizes)))
    counts = [max(size, 1) for size in sizes]
    for axis in range(len(counts)):
        while counts[axis] > 1 and elements(counts) > room:
            counts[axis] = -(-counts[axis] // 2)
    return tuple(counts)


def _pieces(windowed: Array, positioned: Array, axes: _Axes, piece_bytes: int) -> Iterator[_Box]:
    """Boxes of the second's images and positions, which are evenly spaced in each image."""
    images, channels, *positions = positioned.shape
    sizes = (images, *positions)
    steps = _box_sizes(sizes, axes, windowed.shape[1], channels, piece_bytes // windowed.element_size())
    cuts = [
        [range(size)[at : at + step] for at in range(0, size, step)] for size, step in zip(sizes, steps, strict=True)
    ]
    return itertools.product(*cuts)


def _part(images: Array, box: _Box) -> Array:
    shape = images.shape
    for axis, kept in zip((0, *range(2, len(shape))), box, strict=True):
        if len(kept) != shape[axis]:
            images = images.narrow(axis, kept.start if kept else 0, len(kept))
    return images


class _Window(NamedTuple):
    """The elements that the filters at a box of positions meet, some of which may lie in the padding."""

    box: _Box
    axes: _Axes
    shape: _Sizes
    in_images: _Box  # those that do not
    in_window: _Box

    def padded(self, images: Array) -> Array:
        existing = _part(images, self.in_images)
        if existing.shape == self.shape:
            return existing
        padded = images.new_zeros(self.shape)
        _part(padded, self.in_window).copy_(existing)
        return padded

    def taps(self, padded: Array) -> _Walks:
        return [(axis.taps, axis.dilation * step) for axis, step in zip(self.axes, padded.stride()[2:], strict=True)]

    def positions(self, padded: Array) -> _Walks:
        along = zip(self.box[1:], self.axes, padded.stride()[2:], strict=True)
        return [(len(positions), axis.stride * step) for positions, axis, step in along]

    def by_taps(self, padded: Array) -> Array:
        """A view by image, channel, tap along each axis, and position along each axis."""
        return _view(padded, [*_walks(padded)[:2], *self.taps(padded), *self.positions(padded)])


@functools.lru_cache(maxsize=256)
def _window(shape: _Sizes, box: _Box, axes: _Axes) -> _Window:
    spans = [axis.elements(positions) for axis, positions in zip(axes, box[1:], strict=True)]
    inside = [range(max(span.start, 0), min(span.stop, size)) for span, size in zip(spans, shape[2:], strict=True)]
    offsets = [range(part.start - span.start, part.stop - span.start) for part, span in zip(inside, spans, strict=True)]
    images = len(box[0])
    return _Window(box, axes, (images, shape[1], *map(len, spans)), (box[0], *inside), (range(images), *offsets))


def _walks(tensor: Array) -> _Walks:
    return list(zip(tensor.shape, tensor.stride(), strict=True))


def _view(tensor: Array, walks: _Walks) -> Array:
    return tensor.as_strided(*zip(*walks, strict=True))


def _multiply(a: Array, b: Array, out: Array | None = None, addend: Array | None = None) -> Array:
    """Nothing watches a call that has come through the dispatcher."""
    return lower(a, b, out, None, None if addend is None else Keywords(addend=addend)).run(default_runtime()._handle)


def _filter_parts(weights: Array, channels: int, piece_bytes: int) -> list[slice]:
    """Of so many channels of the result, in each group. Weights that must be copied into a matrix go piece by piece."""
    step = channels if weights.is_contiguous() else max(channels * piece_bytes // weights.nbytes, 1)
    return [slice(at, at + step) for at in range(0, channels, step)]


def _shares_lines(result: Array, weights: Array, axis: Axis, groups: int, piece_bytes: int) -> bool:
    """Whether the filters at neighbouring lines meet the same elements, and a line is wide enough for a product."""
    images, _, _, *others = result.shape
    is_wide = images * math.prod(others) >= _LEAST_LINE
    return groups == axis.dilation == 1 and axis.stride < axis.taps and is_wide and weights.nbytes <= piece_bytes


def _convolve_by_lines(
    result: Array, images: Array, weights: Array, bias: Array | None, axes: _Axes, piece_bytes: int
) -> None:
    """Each line of the images is copied once, not once for each tap. The matrices of neighbouring lines overlap."""
    filters = weights.transpose(1, 2).flatten(1)
    for box in _pieces(images, result, axes, piece_bytes):
        window = _window(images.shape, box, axes)
        padded = window.padded(images)
        image, channel, line, *_ = _walks(padded)
        lines = _view(
            padded, [line, channel, *window.taps(padded)[1:], image, *window.positions(padded)[1:]]
        ).contiguous()
        width = len(box[0]) * math.prod(map(len, box[2:]))
        next_line = axes[0].stride * lines.numel() // line[0]
        columns = _view(lines, [(len(box[1]), next_line), (filters.shape[1], width), (width, 1)])
        out = _part(result, box).transpose(0, 2)
        out.copy_(_multiply(filters, columns, addend=None if bias is None else bias[:, None]).view(out.shape))


def convolve(
    result: Array, images: Array, weights: Array, bias: Array | None, axes: _Axes, groups: int, piece_bytes: int
) -> None:
    if _shares_lines(result, weights, axes[0], groups, piece_bytes):
        _convolve_by_lines(result, images, weights, bias, axes, piece_bytes)
        return
    filters = weights.unflatten(0, (groups, -1))
    for box in _pieces(images, result, axes, piece_bytes):
        window = _window(images.shape, box, axes)
        columns = window.by_taps(window.padded(images)).reshape(len(box[0]), groups, math.prod(weights.shape[1:]), -1)
        out = _part(result, box).view(len(box[0]), *filters.shape[:2], -1)
        for part in _filter_parts(weights, filters.shape[1], piece_bytes):
            addend = None if bias is None else bias.reshape(groups, -1, 1)[:, part]
            _multiply(filters[:, part].flatten(2), columns, out[:, :, part], addend)


def convolve_transposed(
    result: Array, images: Array, weights: Array, bias: Array | None, axes: _Axes, groups: int, piece_bytes: int
) -> None:
    """Each position adds its products to the elements that its filter would have met."""
    result.zero_()
    if bias is not None:
        result += bias.reshape(-1, *[1] * len(axes))
    filters = weights.unflatten(0, (groups, -1))
    for box in _pieces(result, images, axes, piece_bytes):
        window = _window(result.shape, box, axes)
        padded = result.new_zeros(window.shape)
        columns = _part(images, box).reshape(len(box[0]), groups, filters.shape[1], -1)
        for part in _filter_parts(weights, filters.shape[2], piece_bytes):
            targets = window.by_taps(padded).unflatten(1, (groups, -1))[:, :, part]
            products = _multiply(filters[:, :, part].flatten(2).mT, columns).view(targets.shape)
            for tap in itertools.product(*(range(axis.taps) for axis in axes)):
                place = (*[slice(None)] * 3, *tap)
                targets[place].add_(products[place])
        _part(result, window.in_images).add_(_part(padded, window.in_window))
