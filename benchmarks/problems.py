"""A product to time, random operands for it, and the check of a result."""

import functools
import importlib
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from devices import DIGITS, Array, Device

SAMPLED_INDICES = 6  # along each of batch, m and n


class WrongResultError(Exception):
    pass


def dtype_named(name: str) -> np.dtype[Any]:
    if name == "bfloat16":
        importlib.import_module("ml_dtypes")  # which teaches NumPy that name
    return np.dtype(name)


@dataclass(frozen=True)
class Problem:
    types: str  # "int32", or those of A, B and C: "uint8,uint32,uint32"
    m: int
    n: int
    k: int
    batch: int = 1
    modulus: int | None = None
    reduced: bool = False  # the inputs are remainders already
    col_major: str = ""  # of "a" and "b", those that are
    prepared: str = ""  # likewise
    variant: str | None = None
    on_cpu: bool = False
    precision: Literal["full", "tf32", "emulated"] = "full"
    sustained: bool = False  # timed after a second of calls, when the card has reached its power limit

    def __str__(self) -> str:
        parts = [
            self.types,
            f"{self.m}x{self.n}x{self.k}",
            f"batch {self.batch}" if self.batch > 1 else "",
            f"mod {self.modulus:#x}" if self.modulus else "",
            f"{self.col_major.upper()} col-major" if self.col_major else "",
            f"{self.prepared.upper()} prepared" if self.prepared else "",
            self.precision if self.precision != "full" else "",
            f"forced {self.variant}" if self.variant else "",
            "sustained" if self.sustained else "",
            "CPU" if self.on_cpu else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def dtypes(self) -> list[np.dtype[Any]]:
        names = self.types.split(",")
        return [dtype_named(name) for name in (names if len(names) == 3 else names * 3)]

    @property
    def operand_bytes(self) -> int:
        a, b, c = (dtype.itemsize for dtype in self.dtypes)
        return self.batch * (self.m * self.k * a + self.k * self.n * b + self.m * self.n * c)


def sampled_indices(extent: int) -> Array:
    """The first, the last, and a few between."""
    between = np.random.default_rng(extent).integers(extent, size=SAMPLED_INDICES - 2)
    return np.unique([0, extent - 1, *between])


def reference(a: Array, b: Array, dtype: np.dtype[Any], modulus: int | None) -> Array:
    if dtype.name in DIGITS:
        return a.astype(np.float64) @ b.astype(np.float64)
    if modulus:
        return (a.astype(object) @ b.astype(object) % modulus).astype(dtype)
    return (a.astype(np.uint64) @ b.astype(np.uint64)).astype(dtype)  # exact modulo 2^64


class Operands:
    def __init__(self, problem: Problem, device: Device) -> None:
        self._problem, self._device = problem, device
        self._batches = [sampled_indices(problem.batch)] if problem.batch > 1 else []
        self._rows, self._cols = sampled_indices(problem.m), sampled_indices(problem.n)
        self.a = self._random("a", problem.m, problem.k, problem.dtypes[0])
        self.b = self._random("b", problem.k, problem.n, problem.dtypes[1])

    def _random(self, side: str, rows: int, cols: int, dtype: np.dtype[Any]) -> Array:
        batch = (self._problem.batch,) if self._batches else ()
        by_columns = side in self._problem.col_major
        array = self._device.random((*batch, cols, rows) if by_columns else (*batch, rows, cols), dtype)
        if self._problem.reduced:
            array %= dtype.type(self._problem.modulus)
        return array.swapaxes(-1, -2) if by_columns else array

    @functools.cached_property
    def _expected(self) -> Array:
        depth = np.arange(self._problem.k)
        a = self._device.sample(self.a, [*self._batches, self._rows, depth])
        b = self._device.sample(self.b, [*self._batches, depth, self._cols])
        return reference(a, b, self._problem.dtypes[2], self._problem.modulus)

    def _tolerance(self) -> float:
        """Sums of full precision err with k. Short inputs or outputs err with the size of a sum, about its root."""
        k = self._problem.k
        digits = 10 if self._problem.precision == "tf32" else DIGITS[self._problem.dtypes[2].name]
        return 2.0 ** (1 - digits) * (k if digits >= DIGITS["float32"] else 2 * math.sqrt(k))

    def check(self, c: Array) -> None:
        """Integers must be equal. Floats get a bound that the type's own rounding meets, and tf32 does not."""
        dtype, shape = self._problem.dtypes[2], (*self.a.shape[:-1], self._problem.n)
        if c.dtype != dtype or c.shape != shape:
            raise WrongResultError(f"the result is {c.dtype} {c.shape}, not {dtype} {shape}")
        indices = [*self._batches, self._rows, self._cols]
        found, expected = self._device.sample(c, indices), self._expected
        right = abs(found.astype(float) - expected) <= self._tolerance() if dtype.name in DIGITS else found == expected
        if not right.all():
            at = tuple(np.argwhere(~right)[0])
            element = [int(along[index]) for along, index in zip(indices, at, strict=True)]
            raise WrongResultError(
                f"element {element} is {found[at]}, not {expected[at]}; {(~right).sum()} of {right.size} sampled differ"
            )
