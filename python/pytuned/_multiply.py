"""Element-wise products of arrays with one shape and one type."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import _native
from ._choice import Choice, choice_of
from ._layout import layout_of
from ._places import Array, Place, place_of
from ._values import UINT64_MAX, dtype_code, integer, text

Outputs = dict[str, Array | None]  # by name; None asks for a new array


def _checked_place(x: Array, y: Array, outputs: Outputs) -> Place:
    place = place_of("x", x)
    given = {name: array for name, array in outputs.items() if array is not None}
    for name, array in {"y": y, **given}.items():
        if (other := place_of(name, array)) != place:
            raise ValueError(f"{name} is {other}, but x is {place}")
        if array.dtype != x.dtype:
            raise TypeError(f"{name} has the type {array.dtype}, but x has {x.dtype}")
        if array.shape != x.shape:
            raise ValueError(f"{name} has the shape {array.shape}, but x has {x.shape}")
        if name in outputs and not place.is_writable(array):
            raise ValueError(f"{name} is read-only")
        if name in outputs and not array.flags.c_contiguous and layout_of(name, array, place).may_overlap_itself():
            raise ValueError(f"{name} overlaps itself: its shape is {array.shape}, and its strides are {array.strides}")
    return place


def _call(
    function: Callable[[_native.Arrays, _native.MultiplyOptions], Any],
    place: Place,
    inputs: list[Array],
    outputs: list[Array | None],
    modulus: int | None,
    variant: str | None,
) -> tuple[Any, list[Array]]:
    """The function's answer, and the arrays that it had as outputs: those given, or new ones in place of any that are
    not dense. Inputs that are not dense are copied."""
    x = inputs[0]
    dtype = dtype_code("x", x.dtype)
    number = 0 if modulus is None else integer("modulus", modulus, 0, UINT64_MAX)
    by_columns = not x.flags.c_contiguous and all(a is None or a.flags.f_contiguous for a in (*inputs, *outputs))

    def is_dense(array: Array) -> bool:
        return bool(by_columns or array.flags.c_contiguous) and place.address(array) % array.itemsize == 0

    def empty() -> Array:
        return place.empty(x.shape[::-1], x.dtype).T if by_columns else place.empty(x.shape, x.dtype)

    sources = [a if is_dense(a) else a.copy("F" if by_columns else "C") for a in inputs]
    results = [a if a is not None and is_dense(a) else empty() for a in outputs]
    arrays = dtype, x.size, place.address(sources[0]), place.address(sources[1]), list(map(place.address, results))
    return function(arrays, (number, place.stream(), text("variant", variant))), results


def _multiply(x: Array, y: Array, outputs: Outputs, modulus: int | None, variant: str | None) -> list[Array]:
    place = _checked_place(x, y, outputs)
    given = list(outputs.values())
    with place.current():
        _, results = _call(_native.multiply, place, [x, y], given, modulus, variant)
        for out, result in zip(given, results, strict=True):
            if out is not None and out is not result:
                out[...] = result
    return [out if out is not None else new if new.ndim else new[()] for out, new in zip(given, results, strict=True)]


def _explain(x: Array, y: Array, outputs: Outputs, modulus: int | None, variant: str | None) -> Choice:
    place = _checked_place(x, y, outputs)
    with place.current():
        return choice_of(*_call(_native.explain_multiply, place, [x, y], list(outputs.values()), modulus, variant)[0])


def _halves(out: tuple[Array, Array] | None) -> Outputs:
    if out is None:
        return {"low": None, "high": None}
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"out must be a tuple of two arrays, low and high, not a {type(out).__name__}")
    for name, array in zip(("low", "high"), out, strict=True):
        # Halves that went through new arrays would escape the check of their overlap.
        if place_of(name, array).address(array) % array.itemsize != 0 or not array.flags.c_contiguous:
            raise ValueError(f"{name} must be aligned and C-contiguous; its strides are {array.strides}")
    return {"low": out[0], "high": out[1]}


def multiply(
    x: Array, y: Array, *, out: Array | None = None, modulus: int | None = None, variant: str | None = None
) -> Array:
    """x * y, for arrays of one shape and type. On a GPU it is queued on the current stream.

    An integer result is the true one, wrapped into the type, or its remainder by `modulus`. `out` may be x or y.
    """
    return _multiply(x, y, {"out": out}, modulus, variant)[0]


def multiply_wide(
    x: Array, y: Array, *, out: tuple[Array, Array] | None = None, variant: str | None = None
) -> tuple[Array, Array]:
    """The low and high halves of the full products of integers, both in the type of x and y.

    `out` is a pair of contiguous arrays for them, which may be x and y.
    """
    low, high = _multiply(x, y, _halves(out), None, variant)
    return low, high


def explain_multiply(
    x: Array, y: Array, *, out: Array | None = None, modulus: int | None = None, variant: str | None = None
) -> Choice:
    """What that call of `multiply` would run without tuning."""
    return _explain(x, y, {"out": out}, modulus, variant)


def explain_multiply_wide(
    x: Array, y: Array, *, out: tuple[Array, Array] | None = None, variant: str | None = None
) -> Choice:
    """What that call of `multiply_wide` would run without tuning."""
    return _explain(x, y, _halves(out), None, variant)
