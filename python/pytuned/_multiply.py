"""Element-wise products: their places, and the shape and type of the result. Strides are the library's business."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _moduli, _native
from ._choice import Choice, choice_of
from ._libraries import check_place, place_of
from ._matmul import result_type
from ._moduli import Modulus
from ._native import Layout
from ._place import Array, DType, Place, scalar_if_0d
from ._values import TYPE_CODES, TYPE_NAMES, factor, text

Term: TypeAlias = Array | float
Outputs: TypeAlias = dict[str, Array | None]  # by name; None asks for a new array

NUMBERS = (int, float, np.generic)
_BOOL = TYPE_CODES["bool"]


class Options(NamedTuple):
    dtype: DType | None = None
    addend: Term | None = None
    modulus: Modulus = None
    variant: str | None = None


def halves(out: tuple[Array, Array] | None) -> Outputs:
    if out is None:
        return {"low": None, "high": None}
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"out must be a tuple of two arrays, low and high, not a {type(out).__name__}")
    if out[0] is None or out[1] is None:
        raise TypeError("out must have both arrays, low and high")
    return {"low": out[0], "high": out[1]}


def types_of(terms: Iterable[Term | None]) -> list[DType]:
    """As in NumPy, Python's own numbers have no type, except that an integer makes int64 of bools."""
    given: list[Any] = list(terms)
    types = [term.dtype for term in given if type(term) not in (int, float) and hasattr(term, "dtype")]
    if any(type(term) is int for term in given) and all(str(each).endswith("bool") for each in types):
        return ["int64"]
    return types


def number_for(name: str, value: Term, code: int, is_modular: bool) -> float:
    type_name = TYPE_NAMES[code]
    if "float" in type_name:
        return float(value)
    if isinstance(value, (float, np.floating)):
        raise TypeError(f"{name} is the float {value}, but the result has the type {type_name}")
    if isinstance(value, int) and not is_modular and "int" in type_name:
        bits = int(type_name.partition("int")[2])
        lowest = 0 if type_name.startswith("u") else -(2 ** (bits - 1))
        if not lowest <= value < lowest + 2**bits:
            raise OverflowError(f"{name} is {value}, which is out of bounds for {type_name}")
    return factor(name, value)


def _common_shape(shapes: dict[str, Sequence[int]]) -> Sequence[int]:
    if len(distinct := set(shapes.values())) == 1:
        return distinct.pop()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        described = ", ".join(f"{name} {tuple(shape)}" for name, shape in shapes.items())
        raise ValueError(f"the shapes do not broadcast: {described}") from None


def _lie_by_columns(layouts: list[Layout]) -> bool:
    return bool(layouts) and not layouts[0].is_dense(False) and all(each.is_dense(True) for each in layouts)


class Multiply:
    """One call. Only an array that no kernel can address is replaced by a new one."""

    def __init__(self, x: Term, y: Term, outputs: Outputs, options: Options) -> None:
        terms: dict[str, Any] = {"x": x, "y": y}
        if options.addend is not None:
            terms["addend"] = options.addend
        # A product of NumPy's vectors is a number, and so all terms may be.
        if isinstance(x, NUMBERS) and all(
            each is None or isinstance(each, NUMBERS) for each in (terms | outputs).values()
        ):
            name = "y" if isinstance(y, np.generic) else "x"
            terms[name] = np.asarray(terms[name])
        self._outputs = outputs
        self._new: dict[str, Array] = {}  # results, and copies of terms
        layouts = self._layouts_of(terms | outputs)

        out = outputs[next(reversed(outputs))]
        codes = [self._place.type_code("a term", dtype) for dtype in types_of(terms.values())]
        code = result_type(self._place, codes, None if out is None else out.dtype, options.dtype)
        modulus, moduli = _moduli.checked(options.modulus, code)
        if out is None:
            shapes = {name: terms[name].shape for name in layouts}
            shape = _common_shape(shapes if moduli is None else shapes | {"modulus": moduli.shape})
            by_columns = _lie_by_columns([layout for name, layout in layouts.items() if shapes[name] == shape])
            for name in outputs:
                self._new[name] = self._place.empty(shape, code, by_columns)
                layouts[name] = self._place.layout(name, self._new[name])

        is_modular = options.modulus is not None
        self._call = _native.Multiply(
            [layouts.get(name) or number_for(name, term, code, is_modular) for name, term in terms.items()],
            [layouts[name] for name in outputs],
            modulus,
            _moduli.layout_of(moduli),
            text("variant", options.variant),
            self._place.device,
            self._place.stream(),
        )

    def _layouts_of(self, given: dict[str, Term | None]) -> dict[str, Layout]:
        """Of the arrays, the first of which decides the place."""
        layouts: dict[str, Layout] = {}
        for name, array in given.items():
            if array is None if name in self._outputs else isinstance(array, NUMBERS):
                continue
            if layouts:
                check_place(name, array, next(iter(layouts)), self._place)
            else:
                self._place: Place = place_of(name, array)
            layout = self._place.layout(name, array)
            if layout.dtype == _BOOL and name not in self._outputs:
                self._new[name] = self._place.zeros_and_ones(array)
                layout = self._place.layout(name, self._new[name])
            layouts[name] = layout if layout.is_aligned() else self._replace(name, array, layout)
        return layouts

    def _replace(self, name: str, array: Array, layout: Layout) -> Layout:
        if name in ("low", "high"):  # new arrays would escape the check of their overlap
            raise ValueError(f"{name} must be aligned to its elements; its strides are {tuple(layout.strides)}")
        if name == "out" and layout.may_overlap_itself():
            raise ValueError(f"out overlaps itself: its strides are {tuple(layout.strides)}")
        self._new[name] = self._place.empty(array.shape, layout.dtype)
        if name != "out":
            self._place.assign(self._new[name], array)
        return self._place.layout(name, self._new[name])

    def run(self, runtime: _native.Runtime) -> list[Array]:
        for name, array in self._outputs.items():
            if array is not None:
                self._place.begin_write(name, array)
        self._call.run(runtime)
        results = []
        for name, array in self._outputs.items():
            if array is not None and name in self._new:
                self._place.assign(array, self._new[name])
            results.append(scalar_if_0d(self._new[name]) if array is None else array)
        return results

    def explain(self, runtime: _native.Runtime) -> Choice:
        return choice_of(*self._call.explain(runtime))
