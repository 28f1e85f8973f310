"""What a warm call from Python costs the host, by the wall clock, beside the array library's own matmul."""

import statistics
import time
from collections.abc import Callable

import pytuned
from devices import Array, Device, open_device
from problems import Operands, Problem
from timing import Measurement

CALLS = 100  # so few that the driver's queue never fills, and the host never waits for the GPU
HOST_PEERS = ARRAYS, TENSORS = "host time, arrays", "host time, tensors"


def _call_ms(matmul: Callable[[Array, Array], Array], a: Array, b: Array, device: Device) -> tuple[float, Array]:
    device.synchronize()
    start_s = time.perf_counter()
    for _ in range(CALLS):
        result = matmul(a, b)
    return 1e3 * (time.perf_counter() - start_s) / CALLS, device.library.asarray(result)


def measure_host_time(problem: Problem, peer: str, rounds: int) -> Measurement:
    """The peer is CuPy, or NumPy on the CPU. We get the same arrays, or PyTorch's tensors of them."""
    device = open_device(problem.on_cpu)
    operands = Operands(problem, device)
    a, b = operands.a, operands.b
    if peer == TENSORS:
        import torch

        a, b = torch.from_dlpack(a), torch.from_dlpack(b)
    sides = [(pytuned.matmul, a, b), (device.library.matmul, operands.a, operands.b)]
    samples_ms: list[list[float]] = [[], []]
    for _ in range(1 + rounds):
        for side, times_ms in zip(sides, samples_ms, strict=True):
            time_ms, result = _call_ms(*side, device)
            operands.check(result)
            device.poison(result)
            times_ms.append(time_ms)
    ours_ms, peer_ms = (statistics.median(times_ms[1:]) for times_ms in samples_ms)  # the first round warms up
    return Measurement(ours_ms, peer_ms, pytuned.explain(a, b))
