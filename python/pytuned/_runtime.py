from __future__ import annotations

import json
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._choice import Choice, Counters, choice_of, counters_of
from ._matmul import Keywords, lower
from ._moduli import Modulus
from ._multiply import NUMBERS, Multiply, Options, Term, halves
from ._place import Array, DType, scalar_if_0d
from ._prepared import Prepared
from ._settings import Path, Settings, native_settings
from ._short_path import short_product
from ._tracing import is_watched
from ._values import Bits, Device, device_number

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ONE = 1  # Python has one object for it, so that `is` finds the default


def _as_json(value: Any) -> int | str:
    """An integer of NumPy's, or the name of one of its or PyTorch's types."""
    if hasattr(value, "__index__") and not isinstance(value, type):
        return operator.index(value)
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def _query(a: Array | Prepared, b: Array | Prepared, keywords: dict[str, Any]) -> _native.Matmul:
    if unknown := keywords.keys() - (Runtime.matmul.__kwdefaults__ or {}).keys():
        raise TypeError(f"matmul has no keyword {min(unknown)!r}")
    return lower(a, b, keywords.pop("out", None), keywords.pop("dtype", None), Keywords(**keywords))


def _are_terms_watched(*terms: Term | None) -> bool:
    arrays = [term for term in terms if term is not None and not isinstance(term, NUMBERS)]
    return len(arrays) > 0 and is_watched(*arrays)


