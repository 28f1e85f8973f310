"""Python's values as those of the C interface, without loss."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from . import _native

Bits: TypeAlias = int | Literal["auto"] | None
Device: TypeAlias = int | Literal["cpu"]

TYPE_NAMES = _native.TYPE_NAMES
TYPE_CODES = {name: code for code, name in TYPE_NAMES.items()}

CPU = -1  # TUNED_CPU
AUTO_BITS = 2**31 - 1  # TUNED_AUTO_BITS

INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1
UINT64_MAX = 2**64 - 1


def integer(name: str, value: Any, lowest: int, highest: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not lowest <= number <= highest:
        raise ValueError(f"{name} must be from {lowest} to {highest}, not {number}")
    return number


def device_number(device: Device) -> int:
    return CPU if device == "cpu" else integer("device", device, 0, 2**31 - 1)


def promised_bits(name: str, value: Bits) -> int:
    """As the C interface has them, where 0 is none."""
    if value is None:
        return 0
    return AUTO_BITS if isinstance(value, str) and value == "auto" else integer(name, value, 1, 64)


def factor(name: str, value: Any) -> float:
    """An integer stays one: it never passes through a float."""
    if type(value) is float or (type(value) is int and INT64_MIN <= value <= UINT64_MAX):
        return value
    if getattr(value, "ndim", None) == 0 and not getattr(value, "requires_grad", False):
        value = value.item()
    if isinstance(value, float):
        return float(value)
    return integer(name, value, INT64_MIN, UINT64_MAX)


def position(name: str, value: Any, choices: Sequence[Any]) -> int:
    """The value of a C enum whose names are `choices`."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def text(name: str, value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r}")
    return value or ""


def modulus_for(value: Any, is_uint64: bool) -> int | None:
    """2**64 does not fit the C interface, and is how uint64 wraps anyway."""
    modulus = None if value is None else integer("modulus", value, 1, UINT64_MAX + is_uint64)
    return None if modulus == 2**64 else modulus
