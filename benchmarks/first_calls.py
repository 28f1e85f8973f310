"""What first calls cost, by the wall clock, in new processes whose CUDA context is already up."""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytuned
from devices import Array, open_device
from problems import Operands, Problem, WrongResultError
from timing import Measurement
from worker import Worker, WorkerError

COLD_LIMIT_MS = 5000
FURTHER_LIMIT_MS = 500
STEPS = COLD, FURTHER, LATER = "cold, limit 5 s", "further, limit 0.5 s", "cuBLAS's first call"


def _wall_ms(matmul: Callable[..., Array], problem: Problem) -> tuple[float, Operands]:
    device = open_device(problem.on_cpu)
    operands = Operands(problem, device)
    out = device.library.empty((problem.m, problem.n), problem.dtypes[2])
    device.poison(out)
    device.synchronize()
    start_s = time.perf_counter()
    matmul(operands.a, operands.b, out=out)
    device.synchronize()
    time_ms = 1e3 * (time.perf_counter() - start_s)
    operands.check(out)
    return time_ms, operands


def _ours(problem: Problem, peer_ms: float, settings: dict[str, Any] | None) -> Measurement:
    """Reading the databases is part of a first call, so the settings are applied on the clock."""

    def matmul(a: Array, b: Array, out: Array) -> None:
        if settings is not None:
            pytuned.configure(**settings)
        pytuned.matmul(a, b, out=out)

    time_ms, operands = _wall_ms(matmul, problem)
    return Measurement(time_ms, peer_ms, pytuned.explain(operands.a, operands.b))


def _float_peer_ms(problem: Problem) -> float:
    return _wall_ms(open_device(problem.on_cpu).library.matmul, replace(problem, types="float32"))[0]


def _steps(problem: Problem, timeout_s: float) -> Iterator[Measurement]:
    """The problem on an empty cache; then a shape too far off to borrow its winner; then a later process."""
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "calibration.db")
        with Worker(timeout_s) as first:
            yield first.call(_ours, problem, COLD_LIMIT_MS, {"database": database, "mode": "tune"})
            further = replace(problem, m=problem.m * 3 // 4, n=problem.n * 3 // 2)
            yield first.call(_ours, further, FURTHER_LIMIT_MS, None)
        with Worker(timeout_s) as later:
            shipped = later.call(_ours, problem, 0, {"database": ":memory:", "shipped": database, "mode": "strict"})
            yield replace(shipped, peer_ms=later.call(_float_peer_ms, problem))


@functools.cache
def _outcomes(problem: Problem, timeout_s: float) -> list[Measurement | Exception]:
    outcomes: list[Measurement | Exception] = []
    try:
        for measurement in _steps(problem, timeout_s):
            outcomes.append(measurement)
    except (WorkerError, WrongResultError) as error:
        outcomes += [error] * (len(STEPS) - len(outcomes))
    return outcomes


def measure_first_call(problem: Problem, step: str, timeout_s: float) -> Measurement:
    """The steps build on each other, so all are run once, when the first is asked for."""
    outcome = _outcomes(problem, timeout_s)[STEPS.index(step)]
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
