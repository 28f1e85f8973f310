"""NumPy's rules for matmul: from the caller's arguments to calls of the C interface."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._layout import Layout, Shape, layout_of, strided_batches
from ._places import Array, place_of
from ._prepared import Prepared
from ._values import UINT64_MAX, dtype_code, factor, integer, position, text


class Keywords(NamedTuple):
    """The keyword arguments of `matmul`, as they were given."""

    out: Array | None = None
    dtype: DTypeLike | None = None
    alpha: float = 1
    beta: float = 0
    addend: Array | None = None
    modulus: int | None = None
    a_bits: int | None = None
    b_bits: int | None = None
    c_bits: int | None = None
    precision: str = "full"
    variant: str | None = None
    workspace: Array | None = None


def _broadcasts_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(extent in (1, wanted) for extent, wanted in pairs)


def _result_shape(a: Shape, b: Shape, out: Array | None) -> Shape:
    if not a or not b or a[-1] != b[-2 if len(b) > 1 else 0]:
        raise ValueError(f"a with the shape {a} cannot be multiplied by b with the shape {b}")
    core = a[-2:-1] + (b[-1:] if len(b) > 1 else ())
    batch = a[:-2]
    if batch != b[:-2]:
        try:
            batch = np.broadcast_shapes(batch, b[:-2])
        except ValueError:
            raise ValueError(f"the batch dimensions of a, {a}, and of b, {b}, do not broadcast") from None
    if out is None or out.shape == batch + core:
        return batch + core
    cut = out.ndim - len(core)
    if cut < 0 or out.shape[cut:] != core or not _broadcasts_to(batch, out.shape[:cut]):
        raise ValueError(f"out has the shape {out.shape}, but the result has {batch + core}")
    return tuple(out.shape)


def _result_type(a: np.dtype[Any], b: np.dtype[Any], out: Array | None, asked: DTypeLike | None) -> np.dtype[Any]:
    if asked is not None:
        dtype = np.dtype(asked)
        dtype_code("the result", dtype)
        if out is not None and out.dtype != dtype:
            raise TypeError(f"dtype is {dtype}, but out has the type {out.dtype}")
        return dtype
    dtype = np.promote_types(a, b) if out is None else out.dtype
    if out is None and dtype.kind == "f" and "f" not in (a.kind, b.kind):
        raise TypeError(f"no integer type holds both {a} and {b}; give the result's type as dtype")
    return dtype


def _bits(name: str, bits: int | None) -> int:
    return 0 if bits is None else integer(name, bits, 1, 64)


class Call:
    """One matmul. Within `place.current()`, `lower` fills in the fields that are declared here."""

    result: Array  # what the operands write: `out` itself, or a new array
    operands: list[_native.Operands]
    options: _native.Options

    def __init__(self, a: Array | Prepared, b: Array | Prepared, keywords: Keywords) -> None:
        self._given = a, b
        self._a, self._b = (x.array if isinstance(x, Prepared) else x for x in self._given)
        self._keywords = keywords
        self._copies: list[Array] = []
        self.place = place_of("a", self._a)
        others = {"out": keywords.out, "addend": keywords.addend, "workspace": keywords.workspace}
        for name, array in [("b", self._b), *(item for item in others.items() if item[1] is not None)]:
            place = place_of(name, array)
            if place != self.place:
                raise ValueError(f"{name} is {place}, but a is {self.place}")

    def lower(self) -> None:
        out, addend = self._keywords.out, self._keywords.addend
        self.options = self._options()
        a, b = self._input("a", self._a), self._input("b", self._b)
        shape = _result_shape(a.shape, b.shape, out)
        dtype = _result_type(self._a.dtype, self._b.dtype, out, self._keywords.dtype)
        if out is not None:
            c = self._output("out", out)
            if c.is_aligned() and len(operands := self._operands(a, b, c, self._addend(addend, shape, dtype))) == 1:
                self.result, self.operands = out, operands
                return
            # Of several calls, one could overwrite what the next reads, or fail with the output half written.
            if c.may_overlap_itself():
                raise ValueError(f"out overlaps itself: its shape is {out.shape}, and its strides are {out.strides}")
            addend = out if addend is None and self._keywords.beta != 0 else addend
        elif addend is None and self._keywords.beta != 0:
            raise ValueError(f"beta is {self._keywords.beta}, but there is neither out nor addend")
        self.result = self.place.empty(shape, dtype)
        c = layout_of("the result", self.result, self.place)
        self.operands = self._operands(a, b, c, self._addend(addend, shape, dtype))

    def _input(self, name: str, array: Array) -> Layout:
        layout = layout_of(name, array, self.place)
        if layout.is_aligned():
            return layout
        self._copies.append(array.copy())
        return layout_of(name, self._copies[-1], self.place)

    def _output(self, name: str, array: Array) -> Layout:
        if not self.place.is_writable(array):
            raise ValueError(f"{name} is read-only")
        return layout_of(name, array, self.place)

    def _addend(self, addend: Array | None, shape: Shape, dtype: np.dtype[Any]) -> Layout | None:
        if addend is None:
            return None
        if addend.dtype != dtype:
            raise TypeError(f"addend has the type {addend.dtype}, but the result has {dtype}")
        if not _broadcasts_to(addend.shape, shape):
            raise ValueError(f"addend has the shape {addend.shape}, which does not broadcast to the result's {shape}")
        return self._input("addend", addend).broadcast_to(shape)

    def _operands(self, a: Layout, b: Layout, c: Layout, addend: Layout | None) -> list[_native.Operands]:
        outputs = [c] if addend is None else [c, addend]
        if len(b.shape) == 1:
            b, outputs = b.with_axis(1), [x.with_axis(len(x.shape)) for x in outputs]
        if len(a.shape) == 1:
            a, outputs = a.with_axis(0), [x.with_axis(len(x.shape) - 1) for x in outputs]
        return [
            (self._operand(0, matrices[-2]), self._operand(1, matrices[-1]), matrices[0], addend and matrices[1])
            for matrices in strided_batches([*outputs, a, b])
        ]

    def _operand(self, side: int, matrix: _native.Matrix) -> _native.Operand:
        given = self._given[side]
        return given._operand(matrix) if isinstance(given, Prepared) else matrix

    def _workspace(self) -> tuple[int, int]:
        workspace = self._keywords.workspace
        if workspace is None:
            return 0, 0
        if not workspace.flags.c_contiguous:
            raise ValueError(f"workspace must be contiguous, but its strides are {workspace.strides}")
        return self._output("workspace", workspace).address, workspace.nbytes

    def _options(self) -> _native.Options:
        given = self._keywords
        return (
            factor("alpha", given.alpha),
            factor("beta", given.beta),
            0 if given.modulus is None else integer("modulus", given.modulus, 0, UINT64_MAX),
            _bits("a_bits", given.a_bits),
            _bits("b_bits", given.b_bits),
            _bits("c_bits", given.c_bits),
            position("precision", given.precision, ("full", "tf32", "emulated")),
            self.place.stream(),
            text("variant", given.variant),
            *self._workspace(),
        )
