"""Arrays for tests. They are made and judged on the host, so that CuPy compiles next to nothing."""

import numpy as np

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


class Torch:
    """PyTorch on one device, under the few of NumPy's names that the tests use."""

    def __init__(self, torch, device):
        self.torch, self.device, self.ndarray = torch, device, torch.Tensor

    def asarray(self, array):
        return self.torch.from_numpy(np.array(array, order="C")).to(self.device)

    def zeros(self, shape, dtype):
        return self.asarray(np.zeros(shape, dtype))

    empty = zeros


def on_gpu(xp):
    return xp.device == "cuda" if isinstance(xp, Torch) else xp is not np


def values(rng, shape, dtype):
    """Of the full range, with many words made of the bytes that show faults of sign and carry."""
    dtype = np.dtype(dtype)
    size = (int(np.prod(shape)), dtype.itemsize)
    uniform, edges = rng.integers(256, size=size), rng.choice([0x00, 0x7F, 0x80, 0xFF], size)
    return np.where(rng.random((size[0], 1)) < 0.5, uniform, edges).astype(np.uint8).view(dtype).reshape(shape)


def scattered(xp, rng, array):
    """The same values in a view with shuffled axes, gaps and, where the library has them, negative strides."""
    if array.ndim == 0:
        return xp.asarray(array.copy())
    order = rng.permutation(array.ndim).tolist()
    steps = rng.choice([1, 1, 2, 3] if isinstance(xp, Torch) else [1, 1, 1, -1, 2, -3], array.ndim).tolist()
    cut = tuple(slice(None, None, step) for step in steps)
    base = np.full([array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)], 90, array.dtype)
    base[cut] = array.transpose(order)
    view = xp.asarray(base)[cut]
    return (view.permute if isinstance(xp, Torch) else view.transpose)(np.argsort(order).tolist())


def host(array):
    if isinstance(array, (np.ndarray, np.generic)):
        return np.array(array)
    return array.cpu().numpy().copy() if hasattr(array, "cpu") else array.get()


def exact(a, b, dtype, alpha=1, beta=0, addend=None, modulus=None):
    """In Python's integers."""
    total = alpha * np.matmul(host(a).astype(object), host(b).astype(object))
    if addend is not None:
        total = total + beta * host(addend).astype(object)
    return np.array(total % (modulus or 2**64), dtype=object).astype(np.uint64).astype(dtype)


def assert_same(found, expected):
    np.testing.assert_array_equal(host(found), expected, strict=True)
