"""The places, types and numbers of a matmul. Its shapes and strides are the extension's business."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from . import _moduli, _native
from ._libraries import check_place, place_of
from ._moduli import Modulus
from ._place import Array, DType, Place
from ._prepared import Prepared
from ._values import (
    TYPE_CODES,
    TYPE_NAMES,
    Bits,
    Device,
    device_number,
    factor,
    integer,
    position,
    promised_bits,
    text,
)


class Keywords(NamedTuple):
    """Those of `matmul` that most calls leave alone."""

    alpha: float = 1
    beta: float | None = None
    addend: Array | None = None
    modulus: Modulus = None
    a_bits: Bits = None
    b_bits: Bits = None
    c_bits: int | None = None
    precision: str = "full"
    variant: str | None = None
    workspace: Array | None = None
    device: Device | None = None
    wide: bool = False
    high: Array | None = None  # of a wide product whose `out` is given

    def checked_beta(self, has_out: bool) -> float:
        beta = int(self.addend is not None) if self.beta is None else factor("beta", self.beta)
        if beta != 0 and self.addend is None and not has_out:
            raise ValueError(f"beta is {self.beta}, but there is neither out nor addend")
        return beta


@functools.cache
def _promoted(a_code: int, b_code: int) -> int:
    a, b = TYPE_NAMES[a_code], TYPE_NAMES[b_code]
    if "float" in a or "float" in b:
        return max({a_code, b_code} - {TYPE_CODES["bool"]})  # the library refuses whatever it cannot mix
    common = np.promote_types(a, b)
    if common.kind == "f":
        raise TypeError(f"no integer type holds both {a} and {b}; give the result's type as dtype")
    return TYPE_CODES[common.name]


def result_type(place: Place, codes: Iterable[int], of_out: DType | None, asked: DType | None) -> int:
    if of_out is None:
        return functools.reduce(_promoted, codes) if asked is None else place.type_code("the result", asked)
    code = place.type_code("out", of_out)
    if asked is not None and place.type_code("the result", asked) != code:
        raise TypeError(f"dtype is {asked}, but out has the type {of_out}")
    return code


def _check_addend(place: Place, addend: Array, result_code: int) -> None:
    check_place("addend", addend, "a", place)
    if place.type_code("addend", addend.dtype) != result_code:
        raise TypeError(f"addend has the type {addend.dtype}, but the result has {TYPE_NAMES[result_code]}")


def _memory(place: Place, workspace: Array) -> tuple[int, int]:
    check_place("workspace", workspace, "a", place)
    place.begin_write("workspace", workspace)
    layout = place.layout("workspace", workspace)
    if not layout.is_dense(False):
        raise ValueError(f"workspace must be contiguous, but its strides are {tuple(layout.strides)}")
    return layout.address, layout.size() * layout.item_bytes


def _options(place: Place, given: Keywords, result_code: int, has_out: bool) -> _native.MatmulOptions:
    options = _native.MatmulOptions()
    options.alpha = factor("alpha", given.alpha)
    options.beta = given.checked_beta(has_out)
    options.modulus, options.moduli = _moduli.checked(given.modulus, result_code)
    if given.wide:
        options.wide, options.high = True, given.high
    options.a_bits, options.b_bits = promised_bits("a_bits", given.a_bits), promised_bits("b_bits", given.b_bits)
    if given.c_bits is not None:
        options.c_bits = integer("c_bits", given.c_bits, 1, 64)
    options.precision = position("precision", given.precision, ("full", "tf32", "emulated"))
    options.variant = text("variant", given.variant)
    if given.workspace is not None:
        options.workspace, options.workspace_bytes = _memory(place, given.workspace)
    if given.device is not None:
        options.device = device_number(given.device)
    return options


def lower(
    a: Array | Prepared,
    b: Array | Prepared,
    out: Array | None,
    dtype: DType | None,
    keywords: Keywords | None,
    writes: bool = False,
) -> _native.Matmul:
    """The caller keeps the arguments alive for as long as it uses the result."""
    a_handle = b_handle = options = addend = None
    if type(a) is Prepared:
        a, a_handle = a.array, a._current_handle()
    if type(b) is Prepared:
        b, b_handle = b.array, b._current_handle()
    place = place_of("a", a)
    if place_of("b", b) is not place:
        check_place("b", b, "a", place)
    if out is not None:
        check_place("out", out, "a", place)
        if writes:
            place.begin_write("out", out)
    left, right = place.layout("a", a), place.layout("b", b)
    code = result_type(place, (left.dtype, right.dtype), None if out is None else out.dtype, dtype)

    if keywords is not None:
        options = _options(place, keywords, code, out is not None)
        if keywords.high is not None:
            check_place("high", keywords.high, "a", place)
            high = place.layout("high", keywords.high)
            if "int" not in TYPE_NAMES[high.dtype] or high.item_bytes != place.layout("low", out).item_bytes:
                raise TypeError(f"high has the type {keywords.high.dtype}, but low has {TYPE_NAMES[code]}")
            place.begin_write("high", keywords.high)
        if (addend := keywords.addend) is not None:
            addend = np.asarray(addend) if isinstance(addend, np.generic) else addend
            _check_addend(place, addend, code)
    return _native.Matmul(place, (a, left, a_handle), (b, right, b_handle), out, addend, code, place.stream(), options)
