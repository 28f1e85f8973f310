"""bool, values of unknown size, several moduli and wide sums, against NumPy and Python's integers."""

import numpy as np
import pytest
from arrays import INTEGERS, assert_same, exact, on_gpu, scattered, values

import pytuned


@pytest.mark.parametrize("shapes", [((4, 4), (4, 4)), ((3, 40, 256), (256, 50)), ((300,), (300,)), ((5, 0), (0, 2))])
def test_bool_matrices_multiply_as_in_numpy(xp, rng, shapes):
    for density in (0.05, 1):
        a, b = (rng.random(shape) < density for shape in shapes)
        given = scattered(xp, rng, a), scattered(xp, rng, b)
        assert_same(pytuned.matmul(*given), a @ b)
        assert_same(pytuned.matmul(*given, dtype="int32"), a.astype("int32") @ b)
        assert_same(pytuned.matmul(given[0], xp.asarray(b * np.int16(-3))), a @ (b * np.int16(-3)))


def test_reachability_in_place_and_masks(xp):
    reach = xp.asarray(np.eye(9, k=1, dtype=bool))
    for _ in range(3):
        pytuned.matmul(reach, reach, out=reach, beta=1)
    assert_same(reach, np.triu(np.ones((9, 9), bool), 1))
    assert_same(pytuned.multiply(reach, xp.asarray(np.arange(9))), np.triu(np.ones((9, 9), bool), 1) * np.arange(9))


def test_bools_multiply_element_wise_as_in_numpy(xp, rng):
    x, y, z = (rng.random(shape) < 0.6 for shape in ((9, 70), (9, 70), (70,)))
    left, right, addend = (scattered(xp, rng, each) for each in (x, y, z))
    assert_same(pytuned.multiply(xp.asarray(x), xp.asarray(y)), x * y)
    assert_same(pytuned.multiply(left, right, addend=addend), x * y + z)
    assert_same(pytuned.multiply(left, True, addend=right), x + y)
    assert_same(pytuned.multiply(left, -3), x * -3)


def test_any_byte_but_zero_is_true_in_numpy(rng):
    x, y = rng.choice(np.array([0, 0, 1, 2, 16, 255], "uint8"), (2, 40, 40)).view(bool)
    counts = x.astype("int32"), y.astype("int32")
    assert_same(pytuned.matmul(x, pytuned.prepare(y), dtype="int32"), counts[0] @ counts[1])
    assert_same(pytuned.multiply(x, counts[1], addend=y), counts[0] * counts[1] + counts[1])
    assert_same(pytuned.multiply(x, y).view("uint8"), (x & y).astype("uint8"))
    expected = (x[:, :1] @ x[:1] | y).astype("uint8")
    assert_same(pytuned.matmul(x[:, :1], x[:1], out=y, beta=1).view("uint8"), expected)
    long = np.full(2**18, 128, "uint8").view(bool)  # whose bytes' products sum to 2^32
    assert pytuned.matmul(long, long)


def test_bool_is_tuned_as_any_other_type():
    runtime, x = pytuned.Runtime(mode="strict"), np.ones((64, 64), bool)
    workload = [{"dtype": "bool", "shape": "64x64x64"}, {"op": "multiply", "dtype": "bool", "count": 4096}]
    runtime.calibrate(workload, device="cpu")
    assert runtime.multiply(runtime.matmul(x, x), x).all()
    for keywords, words in [({"modulus": 2}, "is for integers"), ({"alpha": 2}, "0 or 1")]:
        with pytest.raises(ValueError, match=words):
            runtime.matmul(x, x, **keywords)
    with pytest.raises(TypeError, match="must be bool too"):
        runtime.matmul(x, x.view(np.uint8), dtype=bool)


