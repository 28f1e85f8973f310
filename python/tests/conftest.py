import os
import zlib

import numpy as np
import pytest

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


@pytest.fixture(params=["numpy", "cupy"])
def xp(request):
    return np if request.param == "numpy" else request.getfixturevalue("cupy")


@pytest.fixture
def rng(request):
    """Seeded by the test's name."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))
