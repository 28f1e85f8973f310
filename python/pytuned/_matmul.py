from typing import Any, Literal

from numpy.typing import DTypeLike

from . import _native
from ._call import Call, Keywords
from ._choice import Choice, choice_of
from ._places import Array
from ._prepared import Prepared


def matmul(
    a: Array | Prepared,
    b: Array | Prepared,
    *,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
    alpha: float = 1,
    beta: float = 0,
    addend: Array | None = None,
    modulus: int | None = None,
    a_bits: int | None = None,
    b_bits: int | None = None,
    c_bits: int | None = None,
    precision: Literal["full", "tf32", "emulated"] = "full",
    variant: str | None = None,
    workspace: Array | None = None,
) -> Array:
    """alpha a @ b + beta addend, with the shapes of `numpy.matmul`. On a GPU it is queued on the current stream.

    An integer result is the true one, wrapped into its type, or its remainder by `modulus` or by 2**`c_bits`.
    The addend is `out` unless it is given. `a_bits` and `b_bits` promise that the values fit so many bits.
    `variant` forces a strategy or a variant. `workspace` is an array to use in place of the library's pool.
    """
    keywords = Keywords(out, dtype, alpha, beta, addend, modulus, a_bits, b_bits, c_bits, precision, variant, workspace)
    call = Call(a, b, keywords)
    with call.place.current():
        call.lower()
        for operands in call.operands:
            _native.matmul(*operands, call.options)
        if out is None:
            return call.result if call.result.ndim else call.result[()]
        if call.result is not out:
            out[...] = call.result
        return out


def workspace_bytes(a: Array | Prepared, b: Array | Prepared, **keywords: Any) -> int:
    """The workspace with which that call of `matmul` runs at full speed. Like the call, it may tune."""
    call = Call(a, b, Keywords(**keywords))
    with call.place.current():
        call.lower()
        return max(_native.workspace_bytes(*operands, call.options) for operands in call.operands)


def explain(a: Array | Prepared, b: Array | Prepared, **keywords: Any) -> Choice:
    """What that call of `matmul` would run without tuning; of a loop over batches, what its first step would."""
    call = Call(a, b, Keywords(**keywords))
    with call.place.current():
        call.lower()
        return choice_of(*_native.explain(*call.operands[0], call.options))
