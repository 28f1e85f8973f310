import itertools

import numpy as np
import pytest
from arrays import INTEGERS, Torch, assert_same, exact, host, scattered, values

import pytuned


def random_shapes(rng):
    """Of two operands that NumPy multiplies: vectors, matrices and batches that broadcast."""
    m, n, k = rng.choice([0, 1, 2, 3, 5, 17], 3, p=[0.04, 0.16, 0.2, 0.2, 0.2, 0.2]).tolist()
    batch = rng.choice([0, 1, 2, 3], rng.integers(4), p=[0.04, 0.16, 0.4, 0.4]).tolist()

    def shape(core):
        if rng.random() < 0.15:
            return (k,)
        kept = batch[rng.integers(len(batch) + 1) :] if rng.random() < 0.3 else batch
        return (*(1 if rng.random() < 0.25 else extent for extent in kept), *core)

    return shape((m, k)), shape((k, n))


def test_shapes_and_views_follow_numpy(xp, rng):
    for _ in range(200):
        a, b = (values(rng, shape, "int32") for shape in random_shapes(rng))
        c = pytuned.matmul(scattered(xp, rng, a), scattered(xp, rng, b))
        assert type(c) is (type(a @ b) if xp is np else xp.ndarray)
        assert_same(c, a @ b)


def test_out_and_addend_take_any_view(xp, rng):
    for _ in range(200):
        a, b = (values(rng, shape, "int64") for shape in random_shapes(rng))
        before = values(rng, np.shape(a @ b), "int64")
        tail = before.shape[rng.integers(before.ndim + 1) :]
        addend = values(rng, [1 if rng.random() < 0.3 else extent for extent in tail], "int64")
        out = scattered(xp, rng, before)
        given = scattered(xp, rng, addend) if rng.random() < 0.5 else None
        operands = scattered(xp, rng, a), scattered(xp, rng, b)
        assert pytuned.matmul(*operands, out=out, alpha=-3, beta=5, addend=given) is out
        assert_same(out, exact(a, b, "int64", -3, 5, before if given is None else addend))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_any_types_wrap_into_the_result(xp, rng, dtype):
    for a_type, b_type in rng.choice(INTEGERS, (3, 2)):
        a, b = values(rng, (5, 33), a_type), values(rng, (33, 7), b_type)
        assert_same(pytuned.matmul(xp.asarray(a), xp.asarray(b), dtype=dtype), exact(a, b, dtype))


def test_result_types_follow_numpy(rng):
    for a_type, b_type in itertools.product(INTEGERS, repeat=2):
        a, b = values(rng, (2, 3), a_type), values(rng, (3, 2), b_type)
        if (a @ b).dtype.kind == "f":
            with pytest.raises(TypeError, match="dtype"):
                pytuned.matmul(a, b)
        else:
            assert_same(pytuned.matmul(a, b), a @ b)


@pytest.mark.parametrize("modulus", [None, 1, 65537, 2**53 + 1, 2**63, 2**64 - 2**32 + 1, 2**64 - 1])
def test_scalars_are_exact_to_64_bits(xp, rng, modulus):
    a, b, addend = values(rng, (4, 9), "int64"), values(rng, (9, 3), "uint64"), values(rng, (3,), "uint64")
    for alpha, beta in [(2**64 - 1, -(2**63)), (2**53 + 1, 2**63 + 1), (np.int8(-1), np.uint64(2**64 - 3)), (2.0, 1)]:
        keywords = {"dtype": "uint64", "alpha": alpha, "beta": beta, "addend": xp.asarray(addend), "modulus": modulus}
        c = pytuned.matmul(xp.asarray(a), xp.asarray(b), **keywords)
        assert_same(c, exact(a, b, "uint64", int(alpha), int(beta), addend, modulus))


def test_bits(xp, rng):
    a, b = values(rng, (6, 20), "int32") >> 22, values(rng, (20, 6), "uint32") >> 15
    c = pytuned.matmul(xp.asarray(a), xp.asarray(b), dtype="uint32", a_bits=10, b_bits=17, c_bits=21)
    assert_same(c, exact(a, b, "uint32", modulus=2**21))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats(xp, rng, dtype):
    a, b = (rng.integers(-99, 99, shape).astype(dtype) for shape in ((2, 5, 40), (40, 3)))  # so that nothing rounds
    out = xp.asarray(np.full((2, 5, 3), np.nan, dtype))
    assert_same(pytuned.matmul(xp.asarray(a), xp.asarray(b), out=out, alpha=0.25), a @ b / 4)


