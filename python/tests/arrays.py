"""Arrays for tests. They are made and judged on the host, so that CuPy compiles next to nothing."""

import numpy as np

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def values(rng, shape, dtype):
    """Of the full range, with many words made of the bytes that show faults of sign and carry."""
    dtype = np.dtype(dtype)
    size = (int(np.prod(shape)), dtype.itemsize)
    uniform, edges = rng.integers(256, size=size), rng.choice([0x00, 0x7F, 0x80, 0xFF], size)
    return np.where(rng.random((size[0], 1)) < 0.5, uniform, edges).astype(np.uint8).view(dtype).reshape(shape)


def scattered(xp, rng, array):
    """The same values in a view with shuffled axes, gaps and negative strides."""
    if array.ndim == 0:
        return xp.asarray(array.copy())
    order = rng.permutation(array.ndim).tolist()
    steps = rng.choice([1, 1, 1, -1, 2, -3], array.ndim).tolist()
    cut = tuple(slice(None, None, step) for step in steps)
    base = np.full([array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], 90, array.dtype)
    base[cut] = array.transpose(order)
    return xp.asarray(base)[cut].transpose(np.argsort(order).tolist())


def host(array):
    return np.array(array) if isinstance(array, (np.ndarray, np.generic)) else array.get()


def exact(a, b, dtype, alpha=1, beta=0, addend=None, modulus=None):
    """In Python's integers."""
    total = alpha * np.matmul(host(a).astype(object), host(b).astype(object))
    if addend is not None:
        total = total + beta * host(addend).astype(object)
    return np.array(total % (modulus or 2**64), dtype=object).astype(np.uint64).astype(dtype)


def assert_same(found, expected):
    np.testing.assert_array_equal(host(found), expected, strict=True)
