import numpy as np
import pytest
from arrays import INTEGERS, assert_same, host, scattered, values

import pytuned


def full_product(x, y):
    return x.astype(object) * y.astype(object)


def wrapped(numbers, dtype):
    return np.array(numbers % 2**64, dtype=object).astype(np.uint64).astype(dtype)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_are_exact(xp, rng, dtype):
    x, y = values(rng, (7, 99), dtype), values(rng, (7, 99), dtype)
    product, given = full_product(x, y), (xp.asarray(x), xp.asarray(y))
    assert_same(pytuned.multiply(*given), wrapped(product, dtype))
    low, high = pytuned.multiply_wide(*given)
    assert_same(low, wrapped(product, dtype))
    assert_same(high, wrapped(product >> 8 * x.itemsize, dtype))
    for modulus in (1, 101, np.iinfo(dtype).max):
        assert_same(pytuned.multiply(*given, modulus=modulus), wrapped(product % modulus, dtype))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_match_numpy(xp, rng, dtype):
    x, y = values(rng, (5000,), dtype), values(rng, (5000,), dtype)
    with np.errstate(all="ignore"):
        assert_same(pytuned.multiply(xp.asarray(x), xp.asarray(y)), x * y)


@pytest.mark.parametrize("shape", [(), (0, 3), (1, 1), (33,), (4, 5), (3, 4, 5)])
def test_any_layout(xp, rng, shape):
    for _ in range(8):
        x, y = values(rng, shape, "int32"), values(rng, shape, "int32")
        expected = wrapped(full_product(x, y), "int32")
        assert_same(pytuned.multiply(scattered(xp, rng, x), scattered(xp, rng, y)), expected)
        out = scattered(xp, rng, x)
        assert pytuned.multiply(out, scattered(xp, rng, y), out=out) is out
        assert_same(out, expected)


def test_column_major_broadcast_and_packed_arrays(rng):
    x, y = values(rng, (4, 6), "int64"), values(rng, (4, 6), "int64")
    assert_same(pytuned.multiply(x.T, y.T), (x * y).T)
    assert pytuned.multiply(x.T, y.T).flags.f_contiguous
    assert_same(pytuned.multiply(x.T, y.T.copy("C")), (x * y).T)
    assert_same(pytuned.multiply(x, np.broadcast_to(y[0], x.shape)), x * y[0])
    assert_same(pytuned.multiply(x.T, np.broadcast_to(y[0, 0], (6, 4))), x.T * y[0, 0])
    packed = np.zeros(x.nbytes + 1, np.uint8)[1:].view(np.int64).reshape(x.shape)
    packed[...] = x
    assert_same(pytuned.multiply(packed, y, out=packed), x * y)


def test_an_input_may_be_another_view_of_out():
    x = np.arange(9).reshape(3, 3)
    expected = x * x.T
    assert_same(pytuned.multiply(x, x.T, out=x), expected)


def test_wide_in_place(xp):
    x, y = xp.asarray(np.array([200, 3], np.uint8)), xp.asarray(np.array([200, 5], np.uint8))
    pytuned.multiply_wide(x, y, out=(x, y))
    assert (host(x).tolist(), host(y).tolist()) == ([64, 15], [156, 0])


def test_a_new_length_is_not_tuned_again():
    pytuned.configure(mode="tune")
    x = np.ones(100_000, np.int32)
    pytuned.multiply(x, x, out=x)
    assert pytuned.explain_multiply(x[:70_000], x[:70_000], out=x[:70_000]).origin == "tuned"
    assert pytuned.explain_multiply_wide(x, x, variant="cpu{block_kib=16}").origin == "forced"


def test_refusals_leave_out_untouched():
    memory = np.full(8, 3, np.int8)
    x, repeated = memory[:4], np.lib.stride_tricks.as_strided(memory, (4,), (0,))
    for error, words, call in [
        (ValueError, "shape", lambda: pytuned.multiply(x, x[:1], out=x)),
        (TypeError, "y has the type uint8", lambda: pytuned.multiply(x, x.view(np.uint8), out=x)),
        (TypeError, "must be a NumPy", lambda: pytuned.multiply(x, 2, out=x)),
        (TypeError, "bool", lambda: pytuned.multiply(x > 0, x > 0)),
        (ValueError, "out overlaps x", lambda: pytuned.multiply(x, x, out=memory[1:5])),
        (ValueError, "overlaps itself", lambda: pytuned.multiply(x, x, out=repeated)),
        (ValueError, "read-only", lambda: pytuned.multiply(x, x, out=np.broadcast_to(x, (4,)))),
        (ValueError, "do not fit", lambda: pytuned.multiply(x, x, out=x, modulus=129)),
        (ValueError, "modulus", lambda: pytuned.multiply(x, x, out=x, modulus=-1)),
        (TypeError, "integers", lambda: pytuned.multiply_wide(np.ones(2), np.ones(2))),
        (TypeError, "tuple", lambda: pytuned.multiply_wide(x, x, out=x)),
        (ValueError, "high overlaps low", lambda: pytuned.multiply_wide(x, x, out=(x, x))),
        (ValueError, "contiguous", lambda: pytuned.multiply_wide(x, x, out=(x, memory[::2]))),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert (memory == 3).all()