@pytest.mark.parametrize("result", ["float16", "float32"])
def test_float16_is_summed_in_float32_and_rounded_once(xp, rng, result):
    a, b = (rng.integers(-40, 40, shape).astype("float16") for shape in ((5, 300), (300, 7)))
    right = (a.astype("float32") @ b.astype("float32")).astype(result)
    assert_same(pytuned.matmul(xp.asarray(a), xp.asarray(b), dtype=result), right)


def test_bfloat16(rng):
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a, b = (rng.integers(-40, 40, shape).astype("float32") for shape in ((5, 300), (300, 7)))
    assert_same(pytuned.matmul(a.astype(bfloat16), b.astype(bfloat16)), (a @ b).astype(bfloat16))


@pytest.mark.parametrize("shape", [(6, 6), (3, 6, 6), (3, 3, 6, 6)])
def test_out_may_overlap_the_inputs(xp, rng, shape):
    before = values(rng, shape, "int32")

    def views(x):
        return x if isinstance(xp, Torch) else x[::-1], x.swapaxes(0, 1) if x.ndim == 4 else x, x.swapaxes(-1, -2)

    out = xp.asarray(before.copy())
    a, b, addend = views(out)
    pytuned.matmul(a, b, out=out, beta=1, addend=addend)
    a, b, addend = views(before)
    assert_same(out, a @ b + addend)


def test_inputs_broadcast_to_the_batches_of_out(xp, rng):
    a, b, out = values(rng, (3, 4), "int32"), values(rng, (4,), "int32"), xp.empty((2, 5, 3), "int32")
    pytuned.matmul(xp.asarray(a), xp.asarray(b), out=out)
    assert_same(out, np.broadcast_to(a @ b, (2, 5, 3)))


def test_fields_of_packed_records(rng):
    records = np.zeros((4, 4), [("tag", "u1"), ("x", "i4"), ("y", "i4")])
    x, y = records["x"], records["y"] = values(rng, (2, 4, 4), "int32")
    pytuned.matmul(records["x"], records["x"], out=records["y"], beta=1)
    assert_same(records["y"], x @ x + y)
    assert not records["tag"].any()


def test_batches_collapse_into_few_calls():
    def calls(*operands, **keywords):
        runtime = pytuned.Runtime(mode="lookup")
        runtime.matmul(*operands, **keywords)
        return sum(miss["calls"] for miss in runtime.misses())

    a, b, out = np.ones((2, 3, 4, 5, 6), "int8"), np.ones((6, 7), "int8"), np.empty((2, 3, 4, 5, 7), "int8")
    for order in [(0, 1, 2, 3, 4), (2, 0, 1, 3, 4)]:
        assert calls(a.transpose(order), b, out=out.transpose(order)) == 1
    assert calls(a, np.ones((2, 1, 1, 6, 7), "int8")) == 1
    assert calls(np.ones((8, 9, 1, 6), "int8"), np.ones((9, 6, 7), "int8")) == 1
    assert calls(np.ones((9, 7, 6), "int8"), np.ones((8, 9, 6, 1), "int8")) == 1
    assert calls(a, np.ones((4, 6, 7), "int8")) == 4


def test_uint64_wraps_by_its_own_modulus(xp, rng):
    a = values(rng, (4, 4), "uint64")
    assert_same(pytuned.matmul(xp.asarray(a), xp.asarray(a), modulus=2**64), a @ a)
    assert_same(pytuned.multiply(xp.asarray(a), xp.asarray(a), modulus=2**64), a * a)
    with pytest.raises(ValueError, match="modulus"):
        pytuned.matmul(xp.asarray(a), xp.asarray(a), dtype="int64", modulus=2**64)


def test_an_addend_counts_unless_beta_says_otherwise(xp):
    a, b, addend = (xp.asarray(np.array([[value]])) for value in (2, 3, 10))
    assert host(pytuned.matmul(a, b, addend=addend)) == 16
    assert host(pytuned.matmul(a, b, addend=addend, beta=0)) == 6
    assert host(pytuned.matmul(a, b, out=addend, alpha=2)) == 12
