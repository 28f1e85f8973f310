"""Measures the error of each precision against exact sums, on well and badly scaled data.

Each figure is the largest, over sampled elements of C, of |error| / (|A| |B|): of the error over the sum of the
products' magnitudes.
"""

import argparse
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Literal

import numpy as np

import pytuned
from devices import Array, Device, open_device
from problems import sampled_indices
from report import positive

SIDE = 256
SPREAD = 20  # scales lie between 2**-SPREAD and 2**SPREAD
FRACTION_BITS = 128  # no element has a lower bit than this

Precision = Literal["full", "tf32", "emulated"]
Exponents = Callable[[int, int], Array]

# The strategy is forced, since a precision only permits it.
METHODS: list[tuple[str, Precision, str | None]] = [
    ("float32", "full", None),
    ("float32", "tf32", "tensor"),
    ("float32", "emulated", "emulated"),
    ("float64", "full", None),
    ("float64", "emulated", "emulated"),
]

# The powers of two by which A and B are scaled, from k and a source of exponents of a given shape.
SCALINGS: dict[str, Callable[[int, Exponents], tuple[Array, Array]]] = {
    "uniform": lambda k, draw: (0, 0),
    "scaled lines": lambda k, draw: (draw(SIDE, 1), draw(1, SIDE)),
    "spread elements": lambda k, draw: (draw(SIDE, k), draw(k, SIDE)),
    "large meets small": lambda k, draw: (along_k := draw(1, k), -along_k.T),
}


def operands(scaling: str, k: int, dtype: str) -> tuple[Array, Array]:
    random = np.random.default_rng(1)
    a, b = SCALINGS[scaling](k, lambda *shape: random.integers(-SPREAD, SPREAD, shape, endpoint=True))
    return (
        np.ldexp(random.uniform(-1, 1, (SIDE, k)), a).astype(dtype),
        np.ldexp(random.uniform(-1, 1, (k, SIDE)), b).astype(dtype),
    )


def relative_error(a: Array, b: Array, c: Array) -> float:
    if not np.isfinite(c).all():
        return math.inf
    whole = np.frompyfunc(lambda value: int(math.ldexp(value, FRACTION_BITS)), 1, 1)
    sampled = sampled_indices(len(c))
    rows, cols = whole(a[sampled]), whole(b[:, sampled])
    found, exact, size = c[np.ix_(sampled, sampled)], rows @ cols, abs(rows) @ abs(cols)
    return max(
        float(abs(Fraction(float(found[at])) * 4**FRACTION_BITS - exact[at]) / size[at])
        for at in np.ndindex(found.shape)
    )


def product(a: Array, b: Array, precision: Precision, variant: str | None, device: Device) -> Array:
    c = pytuned.matmul(device.library.asarray(a), device.library.asarray(b), precision=precision, variant=variant)
    return c if isinstance(c, np.ndarray) else c.get()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--k", type=positive, default=4096, help="the length of the sums (default %(default)s)")
    parser.add_argument("--cpu", action="store_true", help="measure the CPU, which has only full precision")
    arguments = parser.parse_args()
    device = open_device(arguments.cpu)
    pytuned.configure(database=":memory:", mode="lookup")

    print(f"{f'{device.name}, k = {arguments.k}':<36}", *(f"{scaling:>18}" for scaling in SCALINGS))
    for dtype, precision, variant in METHODS:
        if arguments.cpu and variant:
            continue
        pairs = (operands(scaling, arguments.k, dtype) for scaling in SCALINGS)
        errors = [relative_error(a, b, product(a, b, precision, variant, device)) for a, b in pairs]
        print(f"{f'{dtype} {precision}':<36}", *(f"{error:>18.1e}" for error in errors), flush=True)


if __name__ == "__main__":
    main()
