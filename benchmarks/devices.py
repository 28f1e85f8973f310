"""Where a benchmark runs: its arrays, its random data and its clock."""

import functools
import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
Call = Callable[[], Array]
POISON = 0x5A
DIGITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53}  # significant bits


class Cpu:
    name = "CPU"
    rotation_bytes = 0

    def __init__(self) -> None:
        self.library: Any = np
        self._random = np.random.default_rng(1)

    def random(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Integers of the type's full range, or floats in [-1, 1]."""
        if dtype.name in DIGITS:
            return self._random.uniform(-1, 1, shape).astype(dtype)
        return self._random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    def sample(self, array: Array, indices: Sequence[Array]) -> Array:
        """On the host, the elements at every combination of the indices."""
        return array[np.ix_(*indices)]

    def poison(self, dense: Array) -> None:
        dense.fill(POISON)

    def synchronize(self) -> None:
        pass

    def release_memory(self) -> None:
        pass

    def time(self, calls: Sequence[Call]) -> tuple[float, list[Array]]:
        """The milliseconds of all calls together, and their results."""
        start_s = time.perf_counter()
        results = [call() for call in calls]
        return 1e3 * (time.perf_counter() - start_s), results


class Gpu:
    """The methods of Cpu, on the default stream, which CuPy and PyTorch share."""

    rotation_bytes = 256 << 20  # several times the L2 cache
    _THREADS = 256
    _HOLDS_US = (150, 500, 4000, 50000)  # for each call; the next is tried when the host has not kept up

    def __init__(self) -> None:
        os.environ["CUPY_TF32"] = "0"
        import cupy

        self.library: Any = cupy
        self.name: str = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
        self._random = np.random.default_rng(1)
        module = cupy.RawModule(code=Path(__file__).with_name("helpers.cu").read_text(), options=("--std=c++17",))
        self._hold, self._fill, self._gather = (module.get_function(name) for name in ("hold", "fill", "gather"))

    def _launch(self, kernel: Any, threads: int, *arguments: Any) -> None:
        kernel((-(-threads // self._THREADS),), (self._THREADS,), arguments)

    def random(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        count = math.prod(shape)
        words = self.library.empty(-(-count * dtype.itemsize // 8), np.uint64)
        seed = np.uint64(self._random.integers(2**63))
        self._launch(self._fill, words.size, words, np.int64(words.size), seed, np.int32(DIGITS.get(dtype.name, 0)))
        return words.view(dtype)[:count].reshape(shape)

    def sample(self, array: Array, indices: Sequence[Array]) -> Array:
        offsets = byte_offsets(array.strides, indices)
        found = self.library.empty(offsets.shape, array.dtype)
        sizes = np.int64(found.size), np.int32(found.itemsize)
        self._launch(self._gather, found.size, found, np.uint64(array.data.ptr), self.library.asarray(offsets), *sizes)
        return found.get()

    def poison(self, dense: Array) -> None:
        self.library.cuda.runtime.memsetAsync(dense.data.ptr, POISON, dense.nbytes, 0)

    def synchronize(self) -> None:
        self.library.cuda.Device().synchronize()

    def release_memory(self) -> None:
        self.library.get_default_memory_pool().free_all_blocks()

    def time(self, calls: Sequence[Call]) -> tuple[float, list[Array]]:
        """Device time alone: a timing counts only if all was queued before its first event was reached."""
        start, stop = self.library.cuda.Event(), self.library.cuda.Event()
        for hold_us in self._HOLDS_US:
            self._hold((1,), (1,), (np.uint64(1000 * hold_us * (len(calls) + 1)),))
            start.record()
            results = [call() for call in calls]
            stop.record()
            queued_in_time = not start.done
            stop.synchronize()
            if queued_in_time:
                return self.library.cuda.get_elapsed_time(start, stop), results
            del results  # so that the next try finds their memory in the pool
        raise RuntimeError("launch gaps could not be kept out: the call waits for the GPU, or the host is too busy")


Device = Cpu | Gpu


def byte_offsets(strides: Sequence[int], indices: Sequence[Array]) -> Array:
    steps = [stride * index.astype(np.int64) for stride, index in zip(strides, np.ix_(*indices), strict=True)]
    return np.ascontiguousarray(functools.reduce(np.add, steps))


@functools.cache
def open_device(on_cpu: bool) -> Device:
    return Cpu() if on_cpu else Gpu()