@pytest.mark.parametrize("dtype", ["int16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("extremes", [(0, 0), (0, 255), (0, 256), (-128, 127), (-129, 0), (-(2**15), 2**15 - 1)])
def test_auto_bits_change_no_result(xp, rng, dtype, extremes):
    pytuned.configure(mode="lookup", check=True)  # which refuses bits that are too few
    a, b = (rng.integers(2, size=shape) for shape in ((2, 30, 70), (70, 20)))
    for array in (a, b):
        array.flat[rng.choice(array.size, 2, replace=False)] = extremes
    a, b = a.astype(dtype), b.astype(dtype)
    found = pytuned.matmul(scattered(xp, rng, a), scattered(xp, rng, b), a_bits="auto", b_bits="auto", dtype="int64")
    assert_same(found, exact(a, b, "int64"))


@pytest.mark.parametrize("dtype", ["int16", "int32", "int64"])
def test_auto_bits_see_every_part_of_operands_of_unlike_sizes(xp, dtype):
    pytuned.configure(mode="lookup", check=True)
    for at in (0, 127, 128, 2**14, 3 * 20000 - 1):
        a, b = np.ones((3, 20000), dtype), np.ones((20000, 1), dtype)
        a.flat[at], b.flat[at % 20000] = -300, 4000
        found = pytuned.matmul(xp.asarray(a), xp.asarray(b), a_bits="auto", b_bits="auto", dtype="int64")
        assert_same(found, a.astype("int64") @ b)


def test_auto_bits_follow_the_values_of_a_prepared_operand(xp):
    a, b = xp.asarray(np.ones((70, 200), "int64")), xp.asarray(np.ones((200, 50), "int64"))
    prepared = pytuned.prepare(b)
    for value in (3, -3, 2**40, 3):
        b[7, 9] = value
        prepared.refresh_rows(7, 1)
        assert_same(pytuned.matmul(a, prepared, b_bits="auto"), exact(a, b, "int64"))
    for variant in ("limbs", "residues") if on_gpu(xp) else (None,):
        prepared = pytuned.prepare(b)
        for value in (1000, -1000, 1000):
            b[7, 9] = value
            prepared.refresh_rows(7, 1)
            found = pytuned.matmul(a, prepared, b_bits="auto", modulus=251, variant=variant)
            assert_same(found, exact(a, b, "int64") % 251)
    with pytest.raises(ValueError, match="a_bits is auto, but is for integers"):
        pytuned.matmul(np.ones((2, 2)), np.ones((2, 2)), a_bits="auto")


@pytest.mark.parametrize("limit_bytes", [None, 32 << 20])
def test_host_arrays_on_a_gpu(cupy, rng, limit_bytes):
    pytuned.configure(mode="lookup", device=0, workspace_limit_bytes=limit_bytes)
    a, b, c = (values(rng, shape, "int64") for shape in ((4100, 1500), (1500, 2050), (4100, 2050)))
    expected = pytuned.matmul(cupy.asarray(a), cupy.asarray(b), addend=cupy.asarray(c)).get()
    assert not pytuned.explain(a, b).variant.startswith("cpu")
    assert_same(pytuned.matmul(a, scattered(np, rng, b), out=c, beta=1), expected)


def test_a_gpu_that_is_not_there(monkeypatch):
    x = np.ones((2, 2), "int32")
    with pytest.raises(pytuned.Error) as error:
        pytuned.matmul(x, x, out=x, device=99)
    assert error.value.code == "no_device"
    monkeypatch.setenv("TUNED_DEVICE", "99")
    with pytest.raises(pytuned.Error):
        pytuned.Runtime().matmul(x, x, out=x)
    assert_same(pytuned.Runtime(mode="lookup").matmul(x, x, device="cpu"), 2 * np.ones((2, 2), "int32"))
    monkeypatch.setenv("TUNED_DEVICE", "cuda")
    with pytest.raises(ValueError, match="TUNED_DEVICE is 'cuda'"):
        pytuned.Runtime()


def true_product(a, b):
    return np.matmul(a.astype(object), b.astype(object))


def wrapped(numbers, dtype):
    return np.array(numbers % 2**64, dtype=object).astype(np.uint64).astype(dtype)


@pytest.mark.parametrize("shape", [(6, 1, 1), (18, 1), (24,), (6, 1, 24), (2, 1, 18, 24), (1,)])
@pytest.mark.parametrize("types", [("uint64", "uint64"), ("int64", "int64"), ("int64", "uint32"), ("int8", "int16")])
def test_several_moduli_of_mixed_lengths(xp, rng, shape, types):
    inputs, dtype = types
    top = int(np.iinfo(dtype).max)
    choices = [min(top + 1, 2**64 - 1), 1, 2, 97, top // 3, top]
    moduli = np.array([choices[at] for at in rng.permutation(np.prod(shape)) % 6], object).reshape(shape)
    a, b, c = values(rng, (2, 6, 18, 40), inputs), values(rng, (6, 40, 24), inputs), values(rng, (24,), dtype)
    given = scattered(xp, rng, a), scattered(xp, rng, b)
    found = pytuned.matmul(*given, dtype=dtype, modulus=moduli.astype("uint64"))
    assert_same(found, wrapped(true_product(a, b) % moduli, dtype))
    found = pytuned.matmul(*given, dtype=dtype, modulus=moduli.tolist(), alpha=-3, beta=2**64 - 1, addend=xp.asarray(c))
    assert_same(found, wrapped((-3 * true_product(a, b) + (2**64 - 1) * c.astype(object)) % moduli, dtype))


def test_moduli_of_vectors_and_their_refusals():
    a, out = np.full((3, 2), 5, "int8"), np.full(3, 9, "int8")
    for words, modulus in [
        ("each modulus", [3, 0, 7]),
        ("is 0", np.array([3, 0, 7], "uint8")),
        ("modulus has the shape", [3, 7]),
        ("129 do not fit", [3, 129, 7]),
    ]:
        with pytest.raises(ValueError, match=words):
            pytuned.matmul(a, a[0], out=out, modulus=modulus)
    with pytest.raises(ValueError, match="for integers"):
        pytuned.matmul(np.ones((2, 2)), np.ones((2, 2)), modulus=[3, 5])
    assert out.tolist() == [9, 9, 9]
    assert pytuned.matmul(a, a[0], out=out, modulus=[3, 128, 7]).tolist() == [2, 50, 1]
    assert pytuned.matmul(a[0], a.T, modulus=[3, 128, 7]).tolist() == [2, 50, 1]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_wide_sums(xp, rng, dtype):
    for shapes in [((2, 1, 20, 300), (3, 300, 17)), ((40,), (40,)), ((4, 0), (0, 3))]:
        a, b = (values(rng, shape, dtype) for shape in shapes)
        low, high = pytuned.matmul_wide(scattered(xp, rng, a), scattered(xp, rng, b))
        assert_same(low, wrapped(true_product(a, b), dtype))
        assert_same(high, wrapped(true_product(a, b) >> 8 * a.itemsize, dtype))


def test_the_ring_of_128_bits_takes_three_calls(xp, rng):
    a0, a1, b0, b1 = halves = [values(rng, (30, 30), "uint64") for _ in range(4)]
    expected = (a0.astype(object) + (a1.astype(object) << 64)) @ (b0.astype(object) + (b1.astype(object) << 64))
    a0, a1, b0, b1 = map(xp.asarray, halves)
    low, high = pytuned.matmul_wide(a0, b0)
    pytuned.matmul(a0, b1, out=high, beta=1)
    pytuned.matmul(a1, b0, out=high, beta=1)
    assert_same(low, wrapped(expected, "uint64"))
    assert_same(high, wrapped(expected >> 64, "uint64"))


def test_wide_outputs_may_be_the_inputs_or_interleave(rng):
    a, b = values(rng, (9, 9), "int64"), values(rng, (9, 9), "int64")
    expected = np.stack([wrapped(true_product(a, b) >> shift, "int64") for shift in (0, 64)], axis=-1)
    pairs = np.empty((9, 9, 2), "int64")
    pytuned.matmul_wide(a, b, out=(pairs[..., 0], pairs[..., 1]))
    assert_same(pairs, expected)
    for error, words, out in [
        (ValueError, "high overlaps low", (a, a)),
        (ValueError, "high has the shape", (a, b[1:])),
        (TypeError, "high has the type", (a, b.astype("int32"))),
    ]:
        with pytest.raises(error, match=words):
            pytuned.matmul_wide(a, b, out=out)
    with pytest.raises(TypeError, match="must be integers"):
        pytuned.matmul_wide(np.ones((2, 2)), np.ones((2, 2)))
    pytuned.matmul_wide(a, b, out=(b, a))
    assert_same(np.stack([b, a], axis=-1), expected)


def test_the_halves_of_several_calls_are_checked_as_those_of_one():
    a, b = np.ones((3, 2, 2, 5), "int64"), np.ones((2, 3, 5, 3), "int64").swapaxes(0, 1)
    memory, shape = np.zeros(72, "int64"), (3, 2, 2, 3)
    low = memory[:36].reshape(shape)
    for high in (memory[1:37].reshape(shape), memory[35:71].reshape(shape[::-1]).T):
        with pytest.raises(ValueError, match="high overlaps low"):
            pytuned.matmul_wide(a, b, out=(low, high))
    with pytest.raises(TypeError, match="high has the type"):
        pytuned.matmul_wide(a, b, out=(low, np.zeros(shape)))
    assert not memory.any()
    pytuned.matmul_wide(a, b, out=(memory[::2].reshape(shape), memory[1::2].reshape(shape)))
    assert memory.tolist() == [5, 0] * 36


def test_the_halves_of_several_calls_are_refused_only_if_they_share_memory(rng):
    a, b = np.ones((3, 2, 2, 5), "int64"), np.ones((2, 3, 5, 3), "int64").swapaxes(0, 1)
    memory, refusals = np.zeros((7, 5, 5, 7), "int64"), 0

    def part():
        starts, steps, flips = rng.integers(2, size=4), rng.integers(1, 3, size=4), rng.choice([1, -1], size=4)
        cuts = (slice(at, at + step * n, step) for at, step, n in zip(starts, steps, (3, 2, 2, 3), strict=True))
        return memory[tuple(cuts)][tuple(slice(None, None, flip) for flip in flips)]

    for _ in range(300):
        out = part(), part()
        if np.shares_memory(*out):
            refusals += 1
            with pytest.raises(ValueError, match="high overlaps low"):
                pytuned.matmul_wide(a, b, out=out)
        else:
            assert [half.max() for half in pytuned.matmul_wide(a, b, out=out)] == [5, 0]
    assert 0 < refusals < 300


def test_what_ran_untuned_can_be_tuned_from_its_workload():
    x = np.ones((4, 64, 64), "uint32")

    def job(runtime):
        runtime.matmul(x, x, modulus=[[[2**32]], [[3]], [[5]], [[7]]])
        runtime.matmul(x.T[..., 0], x[0], modulus=np.arange(1, 65)[:, None])
        return runtime.matmul_wide(x, x)

    untuned, strict = pytuned.Runtime(mode="lookup"), pytuned.Runtime(mode="strict")
    job(untuned)
    assert {miss.get("moduli") or miss["halves"] for miss in untuned.misses()} == {"batch", "row", "both"}
    strict.calibrate(untuned.misses(), device="cpu")
    assert (job(strict)[0] == 64).all()


def test_a_graph_takes_new_moduli_and_auto_bits(torch_cuda, rng):
    torch = torch_cuda.torch
    a, moduli = torch_cuda.asarray(np.ones((3, 64, 64), "int64")), np.array([11, 2**40 + 1, 2**63], "uint64")

    def job(moduli):
        product = pytuned.matmul(a, a, modulus=moduli[:, None, None], a_bits="auto")
        return pytuned.multiply(product, -3, modulus=moduli[:, None, None])

    job(moduli)
    graph, moduli = torch.cuda.CUDAGraph(), moduli[::-1]
    with torch.cuda.graph(graph):
        result = job(moduli)
    later = values(rng, (3, 64, 64), "int64")
    a.copy_(torch_cuda.asarray(later))
    graph.replay()
    assert_same(result, wrapped(-3 * true_product(later, later) % moduli[:, None, None].astype(object), "int64"))
