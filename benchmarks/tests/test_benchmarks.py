"""The benchmarks' own machinery, on the CPU: above all, that a wrong result cannot be reported as a time."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import accuracy
import element_wise
import report
import targets
from contenders import PEERS, Contender
from devices import Cpu, byte_offsets
from element_wise import ElementWise
from first_calls import STEPS, measure_first_call
from host_time import ARRAYS, HOST_PEERS, measure_host_time
from limit import int8_products, limit_ms
from problems import Operands, Problem, WrongResultError
from rows import GROUPS, Row
from timing import compare, take_turns
from worker import Worker, WorkerError


@pytest.mark.parametrize(
    "problem",
    [
        Problem("int8,uint16,int64", 9, 7, 30, batch=5, col_major="ab", on_cpu=True),
        Problem("uint64", 20, 30, 40, prepared="b", on_cpu=True),
        Problem("float16", 9, 7, 300, on_cpu=True),
    ],
    ids=str,
)
def test_both_sides_pass_the_check(problem):
    assert compare(problem, "NumPy", rounds=2).choice.variant.startswith("cpu")


def test_a_modular_problem_has_a_float_peer():
    assert compare(Problem("uint32", 9, 7, 30, modulus=65521, reduced=True, on_cpu=True), "cuBLAS float32", 1).ratio > 0


@pytest.mark.parametrize("modulus", [None, 2**64 - 2**32 + 1])
@pytest.mark.parametrize("corner", [(0, 0), (0, -1), (-1, 0), (-1, -1)])
def test_one_wrong_bit_in_a_corner_is_found(corner, modulus):
    operands = Operands(Problem("uint64", 50, 40, 3, modulus=modulus), Cpu())
    c = (operands.a.astype(object) @ operands.b.astype(object) % (modulus or 2**64)).astype(np.uint64)
    operands.check(c)
    c[corner] ^= np.uint64(1)
    with pytest.raises(WrongResultError):
        operands.check(c)


def test_a_float_peer_with_tf32_is_found():
    operands = Operands(Problem("float32", 8, 8, 16384), Cpu())
    operands.check(operands.a @ operands.b)
    a, b = (((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32) for x in (operands.a, operands.b))
    with pytest.raises(WrongResultError):
        operands.check(a @ b)


@pytest.mark.parametrize("scaling", accuracy.SCALINGS)
def test_accuracy_tells_float64_from_float32(scaling):
    a, b = accuracy.operands(scaling, 50, "float64")
    assert 0 < accuracy.relative_error(a, b, a @ b) < 50 * 2**-53
    assert 2**-32 < accuracy.relative_error(a, b, (a @ b).astype("float32")) < 2**-23


def test_an_answer_left_from_the_warm_up_does_not_count():
    operands = Operands(Problem("int32", 4, 4, 4), Cpu())
    answer = operands.a @ operands.b
    with pytest.raises(WrongResultError):
        take_turns([Contender([lambda: answer], [operands.check])], Cpu(), rounds=1)


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": "float16", "in_place": True},
        {"dtype": "int8", "in_place": True},
        {"dtype": "int32", "offsets": (1, 0, 2)},
    ],
)
def test_both_sides_pass_the_element_wise_check(options):
    assert compare(ElementWise(count=5000, on_cpu=True, **options), "NumPy", rounds=2).choice.variant.startswith("cpu")


@pytest.mark.parametrize("options", [{"wide": True}, {"modulus": 2**61 - 1}])
def test_the_element_wise_check_sees_a_wrong_last_element(options):
    us = element_wise.ours(ElementWise("int64", 5000, on_cpu=True, **options), Cpu())
    result = us.calls[0]()
    us.checks[0](result)
    result[-1] ^= 1
    with pytest.raises(WrongResultError):
        us.checks[0](result)


def test_the_limit_is_the_largest_of_three():
    assert [int8_products(Problem(name, 1, 1, 4096)) for name in ("int8", "int16", "int32", "int64")] == [1, 3, 10, 18]
    assert int8_products(Problem("uint16", 1, 1, 4096, modulus=3329)) == 4
    assert limit_ms(Problem("int32", 8, 8, 8), 4e9) == 0.0025
    assert limit_ms(Problem("int32", 10**9, 1, 1), 4e9) == pytest.approx(2)
    assert limit_ms(Problem("int32", 17000, 10000, 10000), 4e9) == pytest.approx(20)


def test_offsets_reach_the_sampled_elements():
    array = np.arange(60, dtype=np.int32).reshape(3, 4, 5).swapaxes(1, 2)
    indices = [np.array([0, 2]), np.array([1, 4]), np.array([0, 1, 3])]
    assert np.array_equal(byte_offsets(array.strides, indices) // 4, array[np.ix_(*indices)])


def test_a_worker_survives_an_error_a_crash_and_a_hang():
    with Worker(timeout_s=60, cores=1) as worker:
        with pytest.raises(WorkerError, match="ValueError"):
            worker.call(int, "x")
        with pytest.raises(WorkerError, match="died"):
            worker.call(os._exit, 1)
        assert len(worker.call(os.sched_getaffinity, 0)) == 1
    with Worker(timeout_s=0.1) as worker, pytest.raises(WorkerError, match="no answer"):
        worker.call(time.sleep, 60)


def test_a_wrong_row_sets_the_status_and_does_not_stop_the_rest():
    def measure(row):
        if row.problem.m == 1:
            raise WrongResultError("off by one")
        return compare(row.problem, row.peer, rounds=1)

    rows = [Row(Problem("int32", m, 2, 2, on_cpu=True), "NumPy", 1e9) for m in (1, 2)]
    wrong, right = report.run(rows, measure, as_json=False)
    assert "off by one" in wrong["error"]
    assert right["met"] is False
    assert (report.exit_status([wrong, right]), report.exit_status([right])) == (1, 0)


def test_a_later_process_finds_the_first_one_s_winner():
    cold, _, later = (measure_first_call(Problem("int32", 128, 128, 128, on_cpu=True), step, 300) for step in STEPS)
    assert (cold.choice.origin, later.choice.origin) == ("tuned", "shipped")
    assert later.choice.variant == cold.choice.variant


def test_host_time_is_of_checked_results(monkeypatch):
    problem = Problem("int32", 4, 4, 4, on_cpu=True)
    assert measure_host_time(problem, ARRAYS, rounds=1).choice.variant.startswith("cpu")
    monkeypatch.setattr("pytuned.matmul", np.multiply)
    with pytest.raises(WrongResultError):
        measure_host_time(problem, ARRAYS, rounds=1)


def test_rows_are_selected_by_group_or_words():
    assert all(row.peer in {*PEERS, *element_wise.PEERS, *STEPS, *HOST_PEERS} for row in targets.select(None))
    assert targets.select(["cpu"]) == GROUPS["cpu"]
    assert [row.target for row in targets.select(["int64 4096x cupy"])] == [12]


def test_the_sweep_prints_a_record_for_each_problem():
    script = Path(targets.__file__).with_name("sweep.py")
    command = [sys.executable, script, "10", "--cpu", "--lookup", "--largest", "40", "--json"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    assert [json.loads(line)["origin"] for line in lines] == ["guess"] * 16
