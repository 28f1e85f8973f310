import os
import zlib

import numpy as np
import pytest
from arrays import Torch

import pytuned

# Tests take none of the user's settings, and leave the user's databases alone.
for name in [name for name in os.environ if name.startswith("TUNED_")]:
    del os.environ[name]
os.environ["TUNED_DB"] = ":memory:"


@pytest.fixture(autouse=True)
def _untimed():
    pytuned.configure(mode="lookup")


@pytest.fixture
def cupy():
    module = pytest.importorskip("cupy")
    if not module.cuda.is_available():
        pytest.skip("no GPU")
    return module


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def torch_cpu(torch):
    return Torch(torch, "cpu")


@pytest.fixture
def torch_cuda(torch):
    if not torch.cuda.is_available():
        pytest.skip("no GPU")
    return Torch(torch, "cuda")


@pytest.fixture(params=["numpy", "cupy", "torch_cpu", "torch_cuda"])
def xp(request):
    return np if request.param == "numpy" else request.getfixturevalue(request.param)


@pytest.fixture
def rng(request):
    """Seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
