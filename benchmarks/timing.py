"""This library against one peer: in one process, taking turns, with every timed result checked."""

import statistics
import time
from dataclasses import dataclass

import element_wise
import pytuned
from contenders import PEERS, Contender, ours
from devices import Device, open_device
from element_wise import ElementWise
from problems import Problem, WrongResultError

BUDGET_MS = 600  # a contender that has used this much sits out the remaining rounds


@dataclass(frozen=True)
class Measurement:
    ours_ms: float
    peer_ms: float
    choice: pytuned.Choice

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms


def _warm_up(contender: Contender, device: Device) -> None:
    """Tunes, compiles, packs and fills the memory pools."""
    for result in [call() for call in contender.calls if contender.warms_up]:
        device.poison(device.library.asarray(result))
    device.synchronize()


def _sample_ms(contender: Contender, device: Device) -> float:
    if contender.restore:
        contender.restore()
    total_ms, results = device.time(contender.calls)
    for result, check in zip(results, contender.checks, strict=True):
        array = device.library.asarray(result)
        try:
            check(array)
        except WrongResultError as error:
            culprit = contender.explain().variant if contender.explain else "the peer"
            raise WrongResultError(f"{culprit}: {error}") from None
        device.poison(array)  # the next call gets this memory back, and must not find the answer there
    return contender.scale_ms(total_ms / len(results))


def take_turns(contenders: list[Contender], device: Device, rounds: int) -> list[float]:
    """Each contender's median time for one call, in milliseconds."""
    samples_ms: list[list[float]] = [[] for _ in contenders]
    for contender in contenders:
        _warm_up(contender, device)
    for _ in range(rounds):
        for contender, times_ms in zip(contenders, samples_ms, strict=True):
            if sum(times_ms) * len(contender.calls) < BUDGET_MS:
                times_ms.append(_sample_ms(contender, device))
    return [statistics.median(times_ms) for times_ms in samples_ms]


def sustained_ms(contender: Contender, device: Device) -> float:
    """The median of three timings, each of which follows a second of calls with no pause."""

    def sample() -> float:
        end_s = time.perf_counter() + 1
        while time.perf_counter() < end_s:
            for call in contender.calls * 20:
                call()
            device.synchronize()
        start_s = time.perf_counter()
        for call in contender.calls * 50:
            result = call()
        device.synchronize()
        elapsed_ms = 1e3 * (time.perf_counter() - start_s)
        contender.checks[-1](device.library.asarray(result))
        return elapsed_ms / (50 * len(contender.calls))

    _warm_up(contender, device)
    return statistics.median(sample() for _ in range(3))


def compare(problem: Problem | ElementWise, peer: str, rounds: int) -> Measurement:
    device = open_device(problem.on_cpu)
    device.release_memory()
    pytuned.release_memory()
    if isinstance(problem, ElementWise):
        us, them = element_wise.ours(problem, device), element_wise.PEERS[peer](problem, device)
    else:
        us, them = ours(problem, device), PEERS[peer](problem, device)
    if isinstance(problem, Problem) and problem.sustained:
        ours_ms, peer_ms = sustained_ms(us, device), sustained_ms(them, device)
    else:
        ours_ms, peer_ms = take_turns([us, them], device, rounds)
    assert us.explain is not None
    return Measurement(ours_ms, peer_ms, us.explain())
