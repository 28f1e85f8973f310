"""Our products as operators of PyTorch, `torch.ops.pytuned`, for the calls that `is_watched` finds.

They are functional. A call with `out` is recorded as the operator and a copy, which a compiler may remove.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._libraries import torch_on
from ._matmul import Keywords, lower, result_type
from ._moduli import Modulus, are_several
from ._multiply import NUMBERS, Multiply, Options, Term, halves, number_for, types_of
from ._place import Array, DType
from ._runtime import Runtime, default_runtime
from ._tracing import refuse_derivatives, require_torch
from ._values import (
    AUTO_BITS,
    CPU,
    INT64_MAX,
    TYPE_CODES,
    TYPE_NAMES,
    UINT64_MAX,
    Bits,
    device_number,
    factor,
    integer,
    modulus_for,
    promised_bits,
)

require_torch((2, 5), "Tracing, compiling or transforming a call of pytuned")

_Dims = Sequence[int | None]  # where each argument has the axis of a vmap


def plain(tensor: Array) -> Array:
    """A kernel gets the object that its caller had, whose class may have hooks that have had their turn."""
    return tensor if tensor is None or type(tensor) is torch.Tensor else tensor.as_subclass(torch.Tensor)


def _signed(modulus: int | None) -> int | None:
    """The integers of a schema have 64 bits and a sign."""
    return modulus - 2**64 if modulus is not None and modulus > INT64_MAX else modulus


def _unsigned(modulus: int | None) -> int | None:
    return None if modulus is None else modulus % 2**64


def _bits(number: int | None) -> Bits:
    return "auto" if number == AUTO_BITS else number or None


def _signed_factor(value: float, modulus: int | None, dtype: DType) -> float:
    """One that fits a schema, and gives the same result."""
    if isinstance(value, float) or value <= INT64_MAX:
        return value
    if dtype.is_floating_point:
        return float(value)
    ring = modulus or 2**64
    return value % ring if value % ring <= INT64_MAX else value % ring - ring


def _keywords(a_bits: int | None, b_bits: int | None, variant: str | None, device: int | None) -> Keywords:
    return Keywords(
        a_bits=_bits(a_bits), b_bits=_bits(b_bits), variant=variant, device="cpu" if device == CPU else device
    )


def _shared_arguments(given: Keywords) -> tuple[int, int, str | None, int | None]:
    """Those that `_keywords` takes."""
    device = None if given.device is None else device_number(given.device)
    return promised_bits("a_bits", given.a_bits), promised_bits("b_bits", given.b_bits), given.variant, device


def _matmul(a: Array, b: Array, addend: Array | None, moduli: Array | None, dtype: DType, *options: Any) -> Array:
    alpha, beta, modulus, c_bits, precision, *shared = options
    modulus = _unsigned(modulus) if moduli is None else plain(moduli)
    keywords = _keywords(*shared)._replace(
        alpha=alpha, beta=beta, addend=plain(addend), modulus=modulus, c_bits=c_bits, precision=precision
    )
    return lower(plain(a), plain(b), None, dtype, keywords).run(default_runtime()._handle)


def _matmul_wide(a: Array, b: Array, dtype: DType, *shared: Any) -> tuple[Array, Array]:
    low, high = lower(plain(a), plain(b), None, dtype, _keywords(*shared)._replace(wide=True)).run(
        default_runtime()._handle
    )
    return low, high


def _shape_of_one_product(a: Array, b: Array) -> tuple[int, ...]:
    return (*a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))


def _fake_matmul(a: Array, b: Array, addend: Array | None, moduli: Array | None, dtype: DType, *options: Any) -> Array:
    torch._check_value(a.ndim > 0 and b.ndim > 0, lambda: "a and b need at least one dimension")
    torch._check_value(
        a.shape[-1] == b.shape[-min(b.ndim, 2)], lambda: f"the shapes {a.shape} and {b.shape} do not multiply"
    )
    batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    return a.new_empty((*batch, *_shape_of_one_product(a, b)), dtype=dtype)


def _fake_matmul_wide(a: Array, b: Array, dtype: DType, *shared: Any) -> tuple[Array, Array]:
    return _fake_matmul(a, b, None, None, dtype), _fake_matmul(a, b, None, None, dtype)


def _in_front(tensor: Array, dim: int | None) -> Array:
    return tensor.unsqueeze(0) if dim is None else tensor.movedim(dim, 0)


def _with_rank(tensor: Array, rank: int) -> Array:
    return tensor[(slice(None), *[None] * (rank - tensor.ndim))]


def _as_batches(info: Any, dims: _Dims, a: Array, b: Array, *over_c: Array | None) -> tuple[list[Array], list[int]]:
    """Vectors become matrices, so that the axis of the vmap can be one more batch axis. Also gives the added axes."""
    a, b = _in_front(a, dims[0]), _in_front(b, dims[1])
    missing = [axis for axis, operand in ((-1, b), (-2, a)) if operand.ndim == 2]
    a, b = _with_rank(a, 3) if a.ndim == 2 else a, b.unsqueeze(-1) if b.ndim == 2 else b
    rank = max(a.ndim, b.ndim)
    tensors = [_with_rank(a.expand(info.batch_size, *a.shape[1:]), rank), _with_rank(b, rank)]
    for tensor, dim in zip(over_c, dims[2:], strict=False):
        if tensor is None or tensor.ndim == 0:
            tensors.append(tensor)
            continue
        tensors.append(_with_rank(_in_front(tensor, dim), rank - len(missing)))
        for axis in missing:
            tensors[-1] = tensors[-1].unsqueeze(axis)
    return tensors, missing


def _batched_matmul(operator: Any, info: Any, dims: _Dims, *arguments: Any) -> tuple[Array, int]:
    tensors, missing = _as_batches(info, dims, *arguments[:4])
    return operator(*tensors, *arguments[4:]).squeeze(missing), 0


def _batched_matmul_wide(
    operator: Any, info: Any, dims: _Dims, a: Array, b: Array, *options: Any
) -> tuple[tuple[Array, ...], int]:
    tensors, missing = _as_batches(info, dims, a, b)
    return tuple(half.squeeze(missing) for half in operator(*tensors, *options)), 0


def _fake_multiply(
    x: Array, y: Array, addend: Array | None, moduli: Array | None, dtype: DType, *options: Any
) -> Array:
    shapes = [each.shape for each in (x, y, addend, moduli) if each is not None]
    return x.new_empty(torch.broadcast_shapes(*shapes), dtype=dtype)


def _fake_multiply_wide(x: Array, y: Array, dtype: DType, variant: str | None) -> tuple[Array, Array]:
    return _fake_multiply(x, y, None, None, dtype), _fake_multiply(x, y, None, None, dtype)


def _multiply(
    x: Array,
    y: Array,
    addend: Array | None,
    moduli: Array | None,
    dtype: DType,
    modulus: int | None,
    variant: str | None,
) -> Array:
    x, y, addend, moduli = map(plain, (x, y, addend, moduli))
    options = Options(None, addend, _unsigned(modulus) if moduli is None else moduli, variant)
    out = _fake_multiply(x, y, addend, moduli, dtype)
    return Multiply(x, y, {"out": out}, options).run(default_runtime()._handle)[0]


def _multiply_wide(x: Array, y: Array, dtype: DType, variant: str | None) -> tuple[Array, ...]:
    x, y = plain(x), plain(y)
    outputs = halves(_fake_multiply_wide(x, y, dtype, None))
    return tuple(Multiply(x, y, outputs, Options(variant=variant)).run(default_runtime()._handle))


def _batched_element_wise(operator: Any, info: Any, dims: _Dims, *arguments: Any) -> tuple[Any, int]:
    given = [
        _in_front(each, dim) if isinstance(each, torch.Tensor) else each
        for each, dim in zip(arguments, dims, strict=False)
    ]
    rank = max(each.ndim for each in given if isinstance(each, torch.Tensor))
    return operator(*(_with_rank(each, rank) if isinstance(each, torch.Tensor) else each for each in given)), 0


def _define(
    name: str,
    schema: str,
    kernel: Callable[..., Any],
    fake: Callable[..., Any],
    batched: Callable[..., Any],
    **options: Any,
) -> Any:
    operator = torch.library.custom_op(f"pytuned::{name}", kernel, mutates_args=(), schema=schema, **options)
    operator.register_fake(fake)
    operator.register_vmap(functools.partial(batched, operator))
    return operator


def _define_modular(name: str, *parts: Any) -> tuple[Any, Any]:
    """Without several moduli, and with. Those lie on the host, where the replay of a CUDA graph would not read them.

    A PyTorch without the tag leaves every program that has a tensor on the host out of its graphs.
    """
    options: dict[str, Any] = {"tags": (torch.Tag.cudagraph_unsafe,)} if hasattr(torch.Tag, "cudagraph_unsafe") else {}
    return _define(name, *parts), _define(f"{name}_with_moduli", *parts, **options)


_SHARED = "int a_bits, int b_bits, str? variant, int? device"
_MATMUL, _MATMUL_WITH_MODULI = _define_modular(
    "matmul",
    "(Tensor a, Tensor b, Tensor? addend, Tensor? moduli, ScalarType dtype, Scalar alpha, Scalar beta, int? modulus, "
    f"int? c_bits, str precision, {_SHARED}) -> Tensor",
    _matmul,
    _fake_matmul,
    _batched_matmul,
)
_MATMUL_WIDE = _define(
    "matmul_wide",
    f"(Tensor a, Tensor b, ScalarType dtype, {_SHARED}) -> (Tensor, Tensor)",
    _matmul_wide,
    _fake_matmul_wide,
    _batched_matmul_wide,
)
_MULTIPLY, _MULTIPLY_WITH_MODULI = _define_modular(
    "multiply",
    "(Tensor x, Tensor y, Tensor? addend, Tensor? moduli, ScalarType dtype, int? modulus, str? variant) -> Tensor",
    _multiply,
    _fake_multiply,
    _batched_element_wise,
)
_MULTIPLY_WIDE = _define(
    "multiply_wide",
    "(Tensor x, Tensor y, ScalarType dtype, str? variant) -> (Tensor, Tensor)",
    _multiply_wide,
    _fake_multiply_wide,
    _batched_element_wise,
)


def _check(runtime: Runtime, **tensors: Array | None) -> None:
    if runtime is not default_runtime():
        raise TypeError("a traced or transformed call runs on the default runtime; use the functions of pytuned")
    for name, tensor in tensors.items():
        if tensor is not None:
            if not isinstance(tensor, torch.Tensor):
                raise ValueError(f"{name} must be a tensor as the first operand is, not {type(tensor).__name__}")
            refuse_derivatives(torch, name, tensor)


def _with_type(integers: Array, dtype: DType) -> Array:
    """Of the same width. Inductor cannot build a constant of uint64, and jit.trace cannot record such a view."""
    return integers.to(dtype) if torch.jit.is_tracing() else integers.view(dtype)


def _deliver(result: Array, out: Array | None) -> Array:
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"out has the type {out.dtype}, but the result has {result.dtype}")
    return out.copy_(result)


def _deliver_halves(low: Array, high: Array, low_out: Array | None, high_out: Array | None) -> tuple[Array, Array]:
    """The outputs may differ in sign. Neither is written unless both can be."""
    if low_out is None or high_out is None:
        return low, high
    for name, out in (("low", low_out), ("high", high_out)):
        if out.is_floating_point() or out.dtype == torch.bool or out.element_size() != low.element_size():
            raise TypeError(f"{name} has the type {out.dtype}, but the halves have {low.dtype}")
        if out.shape != low.shape:
            raise ValueError(f"{name} has the shape {tuple(out.shape)}, but the halves have {tuple(low.shape)}")
    return low_out.copy_(_with_type(low, low_out.dtype)), high_out.copy_(_with_type(high, high_out.dtype))


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _result_type(out: DType | None, asked: DType | None, *inputs: DType) -> DType:
    place = torch_on(torch.device("cpu"))
    code = result_type(place, [place.type_code("an operand", dtype) for dtype in inputs], out, asked)
    return getattr(torch, TYPE_NAMES[code])


def _spread_over(out: Array | None, a: Array, b: Array) -> tuple[Array, Array]:
    """One of them gets the batch axes of `out`, over which a product is repeated."""
    if out is None:
        return a, b
    core = _shape_of_one_product(a, b)
    batch = out.shape[: out.ndim - len(core)]
    if tuple(out.shape[len(batch) :]) != core:
        raise ValueError(f"out has the shape {tuple(out.shape)}, but each product has {core}")
    if a.ndim == 1 and b.ndim > 1:
        return a, b.expand((*batch, *b.shape[-2:]))
    return a.expand((*batch, *a.shape[-2:])), b


def matmul(runtime: Runtime, a: Array, b: Array, out: Array | None, dtype: DType | None, given: Keywords) -> Array:
    _check(runtime, a=a, b=b, out=out, addend=given.addend)
    dtype = _result_type(None if out is None else out.dtype, dtype, a.dtype, b.dtype)
    beta = given.checked_beta(out is not None)
    addend = out if given.addend is None and beta != 0 else given.addend
    moduli, modulus = _modulus_arguments(given.modulus, dtype)
    alpha = factor("alpha", given.alpha)
    if moduli is not None and max(alpha, beta) > INT64_MAX:
        raise ValueError("in a traced call with several moduli or a tensor as one, alpha and beta must be below 2**63")
    alpha, beta = (_signed_factor(value, _unsigned(modulus), dtype) for value in (alpha, beta))
    numbers = (alpha, beta, modulus, given.c_bits, given.precision)
    operator = _MATMUL if moduli is None else _MATMUL_WITH_MODULI
    return _deliver(operator(*_spread_over(out, a, b), addend, moduli, dtype, *numbers, *_shared_arguments(given)), out)


def matmul_wide(
    runtime: Runtime, a: Array, b: Array, low_out: Array | None, dtype: DType | None, given: Keywords
) -> tuple[Array, Array]:
    _check(runtime, a=a, b=b, low=low_out, high=given.high)
    dtype = _result_type(None if low_out is None else low_out.dtype, dtype, a.dtype, b.dtype)
    low, high = _MATMUL_WIDE(*_spread_over(low_out, a, b), dtype, *_shared_arguments(given))
    return _deliver_halves(low, high, low_out, given.high)


def _signed_moduli(moduli: Any) -> Any:
    if isinstance(moduli, (list, tuple, range)):
        return [_signed_moduli(each) for each in moduli]
    return _signed(integer("each modulus", moduli, 1, UINT64_MAX))


def _modulus_arguments(modulus: Modulus, dtype: DType) -> tuple[Array | None, int | None]:
    """Several moduli, as a tensor on the host, or else one."""
    if isinstance(modulus, (list, tuple, range)):
        return _with_type(torch.tensor(_signed_moduli(modulus), dtype=torch.int64, device="cpu"), torch.uint64), None
    if isinstance(modulus, torch.Tensor) or are_several(modulus):  # a trace must not fix the value of a tensor
        return torch.as_tensor(modulus, device="cpu"), None
    return None, _signed(modulus_for(modulus, dtype == torch.uint64))


def _rounded_once(value: Array, dtype: DType) -> Array:
    """PyTorch reaches 16 bits through float32. Rounded to odd in 13 digits first, a value ends as if rounded once."""
    if dtype.itemsize > 2:
        return value.to(dtype)
    digits = torch.frexp(value)[0] * 2**13
    odd = 2 * (digits / 2).floor() + 1
    return torch.where(digits == digits.floor(), value, odd * (value / digits)).to(dtype)


def _as_tensors(
    runtime: Runtime, terms: dict[str, Term | None], out: Array | None, options: Options
) -> tuple[DType, list[Array | None]]:
    """The result's type, and the terms. A number becomes a tensor of no axes."""
    tensors = {name: term for name, term in terms.items() if term is not None and not isinstance(term, NUMBERS)}
    _check(runtime, out=out, **tensors)
    dtype = _result_type(None if out is None else out.dtype, options.dtype, *types_of(terms.values()))
    arrays: list[Array] = [*tensors.values(), out]
    device = arrays[0].device

    def as_tensor(name: str, value: Term) -> Array:
        number = number_for(name, value, TYPE_CODES[str(dtype).removeprefix("torch.")], options.modulus is not None)
        if isinstance(number, float):
            return _rounded_once(torch.full((), number, dtype=torch.float64, device=device), dtype)
        word = torch.full((), _signed(number), dtype=torch.int64, device=device)
        if options.modulus is None:
            return word.to(dtype)
        return _with_type(word, torch.uint64) if number >= 0 else word

    return dtype, [as_tensor(name, term) if isinstance(term, NUMBERS) else term for name, term in terms.items()]


def multiply(runtime: Runtime, x: Term, y: Term, out: Array | None, options: Options) -> Array:
    dtype, terms = _as_tensors(runtime, {"x": x, "y": y, "addend": options.addend}, out, options)
    moduli, modulus = _modulus_arguments(options.modulus, dtype)
    operator = _MULTIPLY if moduli is None else _MULTIPLY_WITH_MODULI
    return _deliver(operator(*terms, moduli, dtype, modulus, options.variant), out)


def multiply_wide(
    runtime: Runtime, x: Term, y: Term, out: tuple[Array, Array] | None, variant: str | None
) -> tuple[Array, Array]:
    low_out, high_out = halves(out).values()
    _check(runtime, low=low_out)
    dtype, terms = _as_tensors(runtime, {"x": x, "y": y}, high_out, Options())
    low, high = _MULTIPLY_WIDE(*terms, dtype, variant)
    if low_out is not None:
        low, high = low.expand_as(low_out), high.expand_as(low_out)
    return _deliver_halves(low, high, low_out, high_out)