class Runtime:
    """Settings, databases and the plans found so far. The package's functions are the default runtime's methods."""

    _workspace_limit_bytes: int | None = None

    def __init__(self, **settings: Unpack[Settings]) -> None:
        self._handle = _native.Runtime(native_settings(settings))
        self._workspace_limit_bytes = settings.get("workspace_limit_bytes")

    def __reduce__(self) -> tuple[Callable[[], Runtime], tuple[()]]:
        """So that a pool of processes can be given the package's functions."""
        if self is not _DEFAULT:
            raise TypeError("only the default runtime can be pickled; make a Runtime in each process")
        return default_runtime, ()

    def matmul(
        self,
        a: Array | Prepared,
        b: Array | Prepared,
        *,
        out: Array | None = None,
        dtype: DType | None = None,
        alpha: float = 1,
        beta: float | None = None,
        addend: Array | None = None,
        modulus: Modulus = None,
        a_bits: Bits = None,
        b_bits: Bits = None,
        c_bits: int | None = None,
        precision: Literal["full", "tf32", "emulated"] = "full",
        variant: str | None = None,
        workspace: Array | None = None,
        device: Device | None = None,
    ) -> Array:
        """alpha a @ b + beta addend, with the shapes of `numpy.matmul`. On a GPU it is queued on the current stream.

        An integer result is the true one, wrapped into its type, or its remainder by `modulus` or by 2**`c_bits`.
        Several moduli are a list or a host array that broadcasts to the result.
        `beta` is 1 with an `addend` and 0 without; the addend is `out` unless it is given.
        `a_bits` and `b_bits` are hints that the values fit so many bits: a wrong one costs time, never a bit.
        With "auto" the call looks at the values, which waits for the stream.
        `variant` forces a strategy or a variant. `workspace` is an array to use in place of a new one.
        `device` names a GPU that multiplies host arrays; the call then returns when the result is in place.
        """
        keywords = None
        # Most calls have none, and checking them all would take as long as a launch.
        has_no_numbers = beta is modulus is a_bits is b_bits is c_bits is device is None
        if not (has_no_numbers and addend is workspace is variant is None and alpha is _ONE and precision == "full"):
            keywords = Keywords(
                alpha, beta, addend, modulus, a_bits, b_bits, c_bits, precision, variant, workspace, device
            )
        elif out is dtype is None and (result := short_product(self._handle, a, b)) is not None:
            return result
        left, right = a.array if type(a) is Prepared else a, b.array if type(b) is Prepared else b
        if is_watched(left, right, out, addend):
            from . import _operators

            return _operators.matmul(self, left, right, out, dtype, keywords or Keywords())
        result = lower(a, b, out, dtype, keywords, True).run(self._handle)
        return scalar_if_0d(result) if out is None and not result.ndim else result

    def matmul_wide(
        self,
        a: Array | Prepared,
        b: Array | Prepared,
        *,
        out: tuple[Array, Array] | None = None,
        dtype: DType | None = None,
        a_bits: Bits = None,
        b_bits: Bits = None,
        variant: str | None = None,
        device: Device | None = None,
    ) -> tuple[Array, Array]:
        """The low and high halves of a @ b, for integers: with w bits in each, high 2**w + low is the true sum modulo
        2**(2 w), where `low` is read as unsigned. `out` is a pair of arrays for them; the rest is as for `matmul`.
        """
        low, high = halves(out).values()
        keywords = Keywords(a_bits=a_bits, b_bits=b_bits, variant=variant, device=device, wide=True, high=high)
        left, right = (each.array if type(each) is Prepared else each for each in (a, b))
        if is_watched(left, right, low, high):
            from . import _operators

            return _operators.matmul_wide(self, left, right, low, dtype, keywords)
        low, high = lower(a, b, low, dtype, keywords, True).run(self._handle)
        return (scalar_if_0d(low), scalar_if_0d(high)) if out is None else out

    def explain_wide(self, a: Array | Prepared, b: Array | Prepared, **keywords: Any) -> Choice:
        """What that call of `matmul_wide` would run without tuning."""
        low, high = halves(keywords.pop("out", None)).values()
        call = lower(a, b, low, keywords.pop("dtype", None), Keywords(wide=True, high=high, **keywords))
        return choice_of(*call.explain(self._handle))

    def explain(self, a: Array | Prepared, b: Array | Prepared, **keywords: Any) -> Choice:
        """What that call of `matmul` would run without tuning; of a loop over batches, what its first step would."""
        return choice_of(*_query(a, b, keywords).explain(self._handle))

    def workspace_bytes(self, a: Array | Prepared, b: Array | Prepared, **keywords: Any) -> int:
        """The workspace with which that call of `matmul` runs at full speed. Like the call, it may tune."""
        return _query(a, b, keywords).workspace_bytes(self._handle)

    def multiply(
        self,
        x: Term,
        y: Term,
        *,
        out: Array | None = None,
        dtype: DType | None = None,
        addend: Term | None = None,
        modulus: Modulus = None,
        variant: str | None = None,
    ) -> Array:
        """x * y + addend, for arrays and numbers that broadcast. On a GPU it is queued on the current stream.

        An integer result is the true one, wrapped into its type, or its remainder by `modulus`, which may be a list or
        a host array that broadcasts too. `out` may be one of the inputs.
        """
        options = Options(dtype, addend, modulus, variant)
        if _are_terms_watched(x, y, addend, out):
            from . import _operators

            return _operators.multiply(self, x, y, out, options)
        return Multiply(x, y, {"out": out}, options).run(self._handle)[0]

    def multiply_wide(
        self, x: Term, y: Term, *, out: tuple[Array, Array] | None = None, variant: str | None = None
    ) -> tuple[Array, Array]:
        """The low and high halves of the full products of integers, both in the type of x * y.

        `out` is a pair of arrays for them, which may be x and y.
        """
        outputs = halves(out)
        if _are_terms_watched(x, y, *outputs.values()):
            from . import _operators

            return _operators.multiply_wide(self, x, y, out, variant)
        low, high = Multiply(x, y, outputs, Options(variant=variant)).run(self._handle)
        return low, high

    def explain_multiply(self, x: Term, y: Term, *, out: Array | None = None, **options: Any) -> Choice:
        """What that call of `multiply` would run without tuning."""
        return Multiply(x, y, {"out": out}, Options(**options)).explain(self._handle)

    def explain_multiply_wide(
        self, x: Term, y: Term, *, out: tuple[Array, Array] | None = None, variant: str | None = None
    ) -> Choice:
        """What that call of `multiply_wide` would run without tuning."""
        return Multiply(x, y, halves(out), Options(variant=variant)).explain(self._handle)

    def configure(self, **settings: Unpack[Settings]) -> None:
        """Replaces all settings, and forgets the plans found so far. What is not given comes from the environment."""
        self._handle.configure(native_settings(settings))
        self._workspace_limit_bytes = settings.get("workspace_limit_bytes")

    def calibrate(
        self,
        workload: Path | Iterable[Mapping[str, Any]],
        *,
        device: Device = 0,
        force: bool = False,
        exhaustive: bool = False,
    ) -> None:
        """Tunes the problems that are missing, and loads every winner. The workload is a JSON file, or its entries."""
        number = device_number(device)
        if isinstance(workload, (str, os.PathLike)):
            entries = _native.load_workload(os.fsencode(workload))
        else:
            entries = json.dumps(list(workload), default=_as_json)
        self._handle.calibrate(entries, number, bool(force), bool(exhaustive))

    def finish_tuning(self) -> None:
        """Tunes what background mode has still to tune, and returns when that is stored."""
        self._handle.finish_tuning()

    def counters(self) -> Counters:
        """What the runtime has done since it was made or configured."""
        return counters_of(*self._handle.counters())

    def misses(self) -> list[dict[str, Any]]:
        """The problems that ran untuned, as a workload."""
        return list(json.loads(self._handle.misses()))

    def release_memory(self) -> None:
        """Gives the idle memory of the library's own pool back to the driver."""
        self._handle.release_memory()


_DEFAULT = Runtime.__new__(Runtime)
_DEFAULT._handle = _native.Runtime()


def default_runtime() -> Runtime:
    """It reads the environment at its first use."""
    return _DEFAULT
