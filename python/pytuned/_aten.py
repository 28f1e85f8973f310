"""PyTorch's own operators on integer tensors. Each gives None for arguments that it leaves to PyTorch.

The other products, such as `@`, `einsum`, `linear` and `conv2d`, are composed of these by PyTorch itself.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._convolution import Axis, convolve, convolve_transposed, within_memory
from ._matmul import Keywords, lower
from ._operators import plain
from ._place import Array
from ._runtime import default_runtime
from ._short_path import short_product

Kernel = Callable[..., Array | None]

# PyTorch cannot add the wider unsigned types, and wrapping arithmetic is the same with a sign.
SIGNED = {
    getattr(torch, f"{sign}int{bits}"): getattr(torch, f"int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def _are_alike(first: Array, *others: Array | None) -> bool:
    return all(each is None or (each.dtype == first.dtype and each.device == first.device) for each in others)


def _broadcasts_to(shape: Sequence[int], target: Sequence[int]) -> bool:
    return len(shape) <= len(target) and all(n in (1, m) for n, m in zip(shape[::-1], target[::-1], strict=False))


def _product(
    ranks: tuple[int, int], addend: Array | None, a: Array, b: Array, *, out: Array | None = None, **factors: Any
) -> Array | None:
    if (a.ndim, b.ndim) != ranks:
        return None
    handle = default_runtime()._handle
    if addend is out is None and (result := short_product(handle, a, b)) is not None:
        return result
    if not _are_alike(a, b, addend, out) or any(value.imag for value in factors.values()):
        return None
    shape = (*a.shape[:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
    if a.shape[:-2] != b.shape[:-2] or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        return None
    if addend is not None and not _broadcasts_to(addend.shape, shape):
        return None
    if out is not None and out.shape != shape:
        if out is addend:
            return None
        out.resize_(shape)
    whole: dict[str, Any] = {name: int(value.real) for name, value in factors.items()}  # PyTorch drops the fraction
    keywords = None if addend is None else Keywords(addend=plain(addend), **whole)
    result = lower(plain(a), plain(b), plain(out), None, keywords).run(handle)
    return result if out is None else out


def _in_place(ranks: tuple[int, int], addend: Array, a: Array, b: Array, **factors: Any) -> Array | None:
    return _product(ranks, addend, a, b, out=addend, **factors)


def _empty_result(shape: Sequence[int], images: Array, weights: Array, backend: Any) -> Array:
    """In the memory order that PyTorch would choose, on which compiled code relies."""
    if images.ndim == 3:  # as a contiguous image of one row
        row = (*shape[:2], 1, shape[2])
        return _empty_result(row, images.new_empty((1, 1, 1, 1)), weights.unsqueeze(2), backend).squeeze(2)
    order = torch._C._conv_determine_backend_memory_format(images, weights, backend)
    return torch.empty(shape, dtype=images.dtype, device=images.device, memory_format=order)


def _with_sign(tensor: Array | None) -> Array:
    tensor = plain(tensor)
    return tensor if tensor is None or tensor.dtype.is_signed else tensor.view(SIGNED[tensor.dtype])


def _convolution(
    images: Array,
    weights: Array,
    bias: Array | None,
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
    *cudnn_flags: bool,
) -> Array | None:
    rank = weights.ndim - 2
    lists = [each * rank if len(each) == 1 else each for each in (stride, padding, dilation, output_padding)]
    if rank < 1 or images.ndim != weights.ndim or any(len(each) != rank for each in lists):
        return None
    stride, padding, dilation, output_padding = lists
    if min(groups, *stride, *dilation, *images.shape[1:], *weights.shape) < 1 or not _are_alike(images, weights, bias):
        return None
    # This also checks the arguments, and raises PyTorch's own errors.
    backend = torch._C._select_conv_backend(images, weights, bias, *lists[:3], transposed, output_padding, groups)
    axes = tuple(map(Axis, weights.shape[2:], stride, padding, dilation))
    if transposed:
        if any(more >= max(axis.stride, axis.dilation) for axis, more in zip(axes, output_padding, strict=True)):
            return None
        channels, sizes = weights.shape[1] * groups, list(map(Axis.size_for, axes, images.shape[2:], output_padding))
    else:
        channels, sizes = weights.shape[0], list(map(Axis.positions_in, axes, images.shape[2:]))
    if min(sizes) < 1:
        return None

    result = _empty_result((images.shape[0], channels, *sizes), plain(images), plain(weights), backend)
    tensors = (result, images, weights, bias)
    out, x, w, b = map(_with_sign, tensors)
    within_memory(functools.partial(convolve_transposed if transposed else convolve, out, x, w, b, axes, groups))
    return result


KERNELS: dict[str, Kernel] = {"_convolution": _convolution}  # behind `convolution`, and what jit.trace records
for _name, _ranks in [("mm", (2, 2)), ("bmm", (3, 3))]:
    KERNELS[_name] = KERNELS[f"{_name}.out"] = functools.partial(_product, _ranks, None)
for _name, _ranks in [("addmm", (2, 2)), ("baddbmm", (3, 3)), ("addmv", (2, 1))]:
    KERNELS[_name] = KERNELS[f"{_name}.out"] = functools.partial(_product, _ranks)
    KERNELS[f"{_name}_"] = functools.partial(_in_place, _ranks)
KERNELS["dot"] = KERNELS["vdot"] = functools.partial(_product, (1, 1), None)
