"""Element-wise products of arrays with one shape and one type."""

from . import _native
from ._choice import Choice, choice_of
from ._libraries import check_place, place_of
from ._native import Layout
from ._place import Array, scalar_if_0d
from ._values import TYPE_NAMES, modulus_for, text

Outputs = dict[str, Array | None]  # by name; None asks for a new array


def halves(out: tuple[Array, Array] | None) -> Outputs:
    if out is None:
        return {"low": None, "high": None}
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"out must be a tuple of two arrays, low and high, not a {type(out).__name__}")
    outputs = {"low": out[0], "high": out[1]}
    for name, array in outputs.items():
        # Halves that went through new arrays would escape the check of their overlap.
        layout = place_of(name, array).layout(name, array)
        if not (layout.is_aligned() and layout.is_dense(False)):
            raise ValueError(f"{name} must be aligned and C-contiguous; its strides are {tuple(layout.strides)}")
    return outputs


class Multiply:
    """One call. The library takes dense arrays of one order, so any other is replaced by a new one."""

    def __init__(self, x: Array, y: Array, outputs: Outputs, modulus: int | None, variant: str | None) -> None:
        self._place = place_of("x", x)
        self._x = x
        self._outputs = outputs
        given = {"x": x, "y": y} | {name: array for name, array in outputs.items() if array is not None}
        layouts = {name: self._checked_layout(name, array) for name, array in given.items()}
        self._code = layouts["x"].dtype
        self._by_columns = not layouts["x"].is_dense(False) and all(each.is_dense(True) for each in layouts.values())

        self._new: dict[str, Array] = {}
        for name in ("x", "y", *outputs):
            if name not in given or not (layouts[name].is_aligned() and layouts[name].is_dense(self._by_columns)):
                self._new[name] = self._place.empty(x.shape, self._code, self._by_columns)
                layouts[name] = self._place.layout(name, self._new[name])
                if name not in outputs:
                    self._place.assign(self._new[name], given[name])

        self._call = _native.Multiply(
            layouts["x"],
            layouts["y"],
            [layouts[name] for name in outputs],
            modulus=modulus_for(modulus, TYPE_NAMES[self._code] == "uint64") or 0,
            variant=text("variant", variant),
            device=self._place.device,
            stream=self._place.stream(),
        )

    def _checked_layout(self, name: str, array: Array) -> Layout:
        check_place(name, array, "x", self._place)
        if array.dtype != self._x.dtype:
            raise TypeError(f"{name} has the type {array.dtype}, but x has {self._x.dtype}")
        if array.shape != self._x.shape:
            raise ValueError(f"{name} has the shape {tuple(array.shape)}, but x has {tuple(self._x.shape)}")
        layout = self._place.layout(name, array)
        if name in self._outputs and layout.may_overlap_itself():
            shape, strides = tuple(array.shape), tuple(layout.strides)
            raise ValueError(f"{name} overlaps itself: its shape is {shape}, and its strides are {strides}")
        return layout

    def run(self, runtime: _native.Runtime) -> list[Array]:
        given = {name: array for name, array in self._outputs.items() if array is not None}
        for name, array in given.items():
            self._place.begin_write(name, array)
        self._call.run(runtime)
        for name in given.keys() & self._new.keys():
            self._place.assign(given[name], self._new[name])
        return [given[name] if name in given else scalar_if_0d(self._new[name]) for name in self._outputs]

    def explain(self, runtime: _native.Runtime) -> Choice:
        return choice_of(*self._call.explain(runtime))
