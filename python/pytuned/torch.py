"""Makes PyTorch's own products and convolutions work on integer tensors: `pytuned.torch.install()`."""

import threading
import warnings
from typing import Any

import torch

from ._aten import KERNELS, SIGNED, Kernel
from ._place import Array
from ._tracing import require_torch

__all__ = ["install", "uninstall"]

_lock = threading.Lock()
_libraries: list[Any] = []


def _in_front_of(original: Any, kernel: Kernel) -> Kernel:
    def run(keys: Any, first: Array, *arguments: Any, **keywords: Any) -> Array:
        if first.dtype in SIGNED and (result := kernel(first, *arguments, **keywords)) is not None:
            return result
        return original.call_boxed(keys, first, *arguments, **keywords)

    return run


def install() -> None:
    """Takes over integer tensors on the CPU and on CUDA, in all threads. Calling it again does nothing."""
    require_torch((2, 9), "pytuned.torch.install()")
    with _lock, warnings.catch_warnings():
        if _libraries:
            return
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library = torch.library.Library("aten", "IMPL")
        for device in ("CPU", "CUDA") if torch.backends.cuda.is_built() else ("CPU",):
            for name, kernel in KERNELS.items():
                original = torch.library.get_kernel(f"aten::{name}", device)
                library.impl(name, _in_front_of(original, kernel), device, with_keyset=True, allow_override=True)
        _libraries.append(library)


def uninstall() -> None:
    """Gives PyTorch its own kernels back."""
    with _lock:
        while _libraries:
            _libraries.pop()._destroy()
